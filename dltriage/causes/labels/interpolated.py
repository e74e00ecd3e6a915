"""A mask of class numbers is resized or rotated with interpolation.

Blending neighbours suits a photo. In a mask it invents classes along every edge, and a cubic kernel overshoots the
largest. The rule fires where such a step is on the labels' way and the refused values lie only along edges. The patch
takes the nearest pixel instead. A larger head, or renumbering, would train on the invented labels.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.libraries.resampling import Resampler, resampler_for
from dltriage.messages import say, sentences
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.containers import parts_of
from dltriage.probes.objects import attribute, class_name, is_a, own_attributes
from dltriage.probes.tally import as_array
from dltriage.report import Finding
from dltriage.wording.phrases import place_in_words

MOST_OVERSHOOT = 1.25  # of a cubic or Lanczos kernel, at the corner of a region


class LabelsInterpolated(RangeRule):
    name = "labels-interpolated"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        step, mend = next(_blending_steps(mismatch), (None, []))
        offenders = mismatch.tally.offenders
        if step is None or offenders == [255] or not _lie_along_edges(mismatch):
            return None
        is_overshoot = offenders[-1] <= mismatch.limit.size * MOST_OVERSHOOT
        more = say("The masks also hold values near {high}, which need a class or must be ignored.", high=offenders[-1])
        return self.finding(
            mismatch,
            say("The masks are resampled with interpolation, which invents labels along their edges"),
            sentences(
                say(
                    "`{code}` in {place} blends neighbouring class numbers into others that were never drawn.",
                    code=step.brief,
                    place=place_in_words(step),
                ),
                None if is_overshoot else more,
            ),
            say("Resample masks by the nearest pixel. More classes, or renumbering, would train on the artefacts."),
            origins=[step],
            patches=[
                changes.make_patch(
                    say("Take the nearest pixel"), mend * is_overshoot, say("this call is given only masks")
                )
            ],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _blending_steps(mismatch: RangeMismatch) -> Iterator[tuple[Step, list[Change]]]:
    for step in mismatch.trail:
        if not isinstance(call := step.node, ast.Call):
            continue
        if any(map(_is_blending_transform, _transforms_in(step.callee))):
            yield step, []  # the photos may go through the same one
        elif resampler := resampler_for(step.callee_name, _package_of(step)):
            given = syntax.argument(call, resampler.position, resampler.parameter)
            if _blends(Step(given, step.scope)) if given else resampler.blends_by_default:
                yield step, _to_nearest(mismatch, step, resampler, given)


def _package_of(call: Step) -> str:
    """Of a function. A method of this kind is a picture's, and so PIL's."""
    owner = call.scope.lookup(syntax.root_name(call.node), call.node)
    if not isinstance(getattr(call.node, "func", None), ast.Attribute):
        return str(attribute(owner, "__globals__") and owner.__module__).partition(".")[0]
    is_function = is_a(owner, "builtins.module") and call.receiver is not None and "(" not in call.receiver.text
    return str(own_attributes(owner).get("__name__")).partition(".")[0] if is_function else "PIL"


def _blends(setting: Step) -> bool:
    if type(setting.value) is int or type(setting.value) is str:
        return setting.value != 0 and "nearest" not in str(setting.value) and "NEAREST" not in setting.text
    return re.search("(?i)linear|cubic|lanczos|area", setting.text) is not None


def _transforms_in(callee: Any) -> list[Any]:
    return list(parts_of(attribute(callee, "transforms"))) if is_a(callee, "torchvision.Compose") else [callee]


def _is_blending_transform(transform: Any) -> bool:
    mode = own_attributes(transform).get("interpolation")
    return class_name(mode) == "InterpolationMode" and "nearest" not in own_attributes(mode).get("_value_", "nearest")


def _to_nearest(mismatch: RangeMismatch, call: Step, resampler: Resampler, given: ast.expr | None) -> list[Change]:
    module = resampler.nearest.rpartition(".")[0]
    is_known = not module or any(f"{module}.".startswith(f"{name}.") for name in builders.module_aliases(call))
    text = builders.library_name(call, resampler.nearest) if module and is_known else resampler.nearest
    if not is_known or not isinstance(call.node, ast.Call) or syntax.keyword(call.node, "align_corners"):
        return []
    if (caller := call.scope.call) and relatives.calls_like(mismatch.tracer, mismatch.trail, caller):
        return []  # a function of the user's, which may resample the photos too
    return (
        [changes.replace(call.source, given, text)]
        if given
        else builders.with_keywords(call, **{resampler.parameter: text})
    )


def _lie_along_edges(mismatch: RangeMismatch) -> bool:
    """A real class fills regions, in which a pixel is like those around it."""
    masks = as_array(mismatch.check.value)
    if masks is None or masks.ndim < 3:
        return mismatch.tally.bad < mismatch.tally.size / 10
    inner = masks[..., 1:-1, 1:-1]
    around = (masks[..., :-2, 1:-1], masks[..., 2:, 1:-1], masks[..., 1:-1, :-2], masks[..., 1:-1, 2:])
    is_inside = sum((side == inner).astype("uint8") for side in around) == len(around)
    return any(
        (is_inside & (inner == value)).sum() < mismatch.tally.counts[value] / 5
        for value in mismatch.tally.offenders[:8]
    )
