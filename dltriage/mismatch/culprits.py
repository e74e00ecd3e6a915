"""Of all that the user's failing expression was given, what the error is about."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from dltriage.history.frames import Frame
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.mismatch.refusal import arrays_given, misused_object, own_check, value_of
from dltriage.origin.steps import Step
from dltriage.probes.containers import named_entries, parts_of
from dltriage.probes.objects import UNKNOWN, attribute, class_name, is_a
from dltriage.probes.tensors import is_module, is_tensor

MOST_CULPRITS = 2
_NOT_DATA = ("builtins.module", "builtins.type", "builtins.builtin_function_or_method", "builtins.function")


def culprits_in(mismatch: CallMismatch) -> list[Operand]:
    found = mismatch.case.memo.get("culprits")
    if not isinstance(found, list):
        given = arguments_of(mismatch)
        sources = (_misused, _named_by_position, _checked, _tensors, _of_the_named_type)
        first = next(filter(None, (list(source(mismatch, given)) for source in sources)), [])
        found = mismatch.case.memo["culprits"] = list({item.name: item for item in first}.values())[:MOST_CULPRITS]
    return found


def arguments_of(mismatch: CallMismatch) -> list[Operand]:
    """Those of the user's failing call, with the values that the callee's frame or a rerun still holds."""
    site = mismatch.site
    if site is None or not isinstance(site.node, ast.Call):
        return []
    positional, keywords = _received(mismatch, len(site.node.args))
    is_starred = any(isinstance(node, ast.Starred) for node in site.node.args)
    written = [
        *(("", node, UNKNOWN if is_starred else value) for node, value in zip(site.node.args, positional, strict=True)),
        *((item.arg, item.value, keywords.get(item.arg, UNKNOWN)) for item in site.node.keywords if item.arg),
    ]
    steps = ((name, Step(node, site.scope), value) for name, node, value in written)
    return [
        Operand(mismatch.case, name, _as_passed(step, value), step, step.brief)
        for name, step, value in steps
        if not isinstance(step.node, ast.Starred)
    ]


def _as_passed(step: Step, received: Any) -> Any:
    """The callee may have put another value under the parameter's name, and a temporary one is known only there."""
    is_kept = isinstance(step.node, (ast.Attribute, ast.Name)) and step.value is not UNKNOWN
    return step.value if is_kept or received is UNKNOWN else received


def users_tensors(mismatch: CallMismatch) -> list[Operand]:
    """As they were passed, where the user's own line called the layer that failed."""
    given = [operand for operand in arguments_of(mismatch) if operand.layout]
    found = [operand for operand in mismatch.tensors if operand.trail.first]
    is_rebound = len(given) == len(found) and any(a.shape != b.shape for a, b in zip(given, found, strict=True))
    is_direct = mismatch.site and mismatch.layer is not None and not mismatch.layers_before
    return given if is_direct and is_rebound and len(_layers_running(mismatch)) == 1 else found or given


def _layers_running(mismatch: CallMismatch) -> list[Frame]:
    return [frame for frame in _below_the_user(mismatch) if frame.name == "forward"]


def _received(mismatch: CallMismatch, count: int) -> tuple[list[Any], dict[str, Any]]:
    after, observer = _below_the_user(mismatch), mismatch.failure.observer
    positional, keywords = (list(observer.call[1]), observer.call[2]) if observer and observer.call else ([], {})
    if after and after[0].package != "dltriage":
        positional, keywords = _arguments_in(after[0])
        scope = mismatch.tracer.scope_of(after[0])
        is_wrapper = not after[0].code.co_argcount and len(positional) == count + 1  # its `*args` hold `self` too
        del positional[: bool(is_wrapper or (scope and scope.tensor_called_on and "self" not in after[0].locals))]
    elif len(positional) == count + 1:  # a method's tensor
        del positional[0]
    return [*positional, *[UNKNOWN] * count][:count], keywords


def _arguments_in(frame: Frame) -> tuple[list[Any], dict[str, Any]]:
    declared, values = inspect.getargs(frame.code), frame.locals
    named = {name: values.get(name, UNKNOWN) for name in declared.args if name not in ("cls", "self")}
    positional = list(named.values())[: frame.code.co_argcount - (len(declared.args) - len(named))]
    more = parts_of(values.get(declared.varargs or ""))
    return [*positional, *more], named | named_entries(values.get(declared.varkw or ""))


def _misused(mismatch: CallMismatch, given: list[Operand]) -> Iterator[Operand]:
    if step := misused_object(mismatch):
        yield from _in_the_users_code(mismatch, given, step, value_of(mismatch, step))


def _named_by_position(mismatch: CallMismatch, given: list[Operand]) -> Iterator[Operand]:
    """As torch's native functions word it."""
    if found := re.search(r"argument '(\w+)'(?: \(position (\d+)\))?", mismatch.failure.error.message):
        yield from (operand for operand in given if operand.parameter == found[1])
        if found[2] and all(frame.package == "dltriage" for frame in _below_the_user(mismatch)):
            yield from [operand for operand in given if not operand.parameter][int(found[2]) - 1 :][:1]


def _below_the_user(mismatch: CallMismatch) -> list[Frame]:
    frames = mismatch.failure.frames
    return frames[frames.index(mismatch.failure.user_frames[-1]) + 1 :]


def _checked(mismatch: CallMismatch, given: list[Operand]) -> Iterator[Operand]:
    check = own_check(mismatch)
    for step in check.steps if check else ():
        if step.value is not UNKNOWN and step.text != "self" and not is_a(step.value, *_NOT_DATA):
            yield from _in_the_users_code(mismatch, given, step, step.value)


def _in_the_users_code(mismatch: CallMismatch, given: list[Operand], step: Step, value: Any) -> Iterator[Operand]:
    """The argument that is, or holds, the very object. Else the expression to which the library's own leads back."""
    if step.source.is_users:
        yield Operand(mismatch.case, "", value, step, step.brief)
        return
    is_shared = value is None or type(value) in (bool, int)  # one object stands for every such value
    held = [value, *(parts_of(value, 8) if type(value) is tuple else ())]
    same = [operand for operand in given if any(operand.value is part for part in held if is_tensor(part))]
    same = same or [operand for operand in given if operand.value is value]
    traced = Operand(mismatch.case, "", value, step)
    if same and (len(same) == 1 or not is_shared):
        yield from same
    elif (written := traced.given) is not None and (is_tensor(value) or written.value is value):
        yield Operand(mismatch.case, "", value, written, written.brief)


def _tensors(mismatch: CallMismatch, given: list[Operand]) -> Iterator[Operand]:
    """Only where the error is about them, and none is gone: one alone would get all the blame."""
    if mismatch.topic in ("device", "dtype", "shape") and mismatch.is_complete:
        yield from users_tensors(mismatch)
    yield from arrays_given(mismatch)


def _of_the_named_type(mismatch: CallMismatch, given: list[Operand]) -> Iterator[Operand]:
    """Those whose class the error names, unless they are tensors as they should be."""
    words = set(re.findall(r"\w+", mismatch.failure.error.message.partition("but expected")[0]))
    named = [operand for operand in (*given, *mismatch.operands) if class_name(operand.value) in words]
    odd = [operand for operand in named if type(operand.value) not in (bool, int) and not is_tensor(operand.value)]
    yield from (operand for operand in odd or named if operand.start and operand.trail.first)


def signature_in(mismatch: CallMismatch) -> str:
    """What the callee accepts, where the call did not fit that."""
    site, message = mismatch.site, mismatch.message
    if overloads := re.findall(r"(?m)^ \* (\(.*\))$", message):
        return " | ".join(overloads[:3])
    if site is None or not re.search(r"\(\) (missing \d|takes |got (an unexpected|multiple))", message):
        return ""
    callee = attribute(site.callee, "forward") if is_module(site.callee) else site.callee
    function = attribute(callee, "__init__") if is_a(callee, "builtins.type") else callee
    if is_a(function, "builtins.function", "builtins.method") and f"{function.__name__}()" in message:
        with contextlib.suppress(TypeError, ValueError):
            found = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
            plain = (item.replace(annotation=item.empty, default=item.empty) for item in found)
            names = (
                f"{bare}{'=…' * (item.default is not item.empty)}" for bare, item in zip(plain, found, strict=True)
            )
            return f"({', '.join(names)})"
    return ""
