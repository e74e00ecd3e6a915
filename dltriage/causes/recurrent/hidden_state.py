"""The initial state of a recurrent layer has the wrong shape.

It has to be (layers × directions, batch, hidden size), also with `batch_first=True`. The usual faults are a batch size
written into it, which the short last batch does not have; a forgotten factor of 2 for a bidirectional layer; and a
layer without `batch_first`, which takes the sequence length for the batch.
"""

import ast
import re

from dltriage.capture.logs.logged import Logged
from dltriage.capture.logs.names import layer_of
from dltriage.causes.call_rule import CallRule
from dltriage.causes.cause import Cause
from dltriage.causes.reading import SHAPE, Reading, reads, sizes_in
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.mismatch.limit import constructor_of
from dltriage.origin.steps import Step, Trail
from dltriage.origin.writes import writes_in
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import layout_of
from dltriage.report import Finding
from dltriage.wording import shapes

_SIZES = re.compile(r"Expected hidden(?:\[\d\])? size [(\[](\d+), (\d+), (\d+)[)\]], got [(\[](\d+), (\d+), (\d+)")


class HiddenState(CallRule):
    name = "rnn-hidden-state"
    wording = _SIZES.pattern

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        match, given, state = _SIZES.search(mismatch.message), mismatch.operand("input"), mismatch.operand("hx")
        if match is None or state is None:
            return None
        wanted, have = (tuple(map(int, match.groups()[part])) for part in (slice(3), slice(3, 6)))
        whole = mismatch.tracer.trace(Step(state.start.node, state.start.scope)) if state.start else Trail()
        made = [step for step in whole.calls("zeros", "new_zeros", "randn", "new", "rand") if len(_sizes(step)) == 3]
        axes = [at for at in range(3) if wanted[at] != have[at]]
        is_first = attribute(mismatch.layer, "batch_first")
        if axes == [1] and not is_first and given and given.shape[0] == have[1] and _is_batch_major(mismatch, given):
            cause = _batch_first(mismatch, wanted[1], have[1])
        elif axes == [1]:
            cause = _batch(mismatch, whole, made, wanted[1], have[1])
        else:
            cause = _layout(mismatch, made, wanted, have, axes)
        return self.finding(
            mismatch,
            cause.headline,
            cause.explanation,
            say(
                "The state has to be (layers × directions, batch, hidden size), here {shape}.",
                shape=shapes.shape_in_words(wanted),
            ),
            origins=cause.origins,
            patches=[cause.patch],
            evidence=[shapes.operands_row((given, [0 if is_first else 1] * (1 in axes)), (state, axes))],
            side="value",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED.when(cause.patch),
        )


def _sizes(made: Step) -> list[Step]:
    given = made.arguments
    if len(given) == 1 and isinstance(given[0].node, ast.Name):  # the shape has a variable of its own
        writes = writes_in(made.scope.function or made.source.tree, given[0].text)
        given = [Step(write.value, made.scope) for write in writes[-1:]]
    return (
        [Step(node, made.scope) for node in given[0].node.elts]
        if given and isinstance(given[0].node, (ast.Tuple, ast.List))
        else given
    )


def _is_batch_major(mismatch: CallMismatch, given: Operand) -> bool:
    """Data comes with its batch first, unless the code has swapped the axes."""
    steps = (*given.trail, *mismatch.tracer.inputs_of(given.trail, 2))
    return not any(step.callee_name in ("transpose", "permute", "t", "pad_sequence") for step in steps)


def _batch_first(mismatch: CallMismatch, length: int, batch: int) -> Cause:
    made = constructor_of(mismatch.case, mismatch.layer)
    mend = builders.with_keywords(made, batch_first="True")
    return Cause(
        say("`{layer}` lacks `batch_first=True`, so it takes the sequence length for the batch", layer=mismatch.name),
        say(
            "It reads the {length} time steps as the batch, while the state was made for {batch} samples.",
            length=length,
            batch=batch,
        ),
        [made],
        changes.make_patch(say("Set `batch_first=True`"), mend, say("the input is (batch, time, features)")),
    )


def _batch(mismatch: CallMismatch, state: Trail, made: list[Step], batch: int, written: int) -> Cause:
    size, given = _batch_size_text(mismatch), state.first
    carried = any(step.callee is mismatch.layer for step in state)
    mend: list[Change] = []
    if size and not carried:
        here = mismatch.site.scope.function if mismatch.site else None
        places = [_in_function(mismatch, _sizes(step)[1], here) for step in made]
        mend = [builders.rewritten(place, size) for place in places if place] if all(places) else []
    if size and given and not given.path and not mend and batch < written:
        rows = f"[:, :{size}].contiguous()"
        is_pair = is_a(mismatch.layer, "torch.LSTM")
        text = changes.operand(given.source, given.node)
        mend = [builders.rewritten(given, f"tuple(part{rows} for part in {given.text})" if is_pair else text + rows)]
    why = (
        say("The state is carried over from the batch before, and the last batch of a dataset is usually smaller.")
        if carried
        else say("Its batch size is fixed, and the last batch of a dataset is usually smaller.")
    )
    return Cause(
        say(
            "The hidden state is made for a batch of {written}, but this batch has {batch}",
            written=written,
            batch=batch,
        ),
        why if batch < written else "",
        [*made[:1], given, *made[1:]],
        changes.make_patch(
            say("Size the state by the batch at hand"), mend, say("each row of the state stays with its sample")
        ),
    )


def _in_function(mismatch: CallMismatch, size: Step, function: ast.AST | None) -> Step | None:
    """Where a size is written, or passed on, in the function that calls the layer."""
    steps = mismatch.tracer.trace(size)
    return next((step for step in steps if step.scope.function is function and isinstance(step.node, ast.expr)), None)


def _batch_size_text(mismatch: CallMismatch) -> str | None:
    """An expression for the batch size, in the function that calls the layer."""
    given = mismatch.operand("input")
    if given is None or mismatch.site is None:
        return None
    batch = given.shape[0 if attribute(mismatch.layer, "batch_first") else 1]
    frame = mismatch.site.scope
    parameters = syntax.positional_parameters(frame.function) if frame.function else []
    written = sorted(syntax.names_in(given.given.node)) if given.given else []
    for name in (*parameters, *written):
        layout = layout_of(frame.variables.get(name))
        if layout and batch in layout.shape[:2]:
            return f"{name}.size({layout.shape.index(batch)})"
    return None


def _layout(
    mismatch: CallMismatch, made: list[Step], wanted: tuple[int, ...], have: tuple[int, ...], axes: list[int]
) -> Cause:
    slots = {
        "layer": mismatch.name,
        "wanted": wanted[axes[0]],
        "have": have[axes[0]],
        "layers": attribute(mismatch.layer, "num_layers"),
    }
    mend = [builders.rewritten(_sizes(step)[at], str(wanted[at])) for step in made for at in axes if at != 1]
    why = say("`{layer}` needs {wanted} on that axis, and the state has {have}.", **slots)
    if axes == [0] and attribute(mismatch.layer, "bidirectional") and wanted[0] == 2 * have[0]:
        why = say(
            "`{layer}` is bidirectional, so each of its {layers} layers needs a state for both directions: {wanted}, "
            "not {have}.",
            **slots,
        )
        firsts = [_sizes(step)[0] for step in made]
        mend = [
            builders.rewritten(size, "2" if size.number == 1 else f"2 * {changes.operand(size.source, size.node)}")
            for size in firsts
        ]
    elif axes == [0]:
        why = say("`{layer}` has `num_layers` = {layers} and needs {wanted} states, not {have}.", **slots)
    elif axes == [0, 1] and have[:2] == wanted[1::-1]:
        why = say(
            "The state has its batch first. `batch_first` applies to the input and the output, never to the state."
        )
        pairs = [_sizes(step)[:2] for step in made]
        mend = [builders.rewritten(pair[at], pair[1 - at].text) for pair in pairs for at in (0, 1)]
    headline = say(
        "The hidden state is {have}, but `{layer}` needs {wanted}",
        have=shapes.shape_in_words(have),
        wanted=shapes.shape_in_words(wanted),
        layer=mismatch.name,
    )
    patch = changes.make_patch(say("Give the state the layer's shape"), mend, say("the layer is built as intended"))
    return Cause(
        headline,
        why,
        [*(_sizes(step)[axes[0]] for step in made), constructor_of(mismatch.case, mismatch.layer)],
        patch,
    )


@reads(rf"Expected hidden(?:\[\d\])? size {SHAPE}, got {SHAPE}")
def from_text(log: Logged, found: re.Match[str]) -> Reading:
    want, have = sizes_in(found[1]), sizes_in(found[2])
    why = say("The first axis has to be the number of layers times the directions, and the last the hidden size.")
    if want[1:2] != have[1:2]:
        why = say("Its batch size differs from the input's: the last batch is short, or `batch_first` is wrong.")
    headline = say("The hidden state is {have}, and the recurrent layer needs {want}", have=have, want=want)
    return Reading(
        "rnn-hidden-state",
        headline,
        why,
        say("Size the state from the input of each step."),
        f"$x.shape, {layer_of(log, 'rnn')}.batch_first",
    )
