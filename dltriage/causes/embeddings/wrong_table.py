"""Ids are looked up in the wrong one of a model's embeddings.

The rule fires where another table of the same model has room for them, and is either never used or named after them.
Growing the first table would remove the error, and make two kinds of thing share their vectors.
"""

from __future__ import annotations

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.checkpoints.align import words_in
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.probes.objects import attribute, own_attributes
from dltriage.report import Finding


class WrongTable(RangeRule):
    name = "wrong-table"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        call, table = mismatch.case.site, mismatch.limit.layer
        if call is None or table is None or call.callee is not table or call.receiver is None or not call.arguments:
            return None
        assert isinstance(call.node, ast.Call)
        own, ids = words_in(call.callee_name), words_in(call.arguments[0].text)
        for name, other in own_attributes(call.receiver.value).get("_modules", {}).items():
            rows = attribute(other, "num_embeddings")
            if type(rows) is not int or not 0 <= mismatch.values[0] <= mismatch.values[-1] < rows:
                continue
            reads = (node for node in ast.walk(call.source.tree) if isinstance(getattr(node, "ctx", None), ast.Load))
            is_unused = all(syntax.last_name(node) != name for node in reads)
            is_named = bool(ids & words_in(name) - own) and not ids & own - words_in(name)
            if not is_named and not (is_unused and not ids & own):
                continue
            slots = {"name": mismatch.name, "table": call.callee_name, "other": name, "rows": rows}
            return self.finding(
                mismatch,
                say("`{name}` is looked up in `{table}` instead of `{other}`", **slots),
                say("`{other}` has {rows} rows, which fit these ids.", **slots),
                say("Use the table that was made for them. Growing `{table}` would only hide the mistake.", **slots),
                origins=[call],
                patches=[
                    changes.make_patch(
                        say("Use `{other}` instead of `{taken}`", other=name, taken=call.callee_name),
                        [changes.rename_callee(call.source, call.node, name)] * is_unused,
                        say("`{other}` is what is meant here", other=name),
                    )
                ],
                side="upstream",
                grounds=TELLTALE | STEP,
            )
        return None
