"""The loss, or its gradient, is NaN or infinite.

The check names the first operation that made it, forward or backward, or the rows and the column of the data that held
it already. The slope of a root, a logarithm or a power is infinite at 0, so a finite loss can have gradients that are
not. NaN in the data needs a person, and `nan_to_num` is never offered.
"""

import ast

from dltriage.causes.training.gaps import gaps_behind
from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.causes.values.not_finite import cause_of_nan
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.messages import say, shorten
from dltriage.mismatch.case import origins_of
from dltriage.mismatch.first_nan import operands_of
from dltriage.mismatch.range import range_mismatch_in
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import is_module
from dltriage.report import Finding, Patch

_STEEP_AT_ZERO = ("log", "norm", "pow", "rsqrt", "sqrt", "std")
_STEEP_AT_ONE = ("acos", "arccos", "arcsin", "asin", "atanh")


class NanInTraining(SymptomRule):
    name = "nan-in-training"
    kinds = ("nan-gradient", "nan-loss")

    def explain(self, seen: Seen) -> Finding | None:
        if seen.symptom.kind == "nan-gradient":
            return self._of_the_gradient(seen)
        if (mismatch := range_mismatch_in(seen.case)) is None:
            return None
        cause, rows, steps = cause_of_nan(mismatch, say("the loss"))
        lines = [*origins_of([*cause.origins, *steps]), seen.at("loss")]
        is_unknown = not cause.origins
        if is_unknown and not steps and (gaps := gaps_behind(seen)):
            advice = say(
                "Only you can decide: fill in or leave out the missing values, or mend the step that makes them."
            )
            return self.finding(say("NaN is already in the data"), gaps.explanation, advice, [*gaps.lines, *lines])
        headline = say("The loss is NaN or infinite") if is_unknown else cause.headline
        if is_unknown and steps:
            headline = say("`{code}` makes the NaN that reaches the loss", code=steps[0].brief)
        return self.finding(
            headline,
            cause.explanation,
            cause.advice,
            lines,
            [cause.patch or _made_positive(seen, steps)],
            rows,
            is_unknown,
        )

    def _of_the_gradient(self, seen: Seen) -> Finding:
        line, name = seen.at("operation"), seen["name"].strip("_").removeprefix("linalg_").removeprefix("vector_")
        slots = {"name": name, "count": seen["count"], "code": shorten(line.text, 60) if line else name}
        why = say("The loss is finite, and the backward pass of `{code}` is not (count: {count}).", **slots)
        if line and "where" in map(syntax.callee_name, line.source.ancestors(line.node)):
            why += " " + say("`where` hides its value at zero or below, and the gradient goes through both branches.")
        elif name in _STEEP_AT_ZERO:
            why += " " + say("The derivative of `{name}` is infinite at zero.", **slots)
        elif name in _STEEP_AT_ONE:
            why += " " + say("The derivative of `{name}` is infinite at 1 and -1.", **slots)
        return self.finding(
            say("The gradient of `{name}` is NaN or infinite, and the next step spoils the weights", **slots),
            why,
            say(
                "Keep its argument away from that point. `torch.where` or a mask afterwards does not protect the "
                "gradient."
            ),
            [line, seen.at("backward")],
            [_kept_away(line, name)] if line else [],
        )


def _made_positive(seen: Seen, steps: list[Step]) -> Patch | None:
    """A scale or a variance that comes straight out of a linear layer."""
    given = operands_of(steps[0])[:1] if steps and steps[0].callee_name in ("log", "sqrt") else []
    for step in seen.case.tracer.trace_near(steps[0], given[0]) if given else ():
        if is_a(step.callee, "torch.Linear") and step.source.is_users:
            change = changes.replace(step.source, step.node, f"torch.nn.functional.softplus({step.text})")
            title = say("Make the layer's output positive with `softplus`")
            return changes.make_patch(title, [change], say("it stands for a scale or a variance"))
        if isinstance(step.node, ast.BinOp) or (is_module(step.callee) and not step.children):
            break
    return None


def _kept_away(line: Line, name: str) -> Patch | None:
    node = line.node
    given = node.left if isinstance(node, ast.BinOp) else None
    if isinstance(node, ast.Call) and syntax.callee_name(node) == name:
        is_function = syntax.last_name(getattr(node.func, "value", None)) in ("", "torch") and syntax.root_name(
            node
        ) in (name, "torch")
        given = node.args[0] if is_function and node.args else getattr(node.func, "value", None)
    if given is None or name not in (*_STEEP_AT_ONE, "log", "pow", "rsqrt", "sqrt"):
        return None
    bounds = "-1 + 1e-6, 1 - 1e-6" if name in _STEEP_AT_ONE else "min=1e-12"
    text = changes.operand(line.source, given)
    start, end = line.source.offsets(given)
    is_receiver = given is getattr(getattr(node, "func", None), "value", None)
    is_bracketed = (
        is_receiver and line.source.text[start - 1 : start] == "(" and line.source.text[end : end + 2] == ")."
    )
    change = changes.replace(line.source, given, f"{text}.clamp({bounds})")
    change = changes.Change(line.source, end + 1, end + 1, f".clamp({bounds})") if is_bracketed else change
    return changes.make_patch(
        say("Keep the argument of `{name}` away from where it is steep", name=name),
        [change],
        say("so small a change of the value does no harm"),
    )
