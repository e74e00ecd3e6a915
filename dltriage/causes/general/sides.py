"""A mismatch of which either side may be the wrong one: a value, and the size, operand or model that it has to fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import Hypothesis
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand, call_mismatch_in
from dltriage.mismatch.case import Case
from dltriage.mismatch.culprits import arguments_of, culprits_in, users_tensors
from dltriage.mismatch.limit import Limit, setting_of
from dltriage.mismatch.loading import Loading, loading_in
from dltriage.mismatch.range import RangeMismatch, range_mismatch_in
from dltriage.mismatch.refusal import is_refusal
from dltriage.mismatch.samples import Samples, field_name, samples_being_batched
from dltriage.mismatch.sized_layer import SizedLayer, sized_layer
from dltriage.origin.alterations import alters_values
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute
from dltriage.probes.tensors import submodules
from dltriage.report import Evidence, Finding
from dltriage.wording.evidence import offenders_in_words, standard_evidence
from dltriage.wording.shapes import all_operands_row, operands_row, shape_in_words

# They give other values than they are given, or bring in values from a second source.
_RECODING = frozenset(
    "Resize affine apply concat fillna get_dummies interpolate map merge replace resize round where zoom".split()
)
_SOURCES = ("arange", "integers", "randint", "randrange", "range")
_SETTINGS = "num_embeddings out_features in_features out_channels in_channels embedding_dim num_features".split()


@dataclass
class Sides:
    mismatch: RangeMismatch | SizedLayer | Loading | Samples | CallMismatch
    topic: str  # what is wrong with the value: its "values", "shape", "dtype" or "device", or something else
    name: str  # of the value, as the user knows it
    steps: list[Step]  # that made the value, nearest to the failure first
    summary: str
    question: str = ""
    is_limit_fixed: bool = True  # no other would do: it has weights that must be kept, or the library lays it down
    limit: Limit | None = None  # the size that the value has to fit
    other: Operand | None = None  # or else the operand
    needed: int | None = None  # the size that would fit the value
    evidence: Callable[[], list[Evidence | None]] = field(default=list)

    @property
    def is_of_a_size(self) -> bool:
        """Whether both sides were measured, so that the hypotheses for them count as a look at each."""
        return isinstance(self.mismatch, (RangeMismatch, SizedLayer))


class GeneralRule(Rule):
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        if (sides := sides_in(case)) is None:
            return None
        found = self.propose(case, sides)
        found.is_a_look = sides.is_of_a_size
        return found

    def propose(self, case: Case, sides: Sides) -> Hypothesis:
        raise NotImplementedError


def sides_in(case: Case) -> Sides | None:
    if "sides" not in case.memo:
        case.memo["sides"] = None  # stays if looking raises
        case.memo["sides"] = _of_range(mismatch) if (mismatch := range_mismatch_in(case)) else _of_call(case)
    found = case.memo["sides"]
    return found if isinstance(found, Sides) else None


def _of_range(mismatch: RangeMismatch) -> Sides:
    slots: dict[str, Any] = {"name": mismatch.name, "values": offenders_in_words(mismatch.tally)}
    sides = Sides(mismatch, "values", mismatch.name, list(mismatch.trail), say("`{name}` holds {values}", **slots))
    sides.evidence = lambda: [*standard_evidence(mismatch)]
    if mismatch.family in ("probability", "sampling"):
        sides.steps += mismatch.tracer.inputs_of(mismatch.trail) if mismatch.tally.nans else ()
        return sides
    limit = sides.limit = mismatch.limit
    if limit.is_of_positions:  # the library counts them, so it is the length of its input that matters
        sides.steps = sides.steps or _steps_of_the_input(mismatch.case)
    slots |= {"limit": limit.name, "size": limit.size}
    sides.summary = say("`{name}` holds {values}, and `{limit}` has the size {size}", **slots)
    sides.question = say(
        "Is `{name}` meant to hold {values}, so that `{limit}` needs more than its size of {size}?", **slots
    )
    if is_negative := min(mismatch.tally.offenders, default=-1) < 0:
        sides.question = say("Where does `{name}` get {values} from?", **slots)
    sides.is_limit_fixed = is_negative or (limit.is_pretrained and limit.setting != "num_labels")
    return sides


def _steps_of_the_input(case: Case) -> list[Step]:
    frames = (frame for frame in case.failure.frames if "input_ids" in frame.code.co_varnames[: frame.code.co_argcount])
    return next((list(case.tracer.trace_parameter(frame, "input_ids")) for frame in frames), [])


def _of_call(case: Case) -> Sides | None:
    failure, mismatch = case.failure, call_mismatch_in(case)
    if failure.is_device_assert or failure.came_from_worker or failure.replica:
        return None
    if loading := loading_in(mismatch):
        return _of_checkpoint(loading)
    if (samples := samples_being_batched(mismatch)) and (paths := list(samples.differing())):
        name = field_name(paths[0])
        summary = say("`{name}` has several shapes, and a batch needs one", name=name)
        return Sides(samples, "shape", name, list(samples.trail(paths[0])), summary)
    if failure.operation and failure.operation.operator.is_range_error(failure.message):
        return None
    return _of_layer(mismatch) or (_of_operands(mismatch) if is_refusal(mismatch) else None)


def _of_layer(mismatch: CallMismatch) -> Sides | None:
    found = sized_layer(mismatch) if mismatch.topic == "shape" else None
    if found is None or len(found.given.shape) <= found.axis or found.given.shape[found.axis] == found.size:
        return None
    given, actual = found.given, found.given.shape[found.axis]
    slots = {"layer": mismatch.name, "actual": actual, "size": found.size, "shape": given.shape}
    return Sides(
        found,
        "shape",
        given.name,
        given.ancestry,
        say("`{layer}` was built for a size of {size}, and its input has {actual}", **slots),
        say("Is `{layer}` meant to be given the shape {shape}, with {actual} in the place of {size}?", **slots),
        found.is_trained,
        setting_of(mismatch.case, mismatch.layer, found.setting),
        needed=actual,
        evidence=lambda: [operands_row((given, [found.axis]))],
    )


def _of_checkpoint(loading: Loading) -> Sides | None:
    pairs = ((key, loading.file.get(key, shape), shape) for key, shape in loading.model.items())
    sizes = ((key, *pair) for key, old, new in pairs for pair in zip(old, new, strict=False) if pair[0] != pair[1])
    key, saved, built = next(sizes, ("", 0, 0))
    layers = (layer for path, layer in submodules(loading.module) if ".".join(path) == key.rpartition(".")[0])
    if not key or loading.given is None or (layer := next(layers, None)) is None:
        return None
    setting = next((name for name in _SETTINGS if attribute(layer, name) == built), "hidden_size")
    limit = setting_of(loading.mismatch.case, layer, setting) if type(attribute(layer, setting)) is int else None
    slots = {"name": loading.given.brief, "key": key, "saved": saved, "built": built}
    return Sides(
        loading,
        "shape",
        loading.given.brief,
        list(loading.trail),
        say("`{key}` has size {saved} in the checkpoint, and {built} in the model", **slots),
        say("Is `{name}` the checkpoint that you meant, with {saved} in the place of {built}?", **slots),
        False,
        limit,
        needed=saved,
    )


def _of_operands(mismatch: CallMismatch) -> Sides | None:
    """The first of the user's operands, against the first that differs from it in what the error is about."""
    topic = mismatch.topic
    operands, culprits = users_tensors(mismatch), culprits_in(mismatch)
    operands = operands if operands and all(operand.layout for operand in culprits) else culprits
    passed = arguments_of(mismatch) or [found for found in mismatch.operands if found.start][:1]
    operands = operands or [found for found in passed if len(list(found.trail)) > 1][-1:]
    if not operands:
        return None
    value, *rest = operands

    def described(operand: Operand) -> str:
        return {"dtype": operand.dtype, "device": operand.device}.get(topic) or shape_in_words(operand.shape)

    summary = say("`{operation}` does not take `{name}` as it is", operation=mismatch.name, name=value.name)
    sides = Sides(mismatch, topic, value.name, value.ancestry, summary, evidence=lambda: [all_operands_row(mismatch)])
    others = [
        *(found for found in rest if found.layout and value.layout),
        *([mismatch.weight] if mismatch.weight and topic in ("device", "dtype") else []),
    ]
    other = sides.other = next((found for found in others if described(found) != described(value)), None)
    if other and topic in ("device", "dtype", "shape"):
        slots = {"name": value.name, "other": other.name, "first": described(value), "second": described(other)}
        sides.summary = say("`{name}` is {first}, and `{other}` is {second}", **slots)
        sides.question = say("Which is as you meant it: `{name}`, {first}, or `{other}`, {second}?", **slots)
        sides.is_limit_fixed = False
    return sides


def recodes(step: Step) -> bool:
    """Whether a step turns values into others, as against making them or passing them on."""
    if any(found.callee_name in _SOURCES for found in (step, *step.children)):
        return False
    if step.callee_name in ("apply", "map") and any(inner.scope is not step.scope for inner in step.children):
        return False  # the function's own steps are on the trail
    return step.callee_name in _RECODING or alters_values(step)
