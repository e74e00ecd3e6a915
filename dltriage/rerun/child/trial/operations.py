"""Record the torch calls that the invariants look at: models, losses, lookups, and the call that failed."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

from dltriage.judge.invariants.axes import RESHAPES
from dltriage.judge.recording import Call, Fields, Place, Site
from dltriage.probes.objects import is_a
from dltriage.probes.operators import Check, Operator, operator_named
from dltriage.rerun.child.marks import Marks, tensors_in
from dltriage.rerun.child.trial.crossings import Crossings
from dltriage.rerun.child.trial.learning import Learning
from dltriage.rerun.child.trial.mixing import mixes_samples
from dltriage.rerun.child.trial.passes import record_passes
from dltriage.rerun.child.trial.recorder import Recorder
from dltriage.rerun.child.trial.saved_weights import record_loads
from dltriage.rerun.protection.wrapping import called_by_user, wrap

Arguments = tuple[Any, ...]
MOST_CALLS = 20_000
MASKED = -1e4  # and below, a score is not meant to count
_LOSS = re.compile(r"_loss$|cross_entropy|^kl_div$")
_ABOUT_SHAPES = re.compile("size|shape|dim|tuple", re.IGNORECASE)
_COMPARISON = re.compile(r"^_*(eq|ne|ge|gt|lt|le)_*$")


class Operations:
    def __init__(self, recorder: Recorder, marks: Marks) -> None:
        self._recorder, self._recording, self._marks = recorder, recorder.recording, marks
        recorder.copier.is_invented = lambda tensor: bool(marks.of(tensor).invented)
        self._learning = Learning(recorder)
        self._models: list[Any] = []  # those that are running, outermost first
        self._to_probe: tuple[Any, Arguments, dict[str, Any]] | None = None
        self._failed = recorder.baseline.failed if recorder.baseline else None
        self._crossings = Crossings(marks)
        self._first_crossing: Call | None = None
        self._raised: Exception | None = None
        self._model: Any = None  # the last that was called
        self._samples = 0
        self._is_over = self._has_gone_on = False
        wrap(torch.nn.Module, "_call_impl", self._call_module)
        record_passes(recorder)
        record_loads(recorder.recording, self._learning.taught)

    def finish(self) -> None:
        self._is_over, self._recording.ends_without_gradients = True, not torch.is_grad_enabled()
        self._learning.finish()
        self._recorder.note_tokenizers(self._model)
        ended_with = self._recorder.ended_with
        if not self._has_gone_on and all(error is not self._raised for error in ended_with):
            self._recording.failed = None if ended_with else self._first_crossing
        if self._to_probe and not self._recording.is_scan:
            self._recording.mixes_samples = mixes_samples(*self._to_probe)

    def _site(self, kind: str, within: str) -> tuple[Site, int]:
        site = Site(self._recorder.statement, self._recorder.line(), kind, within)
        self._recording.visits[site] += 1
        return site, self._recording.visits[site]

    def _keep(self, call: Call) -> None:
        if len(self._recording.calls) < MOST_CALLS:
            self._recording.calls.append(call)

    def _call_module(self, original: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._is_over or (not self._models and next(module.parameters(), None) is None):
            return original(module, *args, **kwargs)
        self._learning.note_module(module, self._models[0] if self._models else module)
        if not self._models:
            given = self._recorder.copier.fields({**dict(enumerate(args)), **kwargs})
            site, number = self._site("model", "" if called_by_user(through="torch.nn.") else "library")
            self._model, self._samples = module, next((found.shape[0] for found in given.values() if found.shape), 0)
            self._keep(Call(site, number, "model", given, torch.is_grad_enabled(), taught=self._learning.count(module)))
            if self._to_probe is None and self._is_in_doubt(site.statement):
                self._to_probe = module, args, kwargs
        self._models.append(module)
        try:
            return original(module, *args, **kwargs)
        except Exception:
            self._recording.model_failed_in = self._recorder.statement
            raise
        finally:
            self._models.pop()

    def _is_in_doubt(self, statement: Place) -> bool:
        """Whether shapes failed inside a model here. After any other failure, the edit did not make samples mix."""
        baseline, error, common = self._recorder.baseline, self._recorder.trial.error, self._recorder.common
        if not (baseline and baseline.model_failed_in and error and _ABOUT_SHAPES.search(error.message)):
            return False
        return common(baseline.model_failed_in, False) == common(statement, True)

    def run(self, compute: Callable[..., Any], name: str, args: Arguments, kwargs: dict[str, Any]) -> Any:
        if self._is_over:
            return compute(args, kwargs)
        operator, tensors = operator_named(name), list(tensors_in((*args, *kwargs.values())))
        weights = [self._learning.name_of(tensor) for tensor in tensors if isinstance(tensor, torch.nn.Parameter)]
        site, number = self._site("loss" if _LOSS.search(name) else name, next(iter(weights), ""))
        checks = [
            check for check in operator.checks(operator.bind(args, kwargs)) if isinstance(check.value, torch.Tensor)
        ]
        describe = functools.partial(self._call, site, number, operator, args, kwargs, frozenset(weights))
        is_counterpart = self._answers_to_the_failure(site, number)
        call = describe(checks, is_counterpart) if checks or site.kind == "loss" or is_counterpart else None
        if crossing := self._crossings.error_in(name, args, tensors):
            self._recording.crossings.setdefault(site.line, crossing)
            self._first_crossing = self._first_crossing or describe([], True)
        if name == "backward" and not self._recording.is_scan:
            self._learning.before_backward()
        try:
            result = compute(args, kwargs)
        except Exception as error:
            broken = [check for check in checks if operator.is_range_error(str(error)) and _offends(check).any()]
            if self._recorder.baseline:
                raise
            call = describe(broken, True)
            self._note_failure(call, error, goes_on=bool(broken))
            if not broken:
                raise
            result = compute(*tree_map(functools.partial(_within_bounds, broken), (args, kwargs)))
            self._watch_gradient(call, checks, result)
            return result
        if call:
            self._keep(call)
            self._watch_gradient(call, checks, result)
        self._note(name, site.line, args, tensors, result)
        self._crossings.note((*args, *kwargs.values()), tensors, result)
        self._learning.note_call(name, site, tensors, result)
        return result

    def _note_failure(self, call: Call, error: Exception, goes_on: bool) -> None:
        """An error that the code handles is not the failure, and a later one takes its place."""
        self._keep(call)
        if not self._has_gone_on:
            self._recording.failed, self._raised, self._has_gone_on = call, error, goes_on
            if goes_on:
                self._recorder.on_going_on()

    def _answers_to_the_failure(self, site: Site, number: int) -> bool:
        failed, common = self._failed, self._recorder.common
        if failed is None or (failed.number, *failed.site[2:]) != (number, *site[2:]):
            return False
        return all(common(old, False) == common(new, True) for old, new in zip(failed.site[:2], site[:2], strict=True))

    def _call(
        self,
        site: Site,
        number: int,
        operator: Operator,
        args: Arguments,
        kwargs: dict[str, Any],
        weights: frozenset[str],
        checks: list[Check],
        is_needed: bool,
    ) -> Call:
        names = ("input", "target") if site.kind == "loss" else operator.parameters
        given = {**dict(zip((*names, *map(str, range(len(names), 16))), args, strict=False)), **kwargs}
        wanted = ("input", "target") if site.kind == "loss" else given if is_needed else ()
        operands: Fields = {}
        for name, value in [(name, given.get(name)) for name in wanted] + [(c.operand, c.value) for c in checks[:1]]:
            if any(not isinstance(item, torch.nn.Parameter) for item in tensors_in([value])):
                operands |= self._recorder.copier.fields(
                    tuple(value) if type(value) is list else value, name, is_needed
                )
        call = Call(site, number, operator.name, operands, torch.is_grad_enabled(), weights=weights)
        if checks:
            call.family, call.checked, call.bounds = operator.family, checks[0].operand, checks[0].bounds
        made_by = type(getattr(given.get("input"), "grad_fn", None)).__name__
        call.is_activated = (operator.name, made_by[:7]) in (
            ("binary_cross_entropy_with_logits", "Sigmoid"),
            ("cross_entropy", "Softmax"),
        )
        call.in_model, call.samples = bool(self._models), self._samples
        call.model = "" if self._model is None else self._learning.name_of_model(self._model)
        call.is_pretrained = any(is_a(model, "transformers.PreTrainedModel") for model in self._models)
        return call

    def _watch_gradient(self, call: Call, checks: list[Check], result: Any) -> None:
        if not (
            checks
            and isinstance(result, torch.Tensor)
            and result.requires_grad
            and call.values
            and call.values.is_whole
        ):
            return
        shape = call.values.shape

        def note(gradient: Any) -> None:
            with torch._C.DisableTorchFunction():
                call.felt = (gradient != 0).reshape(math.prod(shape), -1).any(1).cpu().numpy()

        if tuple(result.shape[: len(shape)]) == shape and result.numel() and result.grad_fn:
            result.register_hook(note)

    def _note(self, name: str, line: Place, args: Arguments, tensors: list[Any], result: Any) -> None:
        recording, first = self._recording, next(iter(tensors), None)
        if first is None or first.is_nested or first.layout != torch.strided or first.is_meta:
            return
        recording.uses_gpu |= bool(self._models) and (first.is_cuda or self._marks.of(first).on_gpu)
        if name in RESHAPES and called_by_user():
            recording.reshapes.add((line, tuple(first.shape), tuple(result.shape)))
        elif self._marks.of(first).invented or not first.numel():
            return
        elif (
            name.endswith("softmax")
            and first.dim()
            and bool(((top := first.amax(-1)) <= MASKED).logical_and(top.isfinite()).any())
        ):
            recording.blind_rows.add(line)
        elif _COMPARISON.match(name) and len(args) > 1 and type(args[1]) is int and not first.is_floating_point():
            if (low := int(first.min())) < 0 and (args[1] == low or name.strip("_") not in ("eq", "ne")):
                recording.tested_markers.add((line, low))


def _offends(check: Check) -> Any:
    value, bounds = check.value.detach(), check.bounds
    good = (value >= bounds.low) & (value <= bounds.high) & value.isfinite()
    return ~(good if bounds.ignored is None else good | (value == bounds.ignored))


def _within_bounds(broken: list[Check], value: Any) -> Any:
    check = next((check for check in broken if check.value is value), None)
    return value if check is None else value.masked_fill(_offends(check), 0.5 if value.is_floating_point() else 0)
