"""An index lies outside the tensor that it selects from, for a reason that no other rule recognises.

The card gives the indices, the size and where each comes from. Where the tensor is an empty one of a written size, such
as the target of a `scatter`, the patch makes it large enough.
"""

import ast

from dltriage.messages import say
from dltriage.patch import changes
from dltriage.report import Finding
from dltriage.rules.inquiry.evidence import offenders_in_words
from dltriage.rules.inquiry.limit import Limit
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation


class IndexOutOfRange(RangeRule):
    name = "index-out-of-range"
    families = ("index",)
    rank = 10

    def explain(self, violation: Violation) -> Finding:
        limit, values, sized = violation.limit, violation.values, _written_size(violation)
        needed = values[-1] + 1
        explanation = say("Either the indices or the size of the tensor is wrong; the values alone do not say which.")
        patches = []
        if (
            sized
            and (setter := sized.setter)
            and values[0] >= 0
            and violation.has_seen_all
            and len(values) > needed * 0.75
        ):
            explanation = say(
                "The indices need {needed} entries, but the size comes from `{code}`, which is {size}.",
                needed=needed,
                code=setter.variable or setter.brief,
                size=limit.size,
            )
            title = say("Make room for {count} entries", count=needed)
            patches = [
                changes.make_patch(
                    title, sized.resized(needed), say("every index up to {high} is real", high=needed - 1)
                )
            ]
        elif len(values) <= limit.size and values[0] >= 0 and violation.has_seen_all and values[-1] > 2 * limit.size:
            explanation = say(
                "The {count} distinct indices look like raw ids that were never renumbered to row positions.",
                count=len(values),
            )
        return self.finding(
            violation,
            say(
                "`{name}` holds {values}, outside the {size} entries of `{tensor}`",
                name=violation.name,
                values=offenders_in_words(violation.tally),
                size=limit.size,
                tensor=limit.name,
            ),
            explanation,
            say("Check that the indices were made for this tensor."),
            origins=[sized.setter if sized else None, *violation.data_origins],
            patches=patches,
            certain=bool(patches),
        )


def _written_size(violation: Violation) -> Limit | None:
    operation = violation.operation
    for made in violation.tracer.trace_in(operation.frame, operation.expression("input")).calls(
        "zeros", "new_zeros", "eye", "empty", "ones"
    ):
        assert isinstance(made.node, ast.Call)
        sizes = getattr(made.node.args[0], "elts", made.node.args) if made.node.args else []
        axis = 0 if made.callee_name == "eye" else violation.check.axis or 0
        if -len(sizes) <= axis < len(sizes):
            return Limit(violation.limit.name, violation.limit.size, violation.tracer.trace_near(made, sizes[axis]))
    return None
