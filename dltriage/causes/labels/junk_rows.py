"""A few rows of otherwise healthy data hold a value that is no class or id.

Codes such as 99, 999 or -1 for "missing", and typing mistakes, show as rare values far from the rest. Whether to
correct those rows, drop them or ignore them depends on what they mean, so there is no patch. Growing the model or
clamping the values would train on them in silence. A rare value just past the last class may also be a real class, and
the card then says that it cannot tell.
"""

import ast
from typing import Any

from dltriage.causes.range_rule import RangeRule
from dltriage.edits.recoding import recoding_point
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.probes.containers import parts_of
from dltriage.report import Finding
from dltriage.wording.rows import advice_on, rows_of_data

MOST_SHARE = 0.05


class JunkRows(RangeRule):
    name = "junk-rows"
    families = ("label", "embedding")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        data, size = mismatch.data, mismatch.limit.size
        if not mismatch.has_seen_all or data.rows < 20 or data.bad_row_count > max(3, data.rows * MOST_SHARE):
            return None
        if (
            mismatch.vocabulary
            or len(data.accepted) < size * 0.8
            or (mismatch.family == "embedding" and data.size > data.rows)
        ):
            return None
        if size in data.offenders and (
            0 not in data.counts or (len(data.offenders) == 1 and mismatch.family == "embedding")
        ):
            return None
        if len(data.values) <= size:
            return None  # there is a class for each of them
        continues = data.offenders == list(range(size, size + len(data.offenders)))
        if continues and data.bad >= min(data.counts[value] for value in data.accepted) / 2:
            return None  # as common as a real class
        slots = {"count": data.bad_row_count, "rows": data.rows, "values": listing(data.offenders)}
        if continues and mismatch.family == "label":
            return None if _classes_are_listed(mismatch, data.offenders[-1] + 1) else self._or_rare(mismatch)
        return self.finding(
            mismatch,
            say("1 of {rows} rows holds {values}, unlike all the others", **slots)
            if data.bad_row_count == 1
            else say("{count} of {rows} rows hold {values}, unlike all the others", **slots),
            say(
                "The other {good} rows are in range, so the model is sized correctly and this is most likely "
                "junk or a code for a missing value.",
                good=data.rows - data.bad_row_count,
            ),
            advice_on(mismatch.rows),
            origins=[recoding_point(mismatch), *mismatch.data_origins],
            side="value",
            grounds=TELLTALE | MEASURED,
        )

    def _or_rare(self, mismatch: RangeMismatch) -> Finding:
        data, limit = mismatch.data, mismatch.limit
        rows = rows_of_data(mismatch.rows) if mismatch.rows else say("{count} rows", count=data.bad_row_count)
        slots = {"values": listing(data.offenders), "rows": rows, "size": limit.size}
        return self.finding(
            mismatch,
            say("The label {values} is either a rare class that has no output, or a mistake in the data", **slots),
            say("It comes just after the last of the {size} classes, and only in {rows}.", **slots),
            say(
                "Only you can decide. If it is a real class, give the model {needed} outputs. If not, correct the data "
                "at its source.",
                needed=data.offenders[-1] + 1,
            ),
            origins=[*limit.origins[:1], recoding_point(mismatch), *mismatch.data_origins],
            side="value",
            grounds=FITS | MEASURED,
        )


def _classes_are_listed(mismatch: RangeMismatch, count: int) -> bool:
    """Whether the notebook has names for that many classes, which shows that the rare one is real."""
    return any(
        type(value) in (list, tuple, dict) and len(value) == count and _holds_names(value) and _may_name(mismatch, name)
        for name, value in list(mismatch.case.failure.namespace.items())
    )


def _may_name(mismatch: RangeMismatch, variable: str) -> bool:
    """A list of classes is counted, numbered or looked up in. One of columns or of files is used in other ways."""
    uses = [step for step in relatives.expressions(mismatch.tracer, variable) if step.text == variable]
    for use in uses:
        holder = use.source.parent(use.node)
        is_looked_up = isinstance(holder, ast.Subscript) and holder.value is use.node
        is_passed = getattr(holder, "arg", "") in ("display_labels", "id2label", "label2id", "names", "target_names")
        is_counted = syntax.callee_name(holder) in ("enumerate", "len", "print") or syntax.last_name(holder) == "index"
        if not (is_looked_up or is_passed or is_counted or isinstance(getattr(use.node, "ctx", None), ast.Store)):
            return False
    return bool(uses)


def _holds_names(table: Any) -> bool:
    """A list of them, or a mapping between them and their numbers."""
    numbers = list(range(len(table)))
    sides = (list(table), list(parts_of(table)) if type(table) is dict else numbers)
    return any(
        {*map(type, names)} == {str} and {*map(type, codes)} == {int} and sorted(codes) == numbers
        for names, codes in (sides, sides[::-1])
    )
