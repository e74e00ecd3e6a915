"""Each sample is already a batch of one, so the batch has an axis too many.

With `return_tensors="pt"`, a tokenizer or a processor adds a batch axis even to a single text or picture. Inside a
dataset, the DataLoader then adds its own. The model fails somewhere deep inside, with an error that names neither. The
patch takes the axis off where the sample is made.
"""

from __future__ import annotations

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, call_mismatch_in
from dltriage.mismatch.case import Case
from dltriage.mismatch.model_inputs import model_input, preparing_calls
from dltriage.origin.naming import running_models
from dltriage.origin.steps import Step
from dltriage.probes.objects import class_name
from dltriage.report import Finding
from dltriage.wording import shapes

_AXES = {"input_ids": 2, "input_values": 2, "input_features": 3, "pixel_values": 4}


class SampleWithBatchAxis(CallRule):
    name = "sample-with-batch-axis"

    def check(self, case: Case) -> Finding | None:
        """Also for an index out of range, which is how some models fail on it."""
        is_tensors = isinstance(case.failure.exception, (RuntimeError, ValueError, IndexError))
        return self.explain(call_mismatch_in(case)) if is_tensors and not case.failure.is_device_assert else None

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        models = running_models(mismatch.tracer)
        if not models or "MultipleChoice" in class_name(models[0]) or mismatch.topic != "shape":
            return None
        for name, axes in _AXES.items():
            given = model_input(mismatch, name)
            if given is None or len(given.shape) != axes + 1 or given.shape[1] != 1:
                continue
            calls = [call for call in preparing_calls(given) if "return_tensors" in call.text]
            if not calls:
                continue
            wanted = shapes.shape_in_words((given.shape[0], *given.shape[2:]))
            return self.finding(
                mismatch,
                say("`{name}` has an extra axis of size 1: the model takes {wanted}", name=name, wanted=wanted),
                say("`return_tensors` makes each sample a batch of one, and batching adds another axis."),
                say("Take the first axis off each sample, or leave `return_tensors` out."),
                origins=calls,
                patches=[
                    changes.make_patch(
                        say("Take the batch axis off each sample"),
                        _without_the_axis(calls[0]),
                        say("this call is given one sample at a time"),
                    )
                ],
                evidence=[shapes.operands_row((given, [1]))],
                side="upstream",
                grounds=CONTRACT | TELLTALE | STEP | MEASURED,
            )
        return None


def _without_the_axis(call: Step) -> list[Change]:
    assert isinstance(call.node, ast.Call)
    function, holder = call.scope.function, call.source.parent(call.node)
    if function is None:
        return []
    if getattr(function, "name", "") != "__getitem__":  # a `map` stores lists, whatever it is given
        word = syntax.keyword(call.node, "return_tensors")
        is_whole = isinstance(holder, (ast.Return, ast.Lambda)) and "okeniz" in class_name(call.callee)
        given = [*call.node.args, *call.node.keywords]
        return [changes.remove_item(call.source, word, given)] if word and is_whole else []
    if isinstance(holder, ast.Return):
        return [builders.rewritten(call, f"{{key: value[0] for key, value in {call.text}.items()}}")]
    if isinstance(holder, (ast.Attribute, ast.Subscript)):
        return [builders.appended(Step(holder, call.scope), "[0]")]
    name = call.variable
    if not isinstance(holder, ast.Assign) or not name or "[0]" in call.source.segment(function):
        return []  # a field whose axis is taken off already would lose a second one
    line = f"{name}.update({{key: value[0] for key, value in {name}.items()}})"
    return [changes.insert_after(call.source, call.node, line)]
