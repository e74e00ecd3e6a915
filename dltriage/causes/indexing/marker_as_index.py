"""An ignore marker such as -100 is used as an index.

`gather`, `scatter`, `one_hot` and indexing have no `ignore_index`, so masking their result afterwards comes too late.
The patch gives the marked positions a valid stand-in. It is offered only where the code already masks those positions,
because otherwise they would count as class 0.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.markers import is_named_marker
from dltriage.report import Finding


class MarkerAsIndex(RangeRule):
    name = "marker-as-index"
    families = ("index", "label")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        if mismatch.bounds.ignored is not None or len(mismatch.tally.offenders) != 1:
            return None
        [value] = mismatch.tally.offenders
        markers = [pair for pair in mismatch.markers(value) if pair[1] or is_named_marker(pair[0])]
        tests = relatives.comparisons_with(mismatch.tracer, mismatch.trail, value)
        first = mismatch.trail.first
        if first is None or not (markers or value == -100 or (tests and value not in (mismatch.limit.size,))):
            return None
        if value not in (255, *range(-100, 0)) and not tests and not any(is_named_marker(pair[0]) for pair in markers):
            return None  # a stray label, and no marker
        is_marker = value in (-100, 255) or tests or relatives.sign_tests(first)
        is_marker = is_marker or any(is_named_marker(literal) for literal, _ in markers)
        if not is_marker and not mismatch.data.accepted:
            return None  # a marker stands among real indices
        masked = [
            test
            for test in tests
            if test.scope.function is first.scope.function and test.source.text == first.source.text
        ]
        named = next(
            (
                step
                for step in mismatch.trail
                if isinstance(step.node, ast.Name) and step.scope is first.scope and not step.path
            ),
            first,
        )
        text, marker = changes.operand(named.source, named.node), masked[0].text if masked else str(value)
        change = builders.rewritten(named, f"{text}.masked_fill({text} == {marker}, 0)")
        slots = {"value": value, "operator": mismatch.checker, "name": mismatch.name}
        title = say("Look up index 0 at the positions that are masked anyway")
        return self.finding(
            mismatch,
            say("`{name}` still holds the ignore marker {value} when it is used as an index", **slots),
            say(
                "Only losses skip {value}. `{operator}` has no `ignore_index`, so masking its result afterwards "
                "comes too late.",
                **slots,
            ),
            say("Replace the marker by a valid index first, and mask those positions out of the result."),
            origins=[first, *(literal for literal, _ in markers)],
            patches=[changes.make_patch(title, [change], say("the mask that follows removes those positions"))]
            if (masked or (value < 0 and relatives.sign_tests(first))) and not named.path
            else [],
            side="value",
            grounds=FITS
            | TELLTALE.when(is_marker)
            | MEASURED
            | STEP.when(markers or tests)
            | CONTRACT.when(value == -100),
        )
