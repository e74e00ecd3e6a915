"""A metric's predictions do not line up with its labels: `argmax` is missing, or runs over the wrong axis.

A model gives one score for each class, and a metric such as accuracy wants one class for each label. `argmax` has to
run over the axis of the classes.
"""

from __future__ import annotations

import ast
import itertools
import re
from typing import Any

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.evaluate import item
from dltriage.probes.objects import UNKNOWN, attribute, is_a
from dltriage.probes.tally import as_array, shape_of
from dltriage.probes.tensors import layout_of
from dltriage.report import Evidence, Finding
from dltriage.wording.shapes import shape_in_words

Shape = tuple[int, ...]
_WANTS_CLASSES = (
    r"can't handle a mix of .*continuous-multioutput|Expected format: \{'predictions': Value\((dtype=)?'int"
)
_CLASS_METRICS = frozenset(
    "accuracy_score balanced_accuracy_score classification_report cohen_kappa_score confusion_matrix f1_score "
    "matthews_corrcoef precision_recall_fscore_support precision_score recall_score".split()
)
_SIDES = ("y_true", "y_pred", "preds", "target", "predictions", "references")
_AXIS = ("axis", "dim")
_KEEP_THE_SHAPE = ("array", "asarray", "cpu", "detach", "long", "numpy", "tolist")


class MetricArgmax(CallRule):
    name = "metric-argmax"
    wording = (
        rf"{_WANTS_CLASSES}|inconsistent numbers of samples|'y_pred' parameter|could not be broadcast together|"
        r"must match the size of tensor|expected to have the same shape|`preds` and `target`|"
        r"Mismatch in the number of predictions"
    )

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        for predicted, labels in itertools.permutations(_compared(mismatch), 2):
            shape, wanted = _shape(predicted.value), _shape(labels.value)
            if shape is None or not wanted or shape == wanted or _holds_scores(labels.value):
                continue
            if finding := self._wrong_axis(mismatch, predicted, labels) or self._left_out(mismatch, predicted, labels):
                return finding
        return None

    def _wrong_axis(self, mismatch: CallMismatch, predicted: Step, labels: Step) -> Finding | None:
        call = next((step for step in mismatch.tracer.trace(predicted) if _is_argmax(step)), None)
        if call is None or not isinstance(call.node, ast.Call):
            return None
        if any(step.callee_name not in ("", *_KEEP_THE_SHAPE) for step in list(call.route())[1:]):
            return None
        is_function = call.receiver is None or is_a(call.receiver.value, "builtins.module")
        scores = next(iter(call.arguments), None) if is_function else call.receiver
        written = syntax.argument(call.node, int(is_function), *_AXIS)
        axis, shape = call.scope.evaluate(written) if written else None, _scores_shape(mismatch, scores)
        if scores is None or shape is None or len(shape) < 2 or not (axis is None or type(axis) is int):
            return None
        got, wanted = _shape(predicted.value), _shape(labels.value) or ()
        fitting = [at for at in range(1, len(shape)) if _without(shape, at) == wanted]  # axis 0 has the samples
        # In a loop only the last batch is left, and each batch has given one prediction for each class.
        is_gathered = any(step.stored_by in ("extend", "append") for step in call.route()) and len(shape) == 2
        is_exact = got == (() if axis is None else _without(shape, axis)) and len(fitting) == 1
        if not is_exact:
            if not (is_gathered and axis == 0 and got and len(got) == len(wanted) == 1 and got[0] % shape[1] == 0):
                return None
            fitting = [1]
        if (classes := as_array(labels.value)) is not None and classes.max(initial=0) >= shape[fitting[0]]:
            return None
        assumption = None if is_exact else say("each row holds the scores of one sample")
        right = "-1" if fitting[0] == len(shape) - 1 else str(fitting[0])
        keyword = "dim" if layout_of(scores.value) else "axis"
        mend = (
            [changes.replace(call.source, written, right)]
            if written
            else builders.with_keywords(call, **{keyword: right})
        )
        slots = {"name": scores.brief, "shape": shape_in_words(shape), "right": fitting[0]}
        return self.finding(
            mismatch,
            say("`{code}` runs over the wrong axis", code=call.brief),
            say(
                "Its input `{name}` has shape {shape}, with the classes on axis {right}.",
                **slots,
            ),
            origins=[call],
            patches=[changes.make_patch(say("Choose along the axis of the classes"), mend, assumption)],
            evidence=[_shapes(predicted, labels)],
            side="upstream",
            grounds=TELLTALE | STEP | (MEASURED | OTHER_SIDE).when(is_exact),
        )

    def _left_out(self, mismatch: CallMismatch, predicted: Step, labels: Step) -> Finding | None:
        shape, classes = _shape(predicted.value) or (), as_array(labels.value)
        wants_classes = re.search(_WANTS_CLASSES, mismatch.message) or (mismatch.site and _is_equality(mismatch.site))
        if not wants_classes or shape[:-1] != _shape(labels.value) or shape[-1] < 2:
            return None
        if not _holds_scores(predicted.value) or (classes is not None and classes.max(initial=0) >= shape[-1]):
            return None
        return self.finding(
            mismatch,
            say("`{name}` holds a score for each class, and is compared without `argmax`", name=predicted.brief),
            say("This metric compares one predicted class with each label."),
            patches=[
                changes.make_patch(
                    say("Take the class with the highest score"),
                    [builders.appended(step, ".argmax(-1)") for step in _uses(predicted)],
                    say("the highest score marks the predicted class"),
                )
            ],
            evidence=[_shapes(predicted, labels)],
            side="value",
            grounds=CONTRACT | TELLTALE | MEASURED,
        )


def _is_equality(step: Step) -> bool:
    is_sign = isinstance(step.node, ast.Compare) and isinstance(step.node.ops[0], (ast.Eq, ast.NotEq))
    return is_sign or step.callee_name == "eq"


def _compared(mismatch: CallMismatch) -> list[Step]:
    """The operands of the failing comparison or call of a metric."""
    site, nodes = mismatch.site, []
    if site is None:
        return []
    if isinstance(site.node, ast.Compare) and _is_equality(site):
        nodes = [site.node.left, *site.node.comparators]
    elif site.callee_name == "eq" and site.receiver:
        return [site.receiver, *site.arguments]
    elif isinstance(site.node, ast.Call) and any(_is_metric(frame.module) for frame in mismatch.failure.frames):
        nodes = [*site.node.args, *(keyword.value for keyword in site.node.keywords if keyword.arg in _SIDES)][:2]
    return [Step(node, site.scope) for node in nodes]


def _is_metric(module: str) -> bool:
    return module.startswith(("sklearn.metrics", "sklearn.utils._param_validation", "torchmetrics", "evaluate."))


def _uses(predicted: Step) -> list[Step]:
    """It, and the same expression in the metrics of classes beside it: accuracy is seldom alone."""
    calls = (step for step in relatives.around(predicted) if step.callee_name in _CLASS_METRICS)
    others = (given for call in calls for given in call.arguments[:2] if given.node is not predicted.node)
    return [predicted, *(step for step in others if step.text == predicted.text and step.value is predicted.value)]


def _is_argmax(step: Step) -> bool:
    return step.callee_name == "argmax" or (step.callee_name == "max" and step.path in ((1,), ("indices",)))


def _shape(value: Any) -> Shape | None:
    if type(value) in (list, tuple):
        return (len(value),) if value and _shape(value[0]) == () else None
    return () if type(value) is int or is_a(value, "numpy.integer") else shape_of(value)


def _holds_scores(value: Any) -> bool:
    layout = layout_of(value)
    return "float" in (layout.dtype if layout else str(attribute(value, "dtype")) if shape_of(value) else "")


def _without(shape: Shape, axis: int) -> Shape:
    return tuple(size for at, size in enumerate(shape) if at != axis % len(shape))


def _scores_shape(mismatch: CallMismatch, scores: Step | None) -> Shape | None:
    """Also after `predictions = argmax(predictions)`, as the Trainer's own object still holds the scores."""
    if scores is None or scores.value is not UNKNOWN:
        return shape_of(scores.value) if scores else None
    for step in mismatch.tracer.trace(scores):
        if not isinstance(step.node, (ast.Name, ast.Attribute)):
            break
        if is_a(step.value, "transformers.EvalPrediction") and step.path in ((0,), ("predictions",)):
            return shape_of(attribute(step.value, "predictions"))
        if len(step.path) == 1 and type(step.value) is tuple:
            return shape_of(item(step.value, step.path[0]))
    return None


def _shapes(predicted: Step, labels: Step) -> Evidence:
    first, second = (shape_in_words(_shape(step.value) or ()) for step in (predicted, labels))
    slots = {"predicted": predicted.brief, "first": first, "labels": labels.brief, "second": second}
    return Evidence(say("Found"), say("`{predicted}` has shape {first}, and `{labels}` has {second}.", **slots))
