"""Kernels in torch's dispatcher for the guarded operators, and for no other.

Replacing Python functions would miss `from ... import` and upset TorchScript, and a `Tensor.__getitem__` in Python
makes tensors count as sequences. A dispatch key that every other operator falls through has neither fault.

Only a thread itself can switch such a key on. So the same kernels also lie lower down, at keys that every thread has.
There they meet the calls of older threads, and the plain tensors inside `vmap` and subclasses.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import _C

from dltriage.guarding.ranges import NoticedData
from dltriage.guarding.refusals import refusal_of, tensors_of
from dltriage.messages import UserError, say
from dltriage.probes.operators import Refusal, operator_named
from dltriage.probes.pytorch import guarded

# torch reserves this key and does not use it. It lies above autograd, so a composite operator is seen once, whole.
KEY_NAME = "DeferredInit"
# Inference mode drops the first of these, and an operator that works in place has a kernel of torch's there.
_EVERY_THREADS_KEYS = ("ADInplaceOrView", "BackendSelect")
# By their names in aten, those that the table of operators knows under another.
_RENAMED = {
    "cross_entropy_loss": "cross_entropy",
    "nll_loss_nd": "nll_loss",
    "nll_loss2d": "nll_loss",
    "nll_loss_forward": "nll_loss",
    "nll_loss2d_forward": "nll_loss",
    "_embedding_bag": "embedding_bag",
    "_embedding_bag_forward_only": "embedding_bag",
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
_WITHOUT_TENSORS = sys.stdlib_module_names | {"IPython", "ipykernel", "tornado", "traitlets", "zmq"}
_libraries: list[Any] = []


class _ThisThread(threading.local):
    is_in_checked_call = False


_thread = _ThisThread()


class Hooks:
    def __init__(self) -> None:
        try:
            self._key = _C._dispatch_key_parse(KEY_NAME)
            if not _libraries:
                _register()
        except (AttributeError, RuntimeError, TypeError) as error:
            _unregister()
            raise UserError(
                say(
                    "The guard cannot be installed in torch {version}: {reason}",
                    version=torch.__version__,
                    reason=str(error).partition("\n")[0],
                )
            ) from None
        _C._dispatch_tls_set_dispatch_key_included(self._key, True)
        self._start = start = vars(threading.Thread)["_bootstrap_inner"]

        def start_with_key(thread: threading.Thread) -> None:
            _C._dispatch_tls_set_dispatch_key_included(self._key, guarded.is_set())
            start(thread)

        self._start_with_key = threading.Thread._bootstrap_inner = start_with_key  # type: ignore[attr-defined]
        torch.Tensor.data = NoticedData()

    def remove(self) -> None:
        _C._dispatch_tls_set_dispatch_key_included(self._key, False)
        if vars(threading.Thread)["_bootstrap_inner"] is self._start_with_key:
            threading.Thread._bootstrap_inner = self._start  # type: ignore[attr-defined]
        del torch.Tensor.data
        if not _another_thread_may_compute():  # else they stay, idle: torch would take them from under its call
            _unregister()


def _another_thread_may_compute() -> bool:
    for thread, frame in sys._current_frames().items():
        module = str(frame.f_globals.get("__name__"))
        is_ours = module.startswith("dltriage.") and not module.startswith("dltriage.guarding")
        calls_its_target = frame.f_code.co_name == "run" and "thread" in module
        waits = is_ours or (module.partition(".")[0] in _WITHOUT_TENSORS and not calls_its_target)
        if thread != threading.get_ident() and not waits:
            return True
    return False


def _register() -> None:
    _let_everything_fall_through()
    _libraries.append(kernels := _C._dispatch_library("IMPL", "aten", ""))
    every = [_C._dispatch_key_parse(name) for name in (KEY_NAME, *_EVERY_THREADS_KEYS)]
    for name, operator in _overloads():
        keys = [key for key in every if not _C._dispatch_has_kernel_for_dispatch_key(operator.name(), key)]
        for key in keys:
            below = functools.reduce(_C.DispatchKeySet.remove, keys, _C._dispatch_keyset_full_after(key))
            kernel = functools.partial(_kernel, below, _RENAMED.get(name, name), operator, _parameters(name, operator))
            kernels.impl(operator.name(), key, kernel, True)


def _unregister() -> None:
    while _libraries:
        _libraries.pop().reset()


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
    is_table = "embedding" in name
    names = {"self": "weight" if is_table else "input", "indices": "input" if is_table else "index"}
    return [names.get(argument.name, argument.name) for argument in operator._schema.arguments]


def _kernel(
    below: Any, name: str, operator: Any, parameters: list[str], keys: Any, /, *args: Any, **kwargs: Any
) -> Any:
    was_checked = _thread.is_in_checked_call
    with _C.DisableTorchFunction():
        try:
            if guarded.is_set() and not was_checked:
                arguments = dict(zip(parameters, args, strict=False)) | kwargs
                _thread.is_in_checked_call, refusal = _check(name, arguments)
                if refusal is not None:
                    raise refusal.as_error()  # the card finds `refusal` in this frame
            return operator.redispatch(keys & below, *args, **kwargs)
        finally:
            _thread.is_in_checked_call = was_checked


def _check(name: str, arguments: dict[str, Any]) -> tuple[bool, Refusal | None]:
    """Whether the call is settled. If it is not, the calls that it is made of are checked in their turn."""
    arguments, checked = _as_subscript(arguments) if "__" in name else arguments, operator_named(name)
    tensors = tensors_of(arguments)
    if not all(map(_is_plain, tensors)) or _is_tracing():
        return False, None
    if not any(tensor.is_cuda for tensor in tensors):
        return True, None  # the CPU checks for itself
    if _is_autograds_own() or (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        return True, None  # a capture cannot wait
    try:
        return True, refusal_of(checked, arguments, checked.checks(arguments))
    except Exception:  # it cannot be measured here, as under `torch.func.grad`
        return False, None


def _as_subscript(arguments: dict[str, Any]) -> dict[str, Any]:
    parts = tuple(slice(None) if part is None else part for part in arguments["index"])
    return {**arguments, "index": parts[0] if len(parts) == 1 else parts}


def _is_plain(tensor: Any) -> bool:
    """The tensors of a compilation have no values, and to ask for one spoils the graph."""
    is_subclass = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return not is_subclass and not _C._functorch.is_functorch_wrapped_tensor(tensor)


def _is_tracing() -> bool:
    """`torch.compiler.is_compiling()` cannot tell: some releases do not set it, and others set it for all threads."""
    modes = (_C._TorchDispatchModeKey.FAKE, _C._TorchDispatchModeKey.PROXY, _C._TorchDispatchModeKey.FUNCTIONAL)
    return bool(
        torch.jit.is_tracing()
        or _C._dispatch_tls_is_dispatch_key_included(_C.DispatchKey.PreDispatch)
        or any(_C._get_dispatch_mode(mode) is not None for mode in modes)
    )


def _is_autograds_own() -> bool:
    """Its formulas use indices that were checked in the forward pass. A hook or a custom backward may use any."""
    if _C._current_graph_task_id() == -1:
        return False
    caller = sys._getframe(2).f_back  # the kernel's; autograd's own threads have none
    return caller is None or caller.f_code.co_name.endswith("run_backward")


# Between two graphs of a compiled function, torch.compile would otherwise try to compile the kernel itself.
with contextlib.suppress(AttributeError):
    _frames = _C._dynamo.eval_frame
    for _function in (_kernel, NoticedData.__get__, NoticedData.__set__):
        _frames.set_code_exec_strategy(_function.__code__, _frames._FrameExecStrategy(*[_frames._FrameAction.SKIP] * 2))
