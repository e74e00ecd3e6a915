"""A tensor stayed on the CPU, and meets one on the GPU.

`tensor.to(device)` returns a copy and leaves the tensor where it is. A tensor that a model keeps as a plain attribute
is not moved with the model, and one that `forward` makes starts on the CPU. Otherwise the batch was simply never moved.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.causes.cause import Cause
from dltriage.causes.devices.layer_on_cpu import registered_in
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin import relatives
from dltriage.origin.gpu import device_text, is_on
from dltriage.origin.makers import is_repeated
from dltriage.origin.paths import first_field
from dltriage.origin.steps import Step
from dltriage.probes.containers import is_dict, parts_of
from dltriage.probes.objects import UNKNOWN, ancestry, attribute, is_a
from dltriage.probes.tensors import is_module, is_tensor, layout_of, submodules
from dltriage.report import Finding, Patch
from dltriage.wording import shapes
from dltriage.wording.phrases import place_in_words

_FACTORIES = frozenset("arange as_tensor empty eye full linspace ones rand randint randn randperm tensor zeros".split())
_ENCODINGS = ("transformers.BatchEncoding", "transformers.BatchFeature")
_HOST_ONLY = frozenset({"FloatTensor", "LongTensor", "Tensor", "from_numpy", "normal"})


class TensorOnCpu(CallRule):
    name = "tensor-on-cpu"
    topic = "device"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        mismatch.case.rerun_device = "cuda"
        tensors = [operand for operand in (*mismatch.tensors, mismatch.weight) if operand]
        tensors = [operand for operand in tensors if operand.shape] or tensors  # a scalar fails only in place
        on_gpu = next((operand for operand in tensors if operand.device == "cuda"), None)
        stray = next((operand for operand in tensors if operand.device == "cpu"), None)
        if on_gpu is None and "cuda" not in mismatch.message:
            return None  # another device, such as `meta`
        table = stray if stray and on_gpu and not _attribute_write(stray) and not _discarded(stray) else None
        if "lengths" in mismatch.message or (
            stray and on_gpu and "indices should be" in mismatch.message and not _attribute_write(stray)
        ):
            stray = on_gpu = mismatch.operand("lengths") or on_gpu
            is_lengths = stray is not None and (len(stray.shape) == 1 or "lengths" not in mismatch.message)
            on_cpu = next((operand for operand in tensors if operand.device == "cpu"), None)
            if table and "lengths" not in mismatch.message:
                mismatch.case.lack("other tensors")  # what is picked from it may be needed on the GPU next
            cause = (on_cpu and _discarded(on_cpu)) or (
                _needed_on_cpu(stray, table if "lengths" not in mismatch.message else None)
                if stray and is_lengths
                else None
            )
        else:
            gone = [operand for operand in mismatch.operands if operand.value is UNKNOWN]
            stray = stray or (gone[0] if len(gone) == 1 and on_gpu else None)
            if stray and registered_in(mismatch, stray):
                return None  # its model was never moved
            cause = (
                (
                    _discarded(stray)
                    or _attribute(stray)
                    or _made_here(stray)
                    or _written_into(stray)
                    or _engine(mismatch)
                    or _left(mismatch, stray)
                )
                if stray
                else None
            )
        if not cause:
            return None
        return self.finding(
            mismatch,
            cause.headline,
            cause.explanation,
            say("Keep all operands on one device: move them with `.to(device)`, or make them with `device=`."),
            origins=cause.origins,
            patches=[cause.patch, _table_moved(table) if table and "indices should be" in mismatch.message else None],
            evidence=[shapes.operands_row(*((operand, []) for operand in dict.fromkeys((stray, on_gpu))))],
            side="value",
            grounds=CONTRACT | MEASURED,
        )


def _needed_on_cpu(operand: Operand, table: Operand | None) -> Cause:
    mend = [builders.appended(operand.given, ".cpu()")] if operand.given else []
    headline = say("`{name}` is on the GPU (cuda), but is needed on the CPU here", name=operand.name)
    if table:
        slots = {"name": operand.name, "table": table.name}
        headline = say("`{name}` is on the GPU (cuda), and `{table}`, which it indexes, on the CPU", **slots)
    return Cause(
        headline,
        say("The lengths of packed sequences, and an index into a CPU tensor, have to be on the CPU. Use `.cpu()`."),
        [operand.given, *([step for step in table.trail if step.write][:1] if table else ())],
        changes.make_patch(say("Copy it to the CPU"), mend),
    )


def _table_moved(table: Operand) -> Patch | None:
    made = [step for step in table.trail.calls(*_FACTORIES, *_HOST_ONLY) if syntax.root_name(step.node) == "torch"]
    mend = [change for step in made[:1] for change in _on_gpu(step)]
    return changes.make_patch(
        say("Make it on the same device"), mend, say("the code that reads it later can take a GPU tensor")
    )


def _discarded_moves(near: Step) -> list[tuple[Step, Step]]:
    """Each statement such as `x.to(device)`, with its `x`."""
    moves = (Step(step.node.value, step.scope) for step in relatives.around(near) if isinstance(step.node, ast.Expr))
    pairs = ((move, owner) for move in moves if (owner := _what_it_moves(move)))
    return [
        (move, owner)
        for move, owner in pairs
        if any(is_on(part, "cpu") for part in (owner.value, *parts_of(owner.value)))
    ]


def _what_it_moves(step: Step) -> Step | None:
    """Also `batch` in `{name: value.to(device) for name, value in batch.items()}`."""
    if isinstance(node := step.node, (ast.DictComp, ast.ListComp)):
        moves = syntax.callee_name(node.value if isinstance(node, ast.DictComp) else node.elt) in ("cuda", "to")
        looped = Step(node.generators[0].iter, step.scope)
        return (looped.receiver if looped.callee_name == "items" else looped) if moves else None
    owner = step.receiver if step.callee_name in ("cuda", "to") else None
    while owner is not None and owner.callee_name:  # `F.normalize(x).to(device)`
        owner = (
            owner.receiver if owner.receiver and is_tensor(owner.receiver.value) else next(iter(owner.arguments), None)
        )
    while owner is not None and isinstance(owner.node, ast.BinOp):  # `((x - mean) / spread).to(device)`
        owner = Step(owner.node.left, owner.scope)
    return owner if owner and isinstance(owner.node, (ast.Attribute, ast.Name, ast.Subscript)) else None


def _discarded(stray: Operand) -> Cause | None:
    for step in stray.trail:
        name = step.text if isinstance(step.node, (ast.Name, ast.Subscript, ast.Attribute)) else step.variable
        moves = _discarded_moves(step) if name else []
        if own := next((move for move, owner in moves if owner.text == name), None):
            mend = [builders.rewritten(move, f"{owner.text} = {move.text}") for move, owner in moves]
            computes = any(isinstance(node, ast.BinOp) for move, _ in moves for node in ast.walk(move.node))
            return Cause(
                say("The result of `{code}` is discarded, so `{name}` stays on the CPU", code=own.brief, name=name),
                say(
                    "Unlike a model's, a tensor's `.to()` is not in place: it returns a copy, which has to be assigned."
                ),
                [own, *(move for move, _ in moves)],
                changes.make_patch(
                    say("Assign the moved tensors"),
                    mend,
                    say("that line's arithmetic is meant for `{name}` too", name=name) if computes else None,
                ),
            )
    return None


def _attribute_write(stray: Operand) -> Step | None:
    tensors = (step for step in stray.trail if not first_field(step.path))
    in_constructor = (step for step in tensors if getattr(step.scope.function, "name", "") == "__init__")
    stored = (step for step in in_constructor if step.write and step.write.name == "self" and step.write.replaces)
    owners = (frame.locals.get("self") for frame in stray.case.failure.user_frames)
    running = {base.__name__ for owner in owners if is_module(owner) for base in ancestry(type(owner))}
    return next(
        (step for step in stored if getattr(step.source.enclosing(step.node, ast.ClassDef), "name", "") in running),
        None,
    )


def _attribute(stray: Operand) -> Cause | None:
    made = _attribute_write(stray)
    if made is None or made.write is None:
        return None
    name, statement = made.write.into[0], made.write.node
    is_single = isinstance(statement, ast.Assign) and statement.value is made.node
    is_trained = "Parameter(" in made.text or "requires_grad" in made.text
    if "Parameter(" in made.text:
        wrapper = builders.library_name(made, "torch.nn.ParameterList")
        title, mend = (
            say("Register the parameters"),
            [builders.rewritten(made, f"{wrapper}({made.text})")] * made.text.startswith("["),
        )
    elif "requires_grad" in made.text:
        title, mend = (
            say("Register the parameters"),
            [builders.rewritten(made, f"{builders.library_name(made, 'torch.nn.Parameter')}({made.text})")],
        )
    else:
        line = f'self.register_buffer("{name}", {made.text}, persistent=False)'
        title, mend = say("Register it as a buffer"), [changes.replace(made.source, statement, line)] * is_single
    return Cause(
        say("`self.{name}` is a plain attribute, so it stayed on the CPU when the model was moved", name=name),
        say(
            "`.to(device)` moves only parameters and buffers. Use `register_buffer`, or `nn.Parameter` if it is "
            "trained."
        ),
        [made, stray.given],
        changes.make_patch(title, mend, say("they are meant to be trained and saved") if is_trained else None),
    )


def _made_here(stray: Operand) -> Cause | None:
    made = [step for step in stray.trail.calls(*_FACTORIES, *_HOST_ONLY) if _is_made_in_passing(step, stray)]
    made = [step for step in made if not any(later in made for later in step.route() if later is not step)]
    is_an_input = bool(made) and not _is_in_a_model(made[0]) and _has_left_its_function(made[0], stray)
    if not made or is_an_input:  # it may meet other tensors on the CPU on its way, and is moved where it is handed over
        return None
    # An LSTM's second state, and its like, are made in the same way.
    counterparts = [
        step for step in relatives.around(made[0]) if step.text == made[0].text and step.node is not made[0].node
    ]
    mend = [
        change for step in {step.node: step for step in (*made, *counterparts)}.values() for change in _on_gpu(step)
    ]
    # A helper's tensor may meet others on the CPU before it gets here, and the helper may have other callers.
    is_used_there = made[0].scope.function is (stray.given or stray.case.site or made[0]).scope.function
    return Cause(
        say("`{code}` makes a new tensor on the CPU, while the others are on the GPU", code=made[0].brief),
        say(
            "It is created in {place} without a `device`, and moving the model does not change that.",
            place=place_in_words(made[0]),
        ),
        [*made, stray.given],
        changes.make_patch(
            say("Make it on the same device"),
            mend,
            None if is_used_there else say("the code that reads it later can take a GPU tensor"),
        ),
    )


def _has_left_its_function(made: Step, stray: Operand) -> bool:
    running = {frame.name for frame in stray.case.failure.user_frames}
    return (
        made.scope.function is not None
        and not made.scope.is_method
        and getattr(made.scope.function, "name", "") not in running
    )


def _is_made_in_passing(step: Step, stray: Operand) -> bool:
    """Made by the code that uses it, as against data that was prepared earlier."""
    if syntax.root_name(step.node) != "torch" or "device" in step.text:
        return False
    is_data = any(later.callee_name.endswith(("DataLoader", "Dataset")) or later.scope.feed for later in step.route())
    is_kept = any(getattr(later.scope.function, "name", "") == "__init__" for later in step.route())
    is_kept |= any(later.write and not is_repeated(later) for later in step.route())
    return is_repeated(step) and not is_data and not is_kept


def _on_gpu(made: Step) -> list[Change]:
    device = device_text(made, Step(ast.Pass(), made.scope))
    if made.callee_name in _FACTORIES and isinstance(made.node, ast.Call):
        return builders.with_keywords(made, device=device)
    return [builders.appended(made, f".to({device})")]


def _written_into(stray: Operand) -> Cause | None:
    """A tensor that is changed in place has to be on the GPU from the start: a moved one would be a copy."""
    if stray.given is None or not builders.is_changed_in_place(stray.given):
        return None
    made = [step for step in stray.trail.calls(*_FACTORIES) if syntax.root_name(step.node) == "torch"][:1]
    return Cause(
        say("`{name}` is on the CPU, and is changed in place with values from the GPU (cuda)", name=stray.name),
        say(
            "Put it on the GPU where it is made. A `.to(device)` in this line would change a copy, and lose the result."
        ),
        [*made, *stray.trail.ends[:1], stray.given],
        changes.make_patch(
            say("Make it on the same device"),
            [change for step in made for change in _on_gpu(step)],
            say("the code that reads it later can take a GPU tensor"),
        ),
    )


def _engine(mismatch: CallMismatch) -> Cause | None:
    """ignite moves the batch only where it is told the device."""
    made = relatives.calls_named(mismatch.tracer, "create_supervised_trainer", "create_supervised_evaluator")
    lacking = [step for step in made if "device" not in step.text]
    steps = [frame for frame in mismatch.failure.frames if frame.module == "ignite.engine" and "device" in frame.locals]
    if not lacking or not steps or steps[-1].locals["device"] is not None:
        return None
    return Cause(
        say("`{function}` was given no `device`, so the batches stay on the CPU", function=lacking[0].callee_name),
        say(
            "The model is on the GPU (cuda), and an ignite engine moves its batches only to the device that it is told."
        ),
        lacking,
        changes.make_patch(
            say("Tell the engine the device"),
            [change for step in lacking for change in builders.with_keywords(step, device=device_text(step))],
        ),
    )


def _left(mismatch: CallMismatch, stray: Operand) -> Cause | None:
    """The data is moved where the user's loop hands it to the model or the loss."""
    outside = [step for step in stray.trail if isinstance(step.node, ast.expr) and not _is_in_a_model(step)]
    handed = [step for step in outside if _is_handed_to_a_running_function(step, stray)]
    given = next(filter(_moved_neighbour, outside), None) or next(iter(handed[-1:] or outside), stray.given)
    given = given or _passed_to_a_library(mismatch)
    if given is None:
        return None
    others = [] if _moved_neighbour(given) else _other_strays(given)
    strays = {step.node: step for step in (given, *others)}.values()
    mend = [change for step in strays if (change := _moved(step))]
    if not mend or mismatch.layer is not None or given.scope.function:
        mismatch.case.lack("other tensors")  # the labels may be next
    weights = [step for step in stray.trail if step.variable in ("weight", "pos_weight")]
    return Cause(
        say(
            "`{name}` is still on the CPU, while `{other}` works on the GPU (cuda)",
            name=given.brief,
            other=mismatch.name,
        ),
        say("Nothing moves this input to the device. Call `.to(device)` on it, as on the rest of the batch."),
        [*weights, given, *[step for step in given.upstream() if step.write][:2]],
        changes.make_patch(say("Move the inputs to the GPU"), mend),
    )


def _passed_to_a_library(mismatch: CallMismatch) -> Step | None:
    """`inputs` in `model.generate(**inputs)`, where no trail leads back through the library."""
    if (site := mismatch.case.site) is None or not isinstance(site.node, ast.Call):
        return None
    for step in (*site.arguments, *(Step(keyword.value, site.scope) for keyword in site.node.keywords)):
        fields = attribute(step.value, "data") if is_a(step.value, *_ENCODINGS) else step.value
        if any(is_on(part, "cpu") for part in (step.value, *parts_of(fields))):
            return mismatch.tracer.trace(step).first
    return None


def _moved_neighbour(step: Step) -> ast.Call | None:
    """`x.to(device)`, where this is the `y` of `x.to(device), y`."""
    holder = step.source.parent(step.node)
    beside = holder.args if isinstance(holder, ast.Call) else getattr(holder, "elts", [])
    is_one_of_them = not step.path and step.node in beside
    calls = (node for node in beside if isinstance(node, ast.Call) and is_one_of_them)
    moves = (call for call in calls if syntax.callee_name(call) == "to" and call.args)
    return next(
        (node for node in moves if node is not step.node and "device" in ast.unparse(node.args[0]).lower()), None
    )


def _is_handed_to_a_running_function(step: Step, stray: Operand) -> bool:
    """Moved there, it is on the GPU for every use in that function."""
    parameter, layout = step.parent, layout_of(step.value)
    is_argument = (
        parameter and isinstance(parameter.node, ast.arg) and parameter.source.is_users and parameter.scope.frame
    )
    return bool(is_argument and layout and layout.device == "cpu" and layout.shape[:1] == stray.shape[:1])


def _is_in_a_model(step: Step) -> bool:
    return getattr(step.scope.function, "name", "") == "forward"


def _other_strays(given: Step) -> list[Step]:
    """The CPU tensors that the same code passes to models and losses."""
    calls = [
        step
        for step in relatives.around(given)
        if is_module(step.callee) or step.callee_name.endswith(("_loss", "entropy"))
    ]
    scope = given.source.enclosing(given.node, ast.For) if given.scope.function is None else None
    found = []
    for call in calls:
        assert isinstance(call.node, ast.Call)
        if ".cpu()" not in call.text and (scope is None or scope in call.source.ancestors(call.node)):
            found += [
                Step(node, call.scope) for node in (*call.node.args, *(item.value for item in call.node.keywords))
            ]
    unmoved = (step for step in found if step.callee_name not in ("cuda", "to"))
    return [step for step in unmoved if is_on(step.value, "cpu") and not _may_be_lengths(step)]


def _may_be_lengths(given: Step) -> bool:
    """`pack_padded_sequence` needs them on the CPU."""
    layout, call = layout_of(given.value), given.source.enclosing(given.node, ast.Call)
    if not layout or not call or len(layout.shape) != 1 or "int" not in layout.dtype or given.node in call.args[:1]:
        return False
    model = Step(call, given.scope).callee
    return is_module(model) and any(is_a(layer, "torch.RNNBase") for _, layer in submodules(model))


def _moved(step: Step) -> Change | None:
    device = step.source.segment(moved.args[0]) if (moved := _moved_neighbour(step)) else device_text(step)
    if isinstance(step.node, ast.DictComp):
        return builders.appended(Step(step.node.value, step.scope), f".to({device})")
    is_a_dict = is_dict(step.value) and isinstance(step.node, ast.Name)
    if (not step.path and not is_a_dict) or is_tensor(step.value) or is_a(step.value, *_ENCODINGS):
        return builders.appended(step, f".to({device})")
    if is_a_dict or (isinstance(step.path[0], str) and isinstance(step.node, ast.Name)):
        return builders.rewritten(step, f"{{name: value.to({device}) for name, value in {step.text}.items()}}")
    return builders.appended(step, f".to({device})") if step.callee_name else None
