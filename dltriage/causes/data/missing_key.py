"""While a sample is read, a value of the data is looked up in a dict that does not have it.

JSON turns every key into a string, so a label map that was saved and loaded no longer has its numbers. The patch looks
the key up in the dict's own type. A value that is really absent needs a person: a default would invent a label.
"""

from __future__ import annotations

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.causes.cause import Cause
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, MEASURED
from dltriage.messages import listing, say, shorten
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.samples import row_being_read
from dltriage.origin.steps import Step
from dltriage.probes.errors import message_of
from dltriage.probes.objects import is_a
from dltriage.report import Evidence, Finding
from dltriage.wording.rows import rows_of_data

Key = int | str


class MissingKey(CallRule):
    name = "missing-key"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        site, row, error = mismatch.site, row_being_read(mismatch), mismatch.failure.exception
        is_data = row is not None or mismatch.frame_of("fetch") or mismatch.frame_of("map", "datasets")
        if not is_data or type(error) is not KeyError or site is None or not isinstance(site.node, ast.Subscript):
            return None
        table, written = Step(site.node.value, site.scope), Step(site.node.slice, site.scope)
        given = error.args[0] if error.args else None
        if type(table.value) is not dict or isinstance(written.node, ast.Constant):
            return None
        if type(given) not in (int, str) and not is_a(given, "numpy.integer"):
            return None
        key: Key = given if type(given) is str else int(message_of(error))
        keys = [known for known in table.value if type(known) in (int, str)]
        cause = _other_type(table, written, key, keys) or _absent(table, key, keys)
        shown = say("Its keys are {keys}.", keys=listing((f"`{shorten(repr(known), 24)}`" for known in keys), 5))
        return self.finding(
            mismatch,
            cause.headline,
            cause.explanation,
            cause.advice,
            origins=[site, *[step for step in mismatch.tracer.trace(table) if step.write][:1]],
            patches=[cause.patch],
            evidence=[
                Evidence(say("Found"), shown) if keys else None,
                Evidence(say("When"), say("While reading {row}.", row=rows_of_data(row))) if row is not None else None,
            ],
            side="value",
            grounds=CONTRACT | MEASURED.when(cause.patch),
        )


def _other_type(table: Step, written: Step, key: Key, keys: list[Key]) -> Cause | None:
    counterpart = next((known for known in keys if str(known) == str(key)), None)
    if counterpart is None:
        return None
    kind, slots = type(counterpart).__name__, {"table": table.brief, "key": key}
    is_uniform = all(type(known) is type(counterpart) for known in keys)
    mend = [builders.rewritten(written, f"{kind}({written.text})")] * is_uniform
    patch = changes.make_patch(
        say("Convert the key with `{kind}`", kind=kind), mend, say("both stand for the same thing")
    )
    if type(counterpart) is str:
        headline = say("The keys of `{table}` are strings, and {key} is looked up as an integer", **slots)
        return Cause(headline, say("A dict that was saved as JSON comes back with strings as its keys."), patch=patch)
    headline = say("The keys of `{table}` are integers, and {key} is looked up as a string", **slots)
    return Cause(headline, say("Numbers from a file name or a text file are still strings."), patch=patch)


def _absent(table: Step, key: Key, keys: list[Key]) -> Cause:
    headline = say("`{table}` has no entry for `{key}`", table=table.brief, key=shorten(repr(key), 40))
    alike = [known for known in keys if str(known).strip().lower() == str(key).strip().lower()]
    if alike:
        why = say("It differs from `{other}` only in case or spaces.", other=shorten(repr(alike[0]), 40))
        return Cause(headline, why, advice=say("Spell the values in one way before you build the mapping and use it."))
    return Cause(
        headline,
        say("The mapping may have been built from another split, or from a part of the data."),
        advice=say("Only you can decide: add it to the mapping, give it an entry for unknowns, or correct the data."),
    )
