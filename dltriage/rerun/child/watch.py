"""Sees every torch call of the rerun: moves GPU work to the CPU, and remembers what the diagnosis will ask for."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.nn import Parameter
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from dltriage.capture.failure import Batch, FirstNaN, Overwrite
from dltriage.guarding.switch import switch
from dltriage.probes.graph import Stage
from dltriage.probes.operators import operator_named
from dltriage.rerun.child.cpu import STAND_IN, CpuInPlaceOfGpu, is_gpu
from dltriage.rerun.child.cuda_graphs import Graph
from dltriage.rerun.child.lineage import Lineage, is_in_place
from dltriage.rerun.child.loaders import Loaders
from dltriage.rerun.child.marks import PLAIN, Invention, Mark, Marks, tensors_in
from dltriage.rerun.child.nan_watch import NanWatch, grade
from dltriage.rerun.child.progress import Progress
from dltriage.rerun.child.scan import weights
from dltriage.rerun.child.scan.placeholders import NeedsValues
from dltriage.rerun.child.scan.scanner import ABOUT_LAYOUT, UNSEEN, Scanner
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.job import Job
from dltriage.rerun.protection.wrapping import called_by_user, is_user_frame, user_frame, wrap

_DRAWS = re.compile(
    r"rand|bernoulli|multinomial|normal|uniform|poisson|gumbel|exponential|geometric|cauchy|rrelu|_sample_|_gamma"
)
_LAYER_DRAWS = re.compile(r"dropout|attention|^(lstm|gru|rnn_)")
_LEAKS = frozenset({"item", "tolist", "numpy", "__int__", "__index__", "__array__"})
_MOVES = frozenset({"to", "cuda", "cpu", "pin_memory", "type"})
_NOTHING = contextlib.nullcontext()
MOST_FIELDS = 32
_DRIVERS = ("accelerate.", "lightning", "pytorch_lightning.", "transformers.trainer")


class Halt(BaseException):
    """Like a fault on the GPU, it is not caught by the user's `except Exception`, and does not go away."""


class Watch(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, job: Job, streams: Streams, progress: Progress) -> None:
        super().__init__()
        self.call: tuple[str, Any, Any] | None = None
        self.raised: BaseException | None = None
        self.passes = 0
        self.unfaithful_names: set[str] = set()
        self.handed_names: set[str] = set()
        self.lost_random_numbers = self.leaked = False
        self.fault: BaseException | None = None
        self.halts, self.may_halt = False, True
        self.through: Callable[..., Any] = lambda compute, name, args, kwargs: compute(args, kwargs)  # for a recorder
        self.examine: Callable[..., Any] | None = None  # for a check
        self._halt: Halt | None = None
        self._streams, self._progress, self.marks = streams, progress, Marks()
        self.loaders = Loaders(streams, progress, self.marks, job.method == "skim")
        self._device = CpuInPlaceOfGpu(job) if job.device == "cpu" else None
        self._on_gpu = job.gpus > 0
        self.scan = Scanner(job, self.marks, streams) if job.method != "full" else None
        self._lineage = (
            None
            if job.failure.is_device_assert or job.failure.check or self.scan or not job.is_diagnosed
            else Lineage(job.history)
        )
        self._waits_for_gpu = job.device == "cuda" and job.failure.is_device_assert
        if self.scan:
            weights.leave_out(self.scan.placeholders, self.marks, streams)
            Graph.before_capture = self.scan.give_up
        if job.device == "cuda" and (job.failure.is_device_assert or job.failure.families):
            switch.set(True)  # it reads the values of a call that would fault, while they still can be read
        self._sites: Counter[tuple[object, ...]] = Counter()
        self._nans = NanWatch(job.history) if job.failure.may_be_nan and not self.scan else None
        register_optimizer_step_post_hook(progress.step)
        self._thread, self._one_draw = threading.get_ident(), threading.RLock()
        # A mode belongs to one thread, and is off within a call that it has been handed, such as `backward`.
        wrap(threading.Thread, "_bootstrap_inner", self._watched)
        wrap(torch.autograd, "_engine_run_backward", self._watched)

    def _watched(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _NOTHING if self in _get_current_function_mode_stack() else self:
            return original(*args, **kwargs)

    def _signal(self, signal: BaseException) -> BaseException:
        """A pool hands on only an `Exception`, and would wait for ever. The replay finds the signal all the same."""
        return signal if threading.get_ident() == self._thread else self.fault or RuntimeError()

    def is_on_gpu(self, tensor: Any) -> bool:
        return self.marks.of(tensor).on_gpu

    def is_made_up(self, tensor: Any) -> bool:
        return self.marks.of(tensor).made_up

    def fields_behind(self, tensor: Any) -> frozenset[tuple[int, tuple[Any, ...]]]:
        return self.marks.of(tensor).fields

    def first_nan_of(self, tensor: Any) -> FirstNaN | None:
        return self.marks.of(tensor).first_nan or (self._nans.first if self._nans else None)

    def stages_before(self, tensor: Any) -> list[Stage]:
        return self._lineage.stages_before(tensor) if self._lineage else []

    def overwrites(self) -> list[Overwrite]:
        return list(self._lineage.overwrites) if self._lineage else []

    def recent_batches(self) -> list[Batch]:
        return list(self.loaders.recent)

    def whole_pass(self, loader: Any) -> Iterator[Batch]:
        return self.loaders.whole_pass(loader)

    def raise_fault(self) -> None:
        """A bare `except` can swallow the fault, which on the GPU would have stayed."""
        if self.scan and self.scan.gave_up:
            raise self.scan.gave_up
        if self._halt is not None:
            raise self._halt

    def start_statement(self, halts: bool) -> None:
        self.halts, self.fault, self._halt, self.call = halts and self.may_halt, None, None, None
        self._sites.clear()

    def __torch_function__(
        self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._property(func, args)
        if self._halt is not None and self.halts and args and isinstance(args[0], torch.Tensor):
            if threading.get_ident() == self._thread:
                raise Halt from self._halt
            raise self._signal(self._halt)
        if self.scan:
            if name in ABOUT_LAYOUT:
                return func(*args, **kwargs)
            if name == "__getitem__" and type(args[1]) is int and args[0].dim() and 0 <= args[1] < len(args[0]):
                self._progress.calls[name] += 1
                return func(*args)  # how a dataset reads a row; the view shares its marks
            if (known := self.scan.recall(func, args, kwargs)) is not UNSEEN:
                self._progress.calls[name] += 1
                return known
        if self._device and name in _MOVES and isinstance(args[0], torch.Tensor):
            return self._noted(
                name, args, kwargs, self.through(functools.partial(self._move, func, name), name, args, kwargs)
            )
        if name in ("_parse_to", "device", "__set__"):
            return func(*args, **kwargs)
        compute: Callable[..., Any] = functools.partial(self._compute, func, name)
        compute = functools.partial(self.examine, compute, name) if self.examine else compute
        return self._noted(name, args, kwargs, self.through(compute, name, args, kwargs))

    def _noted(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        if self._lineage:
            self._lineage.note(name, args, kwargs, result)
        return result

    def _property(self, func: Any, args: tuple[Any, ...]) -> Any:
        result, which = func(*args), func.__self__
        if self.examine and which is torch.Tensor.data:
            return self.examine(lambda *_: result, "data", args, {})
        if result is None and self.scan and which is torch.Tensor.grad:
            return self.scan.gradient_of(args[0])
        if which is torch.Tensor.grad and result is not None and self.marks.of(args[0]).on_gpu:
            self._add_mark(result, Mark(on_gpu=True))
        if which is torch.Tensor.device and self.marks.of(args[0]).on_gpu:
            return STAND_IN
        return (
            result or (self.marks.of(args[0]).on_gpu and called_by_user()) if which is torch.Tensor.is_cuda else result
        )

    def _move(self, func: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensor, mark = args[0], self.marks.of(args[0])
        if self.scan and mark.invented and tensor.is_floating_point() and tensor.dim():
            cell = self.scan.placeholders.new((), tensor.dtype, mark)  # moving the whole would give it memory
            moved = self._move(func, name, (cell, *args[1:]), kwargs)
            if not isinstance(moved, torch.Tensor):
                return moved
            return tensor if moved is cell else moved.expand(tensor.shape)
        target = kwargs.get("device", args[1] if len(args) > 1 else None)
        if name in ("cuda", "cpu", "pin_memory"):
            result, to_gpu = tensor, name == "cuda"
        elif name == "type":
            to_gpu = mark.on_gpu or (isinstance(target, str) and ".cuda" in target)
            result = func(
                tensor, *(item.replace(".cuda", "") if isinstance(item, str) else item for item in args[1:]), **kwargs
            )
        elif is_gpu(target) or (self._on_gpu and target == STAND_IN and _called_by_trainer()):
            args, kwargs = (
                (args, {**kwargs, "device": "cpu"}) if "device" in kwargs else ((tensor, "cpu", *args[2:]), kwargs)
            )
            result, to_gpu = func(*args, **kwargs), True
        else:
            result = func(*args, **kwargs)
            to_gpu = (
                self.marks.of(target).on_gpu
                if isinstance(target, torch.Tensor)
                else mark.on_gpu and not isinstance(target, (str, torch.device))
            )
        if result is tensor and to_gpu != mark.on_gpu and not torch.nn.parameter.is_lazy(tensor):
            result = tensor.clone()  # a move is a copy, and code relies on that when it writes in place
        if isinstance(result, torch.Tensor) and result is not tensor:
            first_nan = (
                self._nans.first_nan_of(name, (tensor,), {}, result, [(grade(tensor), mark.first_nan)])
                if self._nans and result.dtype != tensor.dtype
                else mark.first_nan
            )
            self.marks.set(result, mark._replace(on_gpu=to_gpu, first_nan=first_nan))
        return result

    def _compute(self, func: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors = list(tensors_in((*args, *kwargs.values())))
        marks = [self.marks.of(tensor) for tensor in tensors]
        on_gpu = self._place(tensors, marks, kwargs)
        gives_shape_only = name.endswith("_like") or name.startswith("new_")
        giving_values = marks[gives_shape_only : 1 if name.endswith("_as") else None]
        made_up = any(mark.made_up for mark in giving_values)
        self.leaked |= made_up and name in _LEAKS
        operator = operator_named(name)
        checked = operator.family is not None and (len(tensors) > 1 or not name.startswith("__"))
        # One line of the user's runs many layers, which their weights tell apart.
        site = (name, _user_line(), *(id(item) for item in tensors if type(item) is Parameter)) if checked else ()
        self._sites[site] += checked and torch._C._current_graph_task_id() == -1  # not a checkpoint's second run
        invented = max((mark.invented for mark in marks), default=Invention.NOTHING)
        is_scanned = invented == Invention.SHAPE or any(mark.invented for mark in giving_values)
        drawing, draws_other_numbers = self._drawing(name, kwargs, on_gpu) if not is_scanned else (_NOTHING, False)
        before = [grade(tensor) for tensor in tensors] if self._nans and is_in_place(name) else None
        if self._waits_for_gpu and torch.cuda.is_initialized():
            torch.cuda.synchronize()  # a fault that shows here is not this call's
        try:
            with drawing:
                if self.scan and is_scanned:
                    result = self.scan.run(func, name, args, kwargs, Mark(on_gpu, True, None, invented))
                else:
                    result = func(*args, **kwargs)
        except NeedsValues as signal:
            raise self._signal(signal) from None
        except Exception as error:
            if self.fault is None and error is not self.raised:  # it may come from a call within `backward`
                self.raised = error
                self.call, self.passes = (name, args, kwargs), self._sites[site]
            if self.halts and on_gpu and checked and operator.is_range_error(str(error)):
                self.fault, self._halt = error, Halt()
                if threading.get_ident() == self._thread:
                    raise self._halt from error
            raise
        if name in ("as_tensor", "asarray") and on_gpu and self._device and not tensors:
            result = result.clone()  # on the GPU it would share no memory with the array
        if threading.get_ident() == self._thread:
            self._progress.call(name)
        else:
            self._progress.calls[name] += 1  # to end this thread would leave the main one waiting
        mark = Mark(on_gpu and self._device is not None, made_up or draws_other_numbers)
        if not any(type(tensor) is Parameter for tensor in tensors):
            mark = mark._replace(fields=_joined(found.fields for found in giving_values))
        for output in () if is_scanned else tensors_in([args[0] if name == "__setitem__" else result]):
            first_nan = None
            if self._nans and grade(output):
                grades = before or [grade(tensor) for tensor in tensors]
                first_nans = [(found, mark.first_nan) for found, mark in zip(grades, marks, strict=True)]
                first_nan = self._nans.first_nan_of(name, args, kwargs, output, first_nans)
            self._add_mark(output, mark._replace(first_nan=first_nan, on_gpu=mark.on_gpu and not is_in_place(name)))
        return result

    def _place(self, tensors: list[Any], marks: list[Mark], kwargs: dict[str, Any]) -> bool:
        """Whether a call is the GPU's. Where the CPU stands in, its keywords are changed to suit."""
        device = kwargs.get("device")
        if self._device is None:
            return is_gpu(device) or any(tensor.is_cuda for tensor in tensors)
        if kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if device is None:
            return any(mark.on_gpu for mark in marks) or (not marks and self._device.gpu_is_default)
        kwargs["device"] = "cpu" if is_gpu(device) else device
        return is_gpu(device)

    def _drawing(
        self, name: str, kwargs: dict[str, Any], on_gpu: bool
    ) -> tuple[contextlib.AbstractContextManager[Any], bool]:
        """The context for a call that draws random numbers, and whether they differ from the real run's."""
        if (generator := kwargs.get("generator")) is not None:
            return _NOTHING, any(generator is other for other in (self._device.gpu_generators if self._device else ()))
        if not (in_layer := _LAYER_DRAWS.search(name)) and not _DRAWS.search(name):
            return _NOTHING, False
        if on_gpu or (self._on_gpu and in_layer is not None):
            return self._as_on_the_gpu(), True
        with self._one_draw:
            self._streams.settle()
            return self._one_draw, "torch" not in self._streams.exact

    @contextlib.contextmanager
    def _as_on_the_gpu(self) -> Iterator[None]:
        with self._one_draw, self._streams.aside(["torch"]):
            yield

    def _add_mark(self, tensor: Any, mark: Mark) -> None:
        known = self.marks.of(tensor)
        mark = Mark(
            known.on_gpu or mark.on_gpu,
            known.made_up or mark.made_up,
            mark.first_nan or known.first_nan,
            known.invented,
            _joined((known.fields, mark.fields)),
        )
        if mark != PLAIN:
            self.marks.set(tensor, mark)


def _joined(sets: Iterable[frozenset[Any]]) -> frozenset[Any]:
    """What is gathered from many batches belongs to none."""
    joined = frozenset[Any]().union(*sets)
    return joined if len(joined) <= MOST_FIELDS else frozenset()


def _user_line() -> tuple[object, ...]:
    frame = user_frame()
    return (frame.f_code, frame.f_lasti) if frame else ()


def _called_by_trainer() -> bool:
    """A trainer that finds no GPU moves the batch to the CPU, where the real one moved it to the GPU."""
    frame: Any = sys._getframe(2)
    for _ in range(8):
        if frame is None or is_user_frame(frame):
            return False
        if str(frame.f_globals.get("__name__")).startswith(_DRIVERS):
            return True
        frame = frame.f_back
    return False
