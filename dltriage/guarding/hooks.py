"""Kernels in torch's dispatcher for the guarded operators, and for no other.

Replacing Python functions would miss `from ... import` and upset TorchScript, and a `Tensor.__getitem__` in Python
makes tensors count as sequences. A dispatch key that every other operator falls through has neither fault.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import _C

from dltriage.guarding.refusals import refusal_of, tensors_of
from dltriage.messages import UserError, say
from dltriage.probes.operators import Refusal, operator_named

# torch reserves this key and does not use it. It lies above autograd, so a composite operator is seen once, whole.
KEY_NAME = "DeferredInit"
# By their names in aten, those that the table of operators knows under another.
_RENAMED = {
    "cross_entropy_loss": "cross_entropy",
    "nll_loss_nd": "nll_loss",
    "nll_loss2d": "nll_loss",
    "embedding_renorm_": "embedding",
    "index": "__getitem__",
    "index_put": "__setitem__",
    "index_put_": "__setitem__",
    "_index_put_impl_": "__setitem__",
}
_PLAIN = "binary_cross_entropy embedding embedding_bag gather index_select multi_margin_loss multinomial nll_loss"
_MORE = "one_hot take"
_ALSO_IN_PLACE = "index_add index_copy index_fill index_reduce scatter scatter_add scatter_reduce"
GUARDED = (
    *_RENAMED,
    *f"{_PLAIN} {_MORE} {_ALSO_IN_PLACE}".split(),
    *(f"{name}_" for name in _ALSO_IN_PLACE.split()),
)


class Hooks:
    def __init__(self) -> None:
        self._libraries: list[Any] = []
        try:
            self._key = _C._dispatch_key_parse(KEY_NAME)
            self._keys = _C.DispatchKeySet(self._key)
            self._register()
        except (AttributeError, RuntimeError, TypeError) as error:
            self._destroy()
            raise UserError(
                say(
                    "The guard cannot be installed in torch {version}: {reason}",
                    version=torch.__version__,
                    reason=str(error).partition("\n")[0],
                )
            ) from None
        _C._dispatch_tls_set_dispatch_key_included(self._key, True)

    def remove(self) -> None:
        _C._dispatch_tls_set_dispatch_key_included(self._key, False)
        self._destroy()

    def _register(self) -> None:
        _let_everything_fall_through()
        self._libraries.append(kernels := _C._dispatch_library("IMPL", "aten", ""))
        for name, operator in _overloads():
            kernel = functools.partial(
                _kernel, self._keys, _RENAMED.get(name, name), operator, _parameters(name, operator)
            )
            kernels.impl(operator.name(), self._key, kernel, False)

    def _destroy(self) -> None:
        while self._libraries:
            self._libraries.pop().reset()


@functools.cache
def _let_everything_fall_through() -> Any:
    """This stays, as work that was started under the guard may still carry the key."""
    library = _C._dispatch_library("IMPL", "_", KEY_NAME)
    library.fallback(_C._dispatch_key_parse(KEY_NAME), torch.library.fallthrough_kernel, False)
    return library


def _overloads() -> Iterator[tuple[str, Any]]:
    known = set(_C._dispatch_get_all_op_names())
    for name in GUARDED:
        packet = getattr(torch.ops.aten, name, None)
        overloads = (getattr(packet, overload) for overload in (packet.overloads() if packet else ()))
        yield from ((name, operator) for operator in overloads if operator.name() in known)


def _parameters(name: str, operator: Any) -> list[str]:
    """The schema's parameters, under the names that the table of operators uses."""
    is_table = name.startswith("embedding")
    names = {"self": "weight" if is_table else "input", "indices": "input" if is_table else "index"}
    return [names.get(argument.name, argument.name) for argument in operator._schema.arguments]


def _kernel(keys: Any, name: str, operator: Any, parameters: list[str], /, *args: Any, **kwargs: Any) -> Any:
    with _C._ExcludeDispatchKeyGuard(keys), _C.DisableTorchFunction():
        refusal = _refusal(name, dict(zip(parameters, args, strict=False)) | kwargs)
        if refusal is not None:
            raise refusal.as_error()  # the card finds `refusal` in this frame
        return operator(*args, **kwargs)


def _refusal(name: str, arguments: dict[str, Any]) -> Refusal | None:
    arguments, checked = _as_subscript(arguments) if "__" in name else arguments, operator_named(name)
    if not any(tensor.is_cuda for tensor in tensors_of(arguments)) or _steps_aside():
        return None  # the CPU checks for itself
    try:
        return refusal_of(checked, arguments, checked.checks(arguments))
    except Exception:  # what cannot be measured, as under vmap, is let through
        return None


def _as_subscript(arguments: dict[str, Any]) -> dict[str, Any]:
    parts = tuple(slice(None) if part is None else part for part in arguments["index"])
    return {**arguments, "index": parts[0] if len(parts) == 1 else parts}


def _steps_aside() -> bool:
    """The backward pass uses indices that were checked in the forward pass, and a trace or a capture cannot wait."""
    if _C._current_graph_task_id() != -1 or torch.compiler.is_compiling() or torch.jit.is_tracing():
        return True
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


# Between two graphs of a compiled function, torch.compile would otherwise try to compile the kernel itself.
with contextlib.suppress(AttributeError):
    _frames = _C._dynamo.eval_frame
    _frames.set_code_exec_strategy(_kernel.__code__, _frames._FrameExecStrategy(*[_frames._FrameAction.SKIP] * 2))
