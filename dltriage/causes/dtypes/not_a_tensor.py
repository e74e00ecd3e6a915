"""A layer or a loss is given a NumPy array, a pandas table or a list in the place of a tensor.

torch does not convert its inputs, and the error often blames something else, such as a missing `dim` or an `int` that
is not callable. The patch makes a tensor with the dtype and the device of the other side. A tokenizer gives lists
unless it is asked for tensors, and there the patch asks.
"""

import ast
from typing import Any

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.edits.loss import CLASS_LOSSES
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP
from dltriage.libraries.huggingface import is_tokenizer
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.gpu import device_text
from dltriage.origin.naming import name_of, running_models
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, class_name, is_a, is_trusted
from dltriage.probes.tensors import layout_of, parameters_of
from dltriage.report import Finding

_TABLES = ("pandas.DataFrame", "pandas.Series")


class NotATensor(CallRule):
    name = "not-a-tensor"
    topic = "type"
    wording = r"\b(list|ndarray|DataFrame|Series)\b|'int' object is not callable"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        stray = next((operand for operand in mismatch.operands if _holds_numbers(operand.value)), None)
        if stray is None or mismatch.failure.framework != "torch":
            return None
        slots = {"name": stray.name, "kind": class_name(stray.value), "operation": mismatch.name}
        tokenizer = next((step for step in stray.trail if is_tokenizer(step.callee)), None)
        if tokenizer and running_models(mismatch.tracer) and "return_tensors" not in tokenizer.text:
            return self._from_tokenizer(mismatch, tokenizer)
        place = _handed_in(stray)
        if place and place is not stray.given and mismatch.site:
            slots |= {"name": place.brief, "operation": name_of(mismatch.tracer, mismatch.site.scope.owner)}
        elif (
            mismatch.layer is None
            and not mismatch.frame_of(mismatch.function)
            and "must be Tensor" not in mismatch.message
        ):
            return None
        return self.finding(
            mismatch,
            say("`{operation}` takes tensors, but `{name}` is of type `{kind}`", **slots),
            say("torch does not convert arrays, tables or lists by itself."),
            say("Convert it with `torch.tensor`."),
            origins=[place, stray.given, *[step for step in stray.trail if step.write][:1]],
            patches=[
                changes.make_patch(
                    say("Make a tensor of it"),
                    _converted(mismatch, stray, place),
                    say("its values need no other preparation"),
                )
            ],
            side="value",
            grounds=CONTRACT | MEASURED,
        )

    def _from_tokenizer(self, mismatch: CallMismatch, call: Step) -> Finding:
        texts = next((step.value for step in call.arguments), None)
        is_padded = isinstance(call.node, ast.Call) and syntax.keyword(call.node, "padding")
        padding = {} if is_padded or type(texts) is str else {"padding": "True"}
        # Within a function, the call may make single samples, which a collator is meant to join.
        is_direct = mismatch.site is not None and call.scope.function is mismatch.site.scope.function
        mend = builders.with_keywords(call, **padding, return_tensors='"pt"') if is_direct else []
        return self.finding(
            mismatch,
            say("The model takes tensors, but the tokenizer gave it lists"),
            say("`{code}` returns plain lists, because it is not given `return_tensors`.", code=call.brief),
            say('Pass `return_tensors="pt"`, or let a collator make the batch.'),
            origins=[call],
            patches=[changes.make_patch(say("Ask the tokenizer for tensors"), mend, say("these texts are one batch"))],
            side="value",
            grounds=CONTRACT | STEP | MEASURED,
        )


def _holds_numbers(value: Any) -> bool:
    """A list of tensors does not count: it may be a whole batch that was not unpacked."""
    first = _first_number(value)
    if type(value) is list:
        return type(first) in (int, float) or is_a(first, "numpy.ndarray", "numpy.number")
    return is_trusted(value) and is_a(value, "numpy.ndarray", *_TABLES)


def _first_number(value: Any, depth: int = 6) -> Any:
    return _first_number(value[0], depth - 1) if type(value) is list and value and depth else value


def _handed_in(stray: Operand) -> Step | None:
    """Where it is passed, outside any `forward`. Converting what a model computed with NumPy would hide a cut graph."""
    for step in stray.trail:
        if getattr(step.scope.function, "name", "") != "forward":
            return step if not step.path and type(step.value) is type(stray.value) else None
        if not isinstance(step.node, (ast.Name, ast.arg)):
            break
    return None


def _converted(mismatch: CallMismatch, stray: Operand, given: Step | None) -> list[Change]:
    """Nothing for 8-bit pictures, which have to be scaled too, and for arrays of objects or text."""
    dtype = str(attribute(_first_number(stray.value), "dtype"))
    if given is None or dtype.startswith(("uint8", "object", "str", "<U")):
        return []
    weights = parameters_of([mismatch.layer, mismatch.site.scope.owner if mismatch.site else None])
    layouts = (*(operand.layout for operand in mismatch.tensors), layout_of(next(weights, None)))
    other = next((layout for layout in layouts if layout and "float" in layout.dtype), None)
    is_class = stray.parameter == "target" and mismatch.function in CLASS_LOSSES
    takes_ids = is_class or mismatch.function.startswith("embedding")
    arguments = [
        changes.operand(given.source, given.node) + ".to_numpy()" if is_a(stray.value, *_TABLES) else given.text
    ]
    if other and not takes_ids and (mismatch.layer is not None or mismatch.tensors or "float" in dtype):
        arguments.append(f"dtype={builders.library_name(given, f'torch.{other.dtype}')}")
    if other and other.device == "cuda":
        arguments.append(f"device={device_text(given)}")
    return [builders.rewritten(given, f"{builders.library_name(given, 'torch.tensor')}({', '.join(arguments)})")]
