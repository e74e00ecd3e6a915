"""The layer or operation that refused its operands, and those operands: the subject of the everyday rules."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import say
from dltriage.mismatch.case import Case
from dltriage.origin.naming import name_of
from dltriage.origin.steps import Step, Trail
from dltriage.origin.words import packs, spoken_name
from dltriage.probes import graph, paddle
from dltriage.probes.frameworks import FRAMEWORKS, Layout
from dltriage.probes.graph import Stage
from dltriage.probes.objects import UNKNOWN, class_name, is_a, own_attributes
from dltriage.probes.tensors import is_module, is_tensor, layout_of, parameters_and_buffers, parameters_of

UNNAMED = "input"  # an operand that a library made, and passed by position

Topic = Literal["device", "dtype", "shape", "type", "other"]

_DEVICE = re.compile(
    r"same device|\.cuda\.\w+\).*\(torch\.\w+Tensor|\(torch\.\w+Tensor\).*\.cuda\.|"
    r"on (cpu|cuda)|got \w+ cuda|CPU tensor"
)
_DTYPE = re.compile(
    r"dtype|scalar types?|(Input|result) type|point type|LongTensor|indices must be|not implemented for '|bool tensor|"
    r"the type of data|InferDataType",
    re.IGNORECASE,
)
_SHAPE = re.compile(
    r"(?<!kernel_)size|shape|dim|ax[ie]s|rank|channel|feature|element|length|empty|ind(ex|ices)|broadcast|unpack|\b\d+-?D\b",
    re.IGNORECASE,
)
_SIGNS = {"Add": "+", "Sub": "-", "Mult": "*", "Div": "/", "MatMult": "@", "BitAnd": "&", "BitOr": "|"}


@dataclass(eq=False)
class Operand:
    case: Case
    parameter: str  # empty where the operation is written in the failing line itself
    value: Any
    start: Step | None
    label: str = ""  # its name where the user's code has none for it

    @functools.cached_property
    def layout(self) -> Layout | None:
        """With the device that it had when the user's cell failed."""
        layout, observer = layout_of(self.value), self.case.failure.observer
        if layout and ((observer and observer.is_on_gpu(self.value)) or _was_moved_back(self.case, self.value)):
            return replace(layout, device="cuda")
        return layout

    @property
    def device(self) -> str:
        return self.layout.device if self.layout else ""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape if self.layout else ()

    @property
    def dtype(self) -> str:
        return self.layout.dtype if self.layout else ""

    @functools.cached_property
    def trail(self) -> Trail:
        return self.case.tracer.trace(self.start) if self.start else Trail()

    @functools.cached_property
    def ancestry(self) -> list[Step]:
        """Its trail, and on through the layers that computed it."""
        return [*self.trail, *self.case.tracer.inputs_of(self.trail)]

    @property
    def given(self) -> Step | None:
        """The user's expression for it, or for what the library layers before it were given."""
        return self.trail.given

    @property
    def packed(self) -> Step | None:
        """The expression that puts it into a sample or a dataset."""
        steps = (step for step in self.trail if not step.path and step.parent and step.parent.path)
        return next(
            (step for step in steps if isinstance(step.node, ast.expr) and packs(step.source.parent(step.node))), None
        )

    @functools.cached_property
    def stages(self) -> list[Stage]:
        """The shapes that it went through, nearest first."""
        observer = self.case.failure.observer
        return (observer and observer.stages_before(self.value)) or graph.stages_before(self.value)

    @property
    def name(self) -> str:
        if self.label or (given := self.given) is None:
            return self.label or self.parameter or UNNAMED
        moved = given.receiver if given.callee_name in ("to", "cuda") else None
        is_move = moved is not None and not moved.text.partition(f".{given.callee_name}(")[0].endswith(")")
        return (spoken_name(given.node) if is_move else "") or given.brief


def _was_moved_back(case: Case, tensor: Any) -> bool:
    """After an error, Lightning moves its module to the CPU before we get to see it."""
    for frame in case.failure.frames if cuda_in_use() else ():
        module = frame.locals.get("model") if frame.name == "_run" and "lightning" in frame.package else None
        if any(tensor is item for item in parameters_and_buffers(module)):
            return True
    return False


class CallMismatch:
    def __init__(self, case: Case) -> None:
        self.case, self.tracer, self.site = case, case.tracer, case.site
        self.failure, self.message = case.failure, case.failure.message[:20_000]
        frames = [frame for frame in case.failure.frames if frame.package != "dltriage"]
        outside = max((at for at, frame in enumerate(frames) if frame.package not in FRAMEWORKS), default=-1)
        self.caller = frames[outside] if outside >= 0 else None  # the last frame that is not the framework's
        self._inside = frames[outside + 1 :]
        self._running = [
            frame for frame in self._inside if frame.name == "forward" and is_module(frame.locals.get("self"))
        ]
        self.layer: Any = self._running[-1].locals["self"] if self._running else None

    @functools.cached_property
    def topic(self) -> Topic:
        line = self.failure.error.message
        if isinstance(self.failure.exception, (TypeError, AttributeError)):
            return "type"
        if _DEVICE.search(line):
            return "device"
        if _DTYPE.search(line):
            return "dtype"
        is_vague = self.failure.framework != "torch"  # the others often do not say what they refuse
        return "shape" if is_vague or _SHAPE.search(self.message) else "other"

    @functools.cached_property
    def function(self) -> str:
        """The name of the torch function, method or operator."""
        frames = [
            frame for frame in self._inside if frame.module.startswith(("torch.nn.functional", "paddle.nn.functional"))
        ] or self._plain_functions
        if frames and frames[0].name == "__init__":
            return class_name(frames[0].locals.get("self"))
        if frames or self.caller is None:
            return frames[0].name.lstrip("_") if frames else ""
        node = (self._inside or [self.caller])[-1].node
        sign = _SIGNS.get(class_name(getattr(node, "op", None)), "")
        return syntax.callee_name(node) or sign + "=" * (bool(sign) and isinstance(node, ast.AugAssign))

    @functools.cached_property
    def name(self) -> str:
        """The layer or operation, as the user knows it."""
        return name_of(self.tracer, self.layer) if self.layer is not None else self.function or "[]"

    @property
    def _plain_functions(self) -> list[Frame]:
        """torch's own functions on the stack, without those that only pass arguments on, or raise for a caller."""
        wrappers = inspect.CO_VARARGS
        plain = (frame for frame in self._inside if not frame.code.co_flags & wrappers and frame.code.co_argcount)
        return [frame for frame in plain if frame.module != "torch" or not frame.name.startswith("_check")]

    @functools.cached_property
    def operands(self) -> list[Operand]:
        """The arguments that are or should be tensors. A value that is gone is UNKNOWN."""
        frame = self._running[-1] if self._running else next(iter(self._plain_functions), None)
        return list(self._parameters(frame) if frame else self._written())

    @property
    def tensors(self) -> list[Operand]:
        return [operand for operand in self.operands if operand.layout]

    @property
    def is_complete(self) -> bool:
        return all(operand.value is not UNKNOWN for operand in self.operands)

    def operand(self, parameter: str) -> Operand | None:
        return next((operand for operand in self.tensors if operand.parameter == parameter), None)

    @functools.cached_property
    def weight(self) -> Operand | None:
        first = next(parameters_of([self.layer]), None)
        buffers = own_attributes(self.layer).get("_buffers", {}).values()
        first = next(filter(is_tensor, buffers), None) if first is None else first
        return None if first is None else Operand(self.case, "weight", first, None, f"{self.name}.weight")

    @property
    def layers_before(self) -> list[Any]:
        """The layers of the running `Sequential`s that come between the user's expression and the failing layer."""
        found: list[Any] = []
        for outer, inner in zip(self._running, self._running[1:], strict=False):
            children = list(own_attributes(outer.locals["self"]).get("_modules", {}).values())
            at = next((at for at, child in enumerate(children) if child is inner.locals["self"]), 0)
            found += children[:at] if is_a(outer.locals["self"], "torch.Sequential") else []
        return found

    def frame_of(self, name: str, package: str = "") -> Frame | None:
        frames, package = reversed(self.failure.frames), package or self.failure.framework
        return next((frame for frame in frames if frame.name == name and frame.package == package), None)

    def _parameters(self, frame: Frame) -> Iterator[Operand]:
        scope = self.tracer.scope_of(frame)
        declared = [*scope.function.args.posonlyargs, *scope.function.args.args] if scope and scope.function else []
        for at, node in enumerate(node for node in declared if node.arg != "self" or self.layer is None):
            value, behind = frame.locals.get(node.arg), self.layers_before and say("input of {layer}", layer=self.name)
            parameter = node.arg if frame.package == "torch" else paddle.PARAMETERS.get(node.arg, node.arg)
            assert scope is not None
            if type(value) in (tuple, list) and value and is_tensor(value[0]) and self.topic != "type":
                for part, item in enumerate(value[:4]):
                    found = Operand(self.case, node.arg, item, Step(node, scope, (part,)))
                    found.label = _item_name(found.trail.first, part) or f"{node.arg}[{part}]"
                    yield found
            elif is_tensor(value) or (at < 2 and type(value) not in (int, float, bool, type(None))):
                yield Operand(self.case, parameter, value, Step(node, scope), behind or "")

    def _written(self) -> Iterator[Operand]:
        scope = self.tracer.scope_of(self.caller) if self.caller else None
        if scope is None or self.caller is None or self.caller.node is None:
            return
        seen = self.failure.observer.call if self.failure.observer else None
        for node, value in _written_operands(Step(self.caller.node, scope), seen):
            step = Step(node, scope)
            value = step.value if value is UNKNOWN else value
            is_setting = type(value) in (int, float, bool, slice, type(None), type(...)) or class_name(value) == "Size"
            if not is_setting and not isinstance(node, (ast.Constant, ast.Slice)):
                yield Operand(self.case, "", value, step)


def _item_name(whole: Step | None, at: int) -> str:
    """In the user's words, where they passed the list or tuple."""
    if whole is None or whole.path != (at,) or not isinstance(whole.node, ast.expr):
        return ""
    items = getattr(whole.node, "elts", [])
    is_written_out = at < len(items) and not any(isinstance(item, ast.Starred) for item in items)
    return Step(items[at], whole.scope).brief if is_written_out else f"{whole.brief}[{at}]"


def _written_operands(step: Step, seen: tuple[str, Any, Any] | None) -> Iterator[tuple[ast.expr, Any]]:
    """Each operand in an expression, with its value if a rerun saw the call."""
    name, values, keywords = seen or ("", (), {})
    nodes: list[ast.expr] = []
    match step.node:
        case ast.Call(func=function, args=arguments, keywords=named):
            owner = function.value if isinstance(function, ast.Attribute) else None
            is_method = owner is not None and not is_a(step.scope.evaluate(owner), "builtins.module")
            nodes = [owner, *arguments] if owner and is_method else arguments
            tensors = (item for item in named if item.arg not in (None, "dim", "dtype", "device", "out"))
            named_operands = [(item.value, keywords.get(item.arg, UNKNOWN)) for item in tensors]
            yield from _paired(nodes, values)
            yield from named_operands
            return
        case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
            nodes = [right, left] if name.startswith("__r") else [left, right]
        case ast.AugAssign(target=left, value=right) | ast.Subscript(value=left, slice=right):
            nodes = [left, right]
        case ast.Attribute(value=owner):
            nodes = [owner]
    yield from _paired(nodes, values)


def _paired(nodes: list[ast.expr], values: Any) -> Iterator[tuple[ast.expr, Any]]:
    values = values if len(values) == len(nodes) else [UNKNOWN] * len(nodes)
    for node, value in zip(nodes, values, strict=True):
        if isinstance(node, (ast.List, ast.Tuple)):
            yield from _paired(node.elts, value if type(value) in (list, tuple) else ())
        elif isinstance(node, ast.BinOp) and isinstance(node.right, ast.List) and type(value) is list:
            yield from _paired([node.left, *node.right.elts], [value[0], *value[-len(node.right.elts) :]])
        else:
            yield node, value


def call_mismatch_in(case: Case) -> CallMismatch:
    mismatch = case.memo.get("call")
    if not isinstance(mismatch, CallMismatch):
        mismatch = case.memo["call"] = CallMismatch(case)
    return mismatch
