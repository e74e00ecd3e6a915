"""Whether a deep-learning library refused some data, and the check of its own that did."""

from __future__ import annotations

import ast
import itertools
import re
from dataclasses import dataclass
from typing import Any

from dltriage.capture.failure import Failure
from dltriage.history import syntax
from dltriage.history.frames import Frame
from dltriage.history.source import span_of
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.origin.steps import Step
from dltriage.probes.containers import parts_of
from dltriage.probes.frameworks import FRAMEWORKS
from dltriage.probes.objects import UNKNOWN, ancestry, class_name, is_a, own_attributes, package_of
from dltriage.probes.tensors import is_module, is_tensor

_LIBRARIES = FRAMEWORKS + tuple(
    "accelerate datasets diffusers fastai ignite lightning peft pytorch_lightning sentence_transformers timm "
    "torch_geometric torchaudio torchmetrics torchvision transformers trl".split()
)
_DATA_LIBRARIES = ("PIL", "cv2", "numpy", "pandas", "scipy", "sklearn")
MOST_PARTS, MOST_STEPS = 8, 40
_ARRAYS = ("numpy.ndarray", "pandas.DataFrame", "pandas.Series")


@dataclass
class OwnCheck:
    """The `if` or `assert` at which a library raised."""

    owner: str
    condition: Step
    is_assert: bool
    steps: list[Step]  # the names in it


def is_refusal(mismatch: CallMismatch) -> bool:
    """As against the user's own check, a trouble of the machine, or plain Python that failed far from any model."""
    failure, site = mismatch.failure, mismatch.site
    if site is None or failure.is_device_assert or not _may_be_of_an_operand(failure):
        return False
    below = list(itertools.takewhile(lambda frame: not frame.is_users, reversed(failure.frames)))
    if any(frame.package in _LIBRARIES or frame.module.startswith("sklearn.metrics") for frame in below):
        return _has_a_framework(mismatch) or any(frame.package in _LIBRARIES for frame in below)
    if not below and isinstance(site.source.statement_of(site.node), (ast.Assert, ast.Raise)):
        if failure.error.type == "AssertionError" or isinstance(site.node, ast.Raise):
            return False
    if any(frame.package in _LIBRARIES and not frame.is_users for frame in failure.frames):
        return True  # a library called the user's code
    if (misused := misused_object(mismatch)) and _is_of_a_model(value_of(mismatch, misused)):
        return True
    if mismatch.tensors or (speaks_of_tensors(mismatch) and not mismatch.is_complete):
        return True
    return bool(arrays_given(mismatch)) or _calls_the_framework(mismatch) or _is_beside_a_model(mismatch, below)


def _is_beside_a_model(mismatch: CallMismatch, below: list[Frame]) -> bool:
    """Whether it failed on what a tensor gave, or on data that its cell is about to make a tensor of."""
    site, frames = mismatch.site, mismatch.failure.user_frames
    assert site is not None
    parts = (Step(node, site.scope) for node in ast.walk(site.node) if isinstance(node, (ast.Attribute, ast.Name)))
    given = [step for step in itertools.islice(parts, MOST_PARTS) if not is_a(step.value, "builtins.module")]
    trails = (itertools.islice(mismatch.tracer.trace(step), MOST_STEPS) for step in given)
    if any(
        _is_of_a_model(step.value, type(step.value) not in (dict, list)) or is_module(step.callee)
        for trail in trails
        for step in trail
    ):
        return True
    is_misused = mismatch.failure.error.type == "AttributeError" and frames[-1].name != "<module>"
    if is_misused and any(map(is_tensor, list(frames[-1].locals.values()))):
        return True
    is_on_data = any(frame.package in _DATA_LIBRARIES for frame in below) or _is_reading_items(mismatch)
    if not (is_on_data or any(is_a(step.value, *_ARRAYS) for step in given)) or not frames[0].source:
        return False
    cell, line = frames[0].source.tree.body, frames[0].span[0] if frames[0].span else 0
    names = {name for statement in cell if span_of(statement)[2] >= line for name in syntax.names_in(statement)}
    return any(_is_of_a_framework(mismatch.failure.namespace.get(name)) for name in names)


def _is_reading_items(mismatch: CallMismatch) -> bool:
    """One of many could not be decoded, parsed or looked up."""
    frames = mismatch.failure.user_frames
    loops = (
        frame.source.enclosing(frame.node, syntax.LOOPS + syntax.COMPREHENSIONS)
        for frame in frames
        if frame.source and frame.node
    )
    return isinstance(mismatch.failure.exception, (KeyError, ValueError)) and any(loops)


def _is_of_a_framework(value: Any) -> bool:
    home = own_attributes(value).get("__name__" if is_a(value, "builtins.module") else "__module__")
    return is_module(value) or (type(home) is str and home.partition(".")[0] in FRAMEWORKS)


def _may_be_of_an_operand(failure: Failure) -> bool:
    kind = type(failure.exception)
    is_a_bad_picture = failure.frames[-1].package == "PIL" and getattr(failure.exception, "errno", 0) is None
    is_of_the_machine = issubclass(kind, (ImportError, MemoryError, OSError)) and not is_a_bad_picture
    is_of_the_machine |= "out of memory" in failure.error.message
    return (
        issubclass(kind, Exception)
        and not is_of_the_machine
        and not issubclass(kind, (NameError, RecursionError, SyntaxError))
    )


def _has_a_framework(mismatch: CallMismatch) -> bool:
    """A rerun has only what the failing line needs."""
    return mismatch.failure.observer is not None or any(map(is_module, list(mismatch.failure.namespace.values())))


def _is_of_a_model(value: Any, depth: int = 2) -> bool:
    if is_tensor(value) or is_module(value) or package_of(type(value)) in _LIBRARIES:
        return True
    return bool(depth) and any(_is_of_a_model(part, depth - 1) for part in parts_of(value, 8))


def misused_object(mismatch: CallMismatch) -> Step | None:
    """The expression whose value lacks an attribute or a key, or cannot be called, indexed or unpacked like that."""
    frame, kind = mismatch.failure.frames[-1], mismatch.failure.error.type
    while frame.caller and frame.name in ("__getattr__", "__getitem__") and not frame.is_users:
        frame = frame.caller
    scope, node, message = mismatch.tracer.scope_of(frame), frame.node, mismatch.failure.error.message
    if scope is None or node is None:
        return None
    found: ast.AST | None = None
    if kind == "AttributeError":
        found = next(
            (part.value for part in ast.walk(node) if isinstance(part, ast.Attribute) and f"'{part.attr}'" in message),
            None,
        )
    elif isinstance(node, ast.Subscript) and not is_tensor(scope.evaluate(node.value)):
        found = node.value if kind in ("IndexError", "KeyError", "TypeError") else None
    elif "not callable" in message:
        found = getattr(node, "func", None)
    elif "unpack" in message or "not iterable" in message:
        holder = scope.source.parent(node) if isinstance(node, (ast.Tuple, ast.List)) else node
        found = getattr(holder, "value", None) or getattr(holder, "iter", None)
    return Step(found, scope) if found else None


def value_of(mismatch: CallMismatch, misused: Step) -> Any:
    """An AttributeError keeps its object, even a temporary one."""
    exception = mismatch.failure.exception
    kept = getattr(exception, "obj", None) if type(exception) is AttributeError else None
    return misused.value if kept is None else kept


def _calls_the_framework(mismatch: CallMismatch) -> bool:
    """Whether the user's line called one of its native functions, which leave no frame."""
    site = mismatch.site
    if site is None or not mismatch.failure.frames[-1].is_users:
        return False
    if site.callee is not UNKNOWN and is_a(site.callee, "builtins.type"):
        return any(package_of(base) in _LIBRARIES for base in ancestry(site.callee))
    if not isinstance(function := getattr(site.node, "func", None), ast.Attribute):
        return False
    owner = site.scope.evaluate(function.value)
    if owner is UNKNOWN:
        return function.attr in mismatch.message and bool(re.search(r"Tensor|torch\.", mismatch.message))
    return _is_of_a_model(owner, 0) or str(own_attributes(owner).get("__name__")).partition(".")[0] in FRAMEWORKS


def speaks_of_tensors(mismatch: CallMismatch) -> bool:
    error = mismatch.failure.error
    is_torchs = error.type in ("RuntimeError", "NotImplementedError")
    return re.search("'Tensor'|type Tensor", error.message) is not None or (
        is_torchs and any(word in error.message.lower() for word in ("tensor", "shape", "dim", "dtype"))
    )


def arrays_given(mismatch: CallMismatch) -> list[Operand]:
    """Data that is no tensor yet, where the user's line hands it to a function of the framework."""
    site = mismatch.site
    function = getattr(site.node, "func", None) if site else None
    if site is None or not isinstance(function, ast.Attribute):
        return []
    if str(own_attributes(site.scope.evaluate(function.value)).get("__name__")).partition(".")[0] not in FRAMEWORKS:
        return []
    return [
        operand
        for operand in mismatch.operands[:1]
        if is_a(operand.value, *_ARRAYS)
        or (operand.value is UNKNOWN and "np" in mismatch.message.replace("numpy", "np"))
    ]


def own_check(mismatch: CallMismatch) -> OwnCheck | None:
    frame = mismatch.failure.frames[-1]
    scope = mismatch.tracer.scope_of(frame) if frame.package in _LIBRARIES and not frame.is_users else None
    if scope is None or frame.node is None:
        return None
    statement = scope.source.statement_of(frame.node)
    guard = scope.source.parent(statement) if isinstance(statement, ast.Raise) else statement
    if not (isinstance(guard, ast.Assert) or (isinstance(guard, ast.If) and statement in guard.body)):
        return None
    steps: dict[str, Step] = {}
    for node in ast.walk(guard.test):
        is_whole = not isinstance(scope.source.parent(node), ast.Attribute)
        if isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and is_whole):
            steps.setdefault(scope.source.segment(node), Step(node, scope))
    holder = frame.locals.get("self")
    owner = frame.name if holder is None or package_of(type(holder)) == "builtins" else class_name(holder)
    return OwnCheck(owner, Step(guard.test, scope), isinstance(guard, ast.Assert), list(steps.values()))
