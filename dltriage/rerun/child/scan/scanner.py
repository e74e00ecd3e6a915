"""What a scan does with each call that involves a value of its own making."""

from __future__ import annotations

import dataclasses
import re
import sys
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from dltriage.guarding.refusals import refusal_of
from dltriage.probes.operators import Check, Operator, operator_named
from dltriage.rerun.child.lineage import is_in_place
from dltriage.rerun.child.marks import Invention, Mark, Marks, tensors_in
from dltriage.rerun.child.scan.placeholders import FILL, SMALL, NeedsValues, Placeholders, element_count, outline_of
from dltriage.rerun.child.streams import Streams
from dltriage.rerun.job import Job
from dltriage.rerun.protection.wrapping import is_user_frame

UNSEEN: Any = object()
MOST_REMEMBERED = 20_000
# They give the same for a placeholder tensor as for a real one.
ABOUT_LAYOUT = frozenset(
    "__hash__ __len__ _has_compatible_shallow_copy_type data_ptr dim element_size get_device is_complex is_contiguous "
    "is_floating_point ndimension nelement numel requires_grad_ size storage_offset stride untyped_storage".split()
)
_RESHAPING_IN_PLACE = frozenset("detach_ share_memory_ squeeze_ t_ transpose_ unsqueeze_".split())
_READS = frozenset(
    "__array__ __bool__ __float__ __format__ __index__ __int__ __repr__ allclose equal item numpy tolist".split()
)
_COPYING = frozenset({"__deepcopy__", "__reduce_ex__"})
_SIZED_BY_VALUES = re.compile(r"nonzero|unique|masked_select|bincount|argwhere|repeat_interleave")
_SIZED_BY_INTEGERS = re.compile(r"pack|split|lstm|gru|rnn|ctc|repeat_interleave|masked_select")
_PLAIN_TYPES = frozenset({int, float, bool, str, type(None), type(...), torch.dtype, torch.device, torch.memory_format})


class _NoKey(Exception):
    pass


class Scanner:
    def __init__(self, job: Job, marks: Marks, streams: Streams) -> None:
        self.placeholders = Placeholders(marks)
        self.gave_up: NeedsValues | None = None  # kept, as a bare `except` can swallow it
        self._job, self._marks, self._streams = job, marks, streams
        self._has_gradients, self._reads = False, 0
        self._remembered: dict[object, tuple[Any, int]] = {}

    def recall(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of an earlier call with the same shapes and settings, or UNSEEN. Nearly every call ends here."""
        try:
            result, size = self._remembered[self._call_key(func, args, kwargs)]
        except (KeyError, TypeError, RuntimeError, _NoKey):  # sparse and uninitialised tensors have no key
            return UNSEEN
        self.placeholders.left_out += size
        return args[0] if result is None else _aliased(result)

    def gradient_of(self, tensor: Any) -> Any:
        """Optimizers skip weights without a gradient, and the user's own code expects one."""
        mark = self._marks.of(tensor)
        is_expected = self._has_gradients and tensor.requires_grad and is_user_frame(sys._getframe(3))
        return self.placeholders.like(tensor, mark._replace(invented=Invention.VALUES)) if is_expected else None

    def give_up(self) -> None:
        self.gave_up = NeedsValues()
        raise self.gave_up

    def run(self, func: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], mark: Mark) -> Any:
        try:
            return self._run(func, name, args, kwargs, mark)
        except NeedsValues as signal:
            self.gave_up = signal
            raise

    def _run(self, func: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], mark: Mark) -> Any:
        subject: Any = next(tensors_in((*args, *kwargs.values())))
        if name in ("backward", "register_hook", "retain_grad"):
            self._has_gradients = True
            return torch.empty(0, requires_grad=True).register_hook(print) if name == "register_hook" else None
        if name == "grad":
            wanted = kwargs.get("inputs", args[1] if len(args) > 1 else ())
            return tuple(self.placeholders.like(tensor, mark) for tensor in tensors_in([wanted]))
        if name in ("numpy", "__array__"):
            return func(subject.detach().contiguous().clone(), *args[1:], **kwargs)
        if name in _COPYING:
            return self._copied(func, args, kwargs, mark)
        if name in ("item", "__float__") and subject.is_floating_point() and subject.numel() == 1:
            self._reads += 1
            return FILL * (0.2 + 0.8 / (1 + self._reads / 200))  # a loss that keeps falling stops no run early
        if name in _READS or name in _RESHAPING_IN_PLACE:
            return func(*args, **kwargs)
        operator = operator_named(name)
        is_checked = self._check(operator, operator.bind(args, kwargs), mark)
        is_random = self._note_draw(name, subject, kwargs, mark)
        if is_in_place(name) or kwargs.get("inplace") or kwargs.get("out") is not None:
            targets = list(tensors_in([kwargs.get("out", args[0] if args else subject)]))
            can_recall = (
                all(self._marks.of(target).invented for target in targets) and "out" not in kwargs and bool(args)
            )
            for target in targets:
                if not (known := self._marks.of(target)).invented:
                    self._marks.set(target, mark._replace(on_gpu=known.on_gpu))
            if can_recall and not (is_checked or is_random or name == "__setitem__"):
                self._remember(func, args, kwargs, None)
            return None if name == "__setitem__" else kwargs.get("out", args[0] if args else subject)
        label = (func,) if is_checked or is_random else func  # such a call must get here every time
        known = self.recall(label, args, kwargs) if label is not func else UNSEEN
        return self._outline(func, name, args, kwargs, mark, label) if known is UNSEEN else known

    def _outline(
        self, func: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], mark: Mark, label: object
    ) -> Any:
        operands = list(tensors_in((*args, *kwargs.values())))
        integers = [tensor for tensor in operands if not tensor.is_floating_point()]
        masks = [
            tensor
            for tensor in integers
            if name == "__getitem__" and tensor is not args[0] and tensor.dtype == torch.bool
        ]
        if _SIZED_BY_VALUES.search(name) or (name == "where" and len(args) == 1):
            masks = integers or operands
        if any(self._marks.of(tensor).invented for tensor in masks):
            mark = mark._replace(invented=Invention.SHAPE)
        size = element_count(operands)
        self.placeholders.left_out += size
        result = outline_of(func, args, kwargs, size)
        is_sized_by_integers = bool(masks) or (bool(integers) and _SIZED_BY_INTEGERS.search(name) is not None)

        def filled(output: Any) -> Any:
            if output.is_floating_point() and output.layout == torch.strided:
                return self.placeholders.like(output, mark)
            if "pack" in name:  # the lengths of packed sequences come from real ones
                return output
            if output.is_meta:
                output = torch.full((), name == "isfinite", dtype=output.dtype).expand(output.shape)
            output = output.clone() if output.numel() <= SMALL else output
            self._marks.set(output, mark)
            return output

        result = tree_map_only(torch.Tensor, filled, result)
        outputs = result if type(result) is tuple else (result,)
        is_placeholder = all(isinstance(item, torch.Tensor) and item.is_floating_point() for item in outputs)
        if is_placeholder and not is_sized_by_integers and all(tensor.dim() for tensor in integers):
            self._remember(label, args, kwargs, _aliased(result))
        return result

    def _copied(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], mark: Mark) -> Any:
        result = func(*args, **kwargs)
        if isinstance(result, torch.Tensor):
            self._marks.set(result, mark)
        return result

    def _check(self, operator: Operator, arguments: dict[str, Any], mark: Mark) -> bool:
        """Whether the operator has an operand to check. One of the scan's own making is never blamed."""
        may_wrap = operator.name == "take_along_dim"  # new releases of torch take any index there
        checks = [] if may_wrap else [_as_tensor(check) for check in operator.checks(arguments)]
        real = [check for check in checks if not self._marks.of(check.value).invented]
        families = self._job.failure.families
        if (
            len(real) < len(checks)
            and self._job.method != "scan-only"
            and operator.family in (families or [operator.family])
        ):
            raise NeedsValues
        if refusal := refusal_of(operator, arguments, real):
            raise NeedsValues if mark.invented == Invention.SHAPE else refusal.as_error()
        return bool(checks)

    def _note_draw(self, name: str, subject: Any, kwargs: dict[str, Any], mark: Mark) -> bool:
        """A draw that is left out must not change the later ones, which shuffle the batches."""
        if mark.on_gpu or kwargs.get("generator") is not None:
            return False
        if kind := re.search("(uniform|normal)_$", name):
            self._streams.owe(kind[0], subject.numel(), subject.dtype)
            return True
        drops = ("dropout" in name and kwargs.get("training") and kwargs.get("p")) or kwargs.get("dropout_p")
        if (drops and not self._job.gpus) or re.search("bernoulli|multinomial|gumbel|random_", name):
            self._streams.exact.discard("torch")
            return True
        return False

    def _remember(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
        if len(self._remembered) > MOST_REMEMBERED:
            self._remembered.clear()
        try:
            key = self._call_key(func, args, kwargs)
        except (RuntimeError, _NoKey):
            return
        self._remembered[key] = result, element_count((*args, *kwargs.values()))

    def _call_key(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[object, ...]:
        return (func, self._key(args), self._key(kwargs.values()), *kwargs) if kwargs else (func, self._key(args))

    def _key(self, values: Any) -> tuple[object, ...]:
        key: list[object] = []
        for value in values:
            kind = type(value)
            if kind in _PLAIN_TYPES:
                key += kind, value
            elif isinstance(value, torch.Tensor):
                key += value.shape, value.dtype, self._marks.kind_of(value)
            elif kind in (tuple, torch.Size) or (kind is list and len(value) < 100):
                key += kind, self._key(value)
            elif kind is slice:
                key += kind, self._key((value.start, value.stop, value.step))
            else:
                raise _NoKey
        return tuple(key)


def _aliased(result: Any) -> Any:
    return tuple(item.detach() for item in result) if type(result) is tuple else result.detach()


def _as_tensor(check: Check) -> Check:
    if isinstance(check.value, torch.Tensor):
        return check
    return dataclasses.replace(check, value=torch.as_tensor(check.value))
