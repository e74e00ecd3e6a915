"""An ignore marker such as -100 is used as an index.

`gather`, `scatter`, `one_hot` and indexing have no `ignore_index`, so masking their result afterwards comes too late.
The patch gives the marked positions a valid stand-in. It is offered only where the code already masks those positions,
because otherwise they would count as class 0.
"""

import ast

from dltriage.messages import say
from dltriage.origin import relatives
from dltriage.patch import changes
from dltriage.report import Finding
from dltriage.rules.inquiry import edits
from dltriage.rules.inquiry.markers import is_named_marker
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation


class MarkerAsIndex(RangeRule):
    name = "marker-as-index"
    families = ("index", "label")
    rank = 81

    def explain(self, violation: Violation) -> Finding | None:
        if violation.bounds.ignored is not None or len(violation.tally.offenders) != 1:
            return None
        [value] = violation.tally.offenders
        markers = [pair for pair in violation.markers(value) if pair[1] or is_named_marker(pair[0])]
        tests = relatives.comparisons_with(violation.tracer, violation.trail, value)
        first = violation.trail.first
        if first is None or not (markers or value == -100 or (tests and value not in (violation.limit.size,))):
            return None
        if value not in (255, *range(-100, 0)) and not tests and not any(is_named_marker(pair[0]) for pair in markers):
            return None  # a stray label, and no marker
        masked = [
            test
            for test in tests
            if test.scope.function is first.scope.function and test.source.text == first.source.text
        ]
        named = next(
            (
                step
                for step in violation.trail
                if isinstance(step.node, ast.Name) and step.scope is first.scope and not step.path
            ),
            first,
        )
        text, marker = changes.operand(named.source, named.node), masked[0].text if masked else str(value)
        change = edits.rewritten(named, f"{text}.masked_fill({text} == {marker}, 0)")
        slots = {"value": value, "operator": violation.checker, "name": violation.name}
        title = say("Look up index 0 at the positions that are masked anyway")
        return self.finding(
            violation,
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
        )
