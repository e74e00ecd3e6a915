"""An index is one too large.

The only bad value equals the size. The usual causes are a draw whose upper bound is included (`random.randint`) or one
too high, a length used as the index of the last element, and numbering from 1.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.edits.recoding import constant_offset, recode, shift
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.overrun import overrun_in
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.alterations import is_unaltered
from dltriage.origin.steps import Step
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.tally import shape_of
from dltriage.report import Finding
from dltriage.wording.phrases import place_in_words

_DRAWS = ("randint", "integers", "randrange", "random_", "randperm", "arange")


class OffByOne(RangeRule):
    name = "index-off-by-one"
    families = ("index", "embedding", "label")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        size = mismatch.limit.size
        if mismatch.offenders != [size] or overrun_in(mismatch):
            return None  # positions count up to the length of the input, which is no off-by-one
        found = _draw(mismatch, size)
        if found is None and mismatch.family == "index":
            found = _length(mismatch)
        is_made_there = found is not None
        if found is None and mismatch.family == "index":
            found, is_made_there = _from_one(mismatch), constant_offset(mismatch, 1) is not None
        if found is None:
            return None
        step, explanation, mend = found
        return self.finding(
            mismatch,
            say(
                "Index {size} is one past the end of `{tensor}`, whose last index is {last}",
                size=size,
                last=size - 1,
                tensor=mismatch.limit.name,
            ),
            explanation,
            say("Keep the index below the size: this is an off-by-one."),
            origins=[step, mismatch.trail.first],
            patches=[
                changes.make_patch(
                    say("Stay within 0 to {last}", last=size - 1),
                    mend,
                    say("the {size} entries are all that there should be", size=size),
                )
            ],
            side="value",
            grounds=FITS | (TELLTALE | MEASURED).when(mend) | STEP.when(is_made_there),
        )


def _draw(mismatch: RangeMismatch, size: int) -> tuple[Step, str, list[Change]] | None:
    for step in mismatch.trail.calls(*_DRAWS):
        node = step.node
        assert isinstance(node, ast.Call)
        # A draw that makes the data itself is not an index draw: there the table or the head is too small.
        if mismatch.family != "index" and (
            mismatch.batch
            or (
                step.scope.frame is None
                and step.scope.function is None
                and not step.source.enclosing(node, syntax.LOOPS)
            )
        ):
            continue
        bounds = [
            given
            for given in node.args[:2]
            if not isinstance(given, (ast.Tuple, ast.List))
            and "shape" not in step.source.segment(given).rpartition(".")[2]
        ]
        high = syntax.argument(node, None, "high") or (bounds[-1] if bounds else None)
        if high is None or not is_unaltered(step):
            continue
        inclusive = step.source.segment(node.func) == "random.randint" or syntax.keyword(node, "endpoint") is not None
        bound = step.to(high)
        if bound.value is not UNKNOWN and not bound.equals(size + (not inclusive)):
            continue
        mend = [changes.add_to(step.source, high, -1)]
        if len(bounds) == 2 and syntax.number(bounds[0]) == 1 and mismatch.family == "index":
            mend.append(changes.replace(step.source, bounds[0], "0"))
        why = say(
            "`{code}` in {place} can give {size} itself: its upper bound is included, or is one too high.",
            code=step.brief,
            place=place_in_words(step),
            size=size,
        )
        return step, why, mend
    return None


def _length(mismatch: RangeMismatch) -> tuple[Step, str, list[Change]] | None:
    first = mismatch.trail.first
    counts = any(step.callee_name in ("len", "sum") for step in mismatch.trail)
    # One step is taken from each sequence of a batch, with all its features.
    shape, axis = shape_of(mismatch.operation.arguments.get("input")) or (), mismatch.check.axis or 0
    takes_steps = len(shape) == 3 and axis in (0, 1) and mismatch.tally.rows == shape[1 - axis]
    is_length = takes_steps or (counts and not mismatch.trail.calls(*_DRAWS[:3]))
    if first is None or first.path or not is_length or 0 in mismatch.values:
        return None
    named = next(
        (step for step in mismatch.trail if isinstance(step.node, ast.Name) and step.scope is first.scope), first
    )
    why = say(
        "`{name}` holds lengths, and the last element of a sequence is at its length minus 1.", name=mismatch.name
    )
    return first, why, [changes.add_to(named.source, named.node, -1)]


def _from_one(mismatch: RangeMismatch) -> tuple[Step, str, list[Change]] | None:
    if mismatch.values[0] < 1 or not (recoded := constant_offset(mismatch, 1) or recode(mismatch, shift(-1))):
        return None
    why = say("The indices start at 1 and never use 0, while a tensor is numbered from 0.")
    return (
        recoded.step,
        why,
        recoded.changes if mismatch.has_seen_all or len(mismatch.values) == mismatch.limit.size else [],
    )
