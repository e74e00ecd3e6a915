"""Record each call of a model, which is a layer with weights that no other is running."""

from __future__ import annotations

import gc
import re
import sys
from typing import Any

import torch

from dltriage.judge.recording import Call, Place
from dltriage.libraries.huggingface import is_pretrained_model, is_tokenizer
from dltriage.rerun.child.marks import tensors_in
from dltriage.rerun.child.spreading import mixes_samples
from dltriage.rerun.child.trial.learning import Learning
from dltriage.rerun.child.trial.recorder import Recorder
from dltriage.rerun.protection.wrapping import called_by_user, wrap

_ABOUT_SHAPES = re.compile("size|shape|dim|tuple", re.IGNORECASE)


class Models:
    def __init__(self, recorder: Recorder, learning: Learning) -> None:
        self._recorder, self._recording, self._learning = recorder, recorder.recording, learning
        self._running: list[Any] = []  # outermost first
        self._last: Any = None
        self._samples = 0  # that it was given
        self._to_probe: tuple[Any, tuple[Any, ...], dict[str, Any]] | None = None
        wrap(torch.nn.Module, "_call_impl", self._call)

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def describe(self, call: Call) -> None:
        call.in_model, call.samples = self.is_running, self._samples
        call.model = "" if self._last is None else self._learning.name_of_model(self._last)
        call.is_pretrained = any(map(is_pretrained_model, self._running))

    def finish(self) -> None:
        if self._to_probe and not self._recording.is_scan:
            self._recording.mixes_samples = mixes_samples(*self._to_probe)
        if self._recorder.baseline and "transformers" in sys.modules:
            self._note_tokenizers([found for found in gc.get_objects() if is_tokenizer(found)])

    def _call(self, original: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_model = self._running or next(module.parameters(), None) is not None
        if self._recorder.is_over or torch.jit.is_tracing() or not is_model:
            return original(module, *args, **kwargs)
        self._learning.note_module(module, self._running[0] if self._running else module)
        if not self._running:
            self._note_model(module, args, kwargs)
        self._running.append(module)
        try:
            return original(module, *args, **kwargs)
        except Exception:
            self._recording.model_failed_in = self._recorder.statement
            raise
        finally:
            self._running.pop()

    def _note_model(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given = self._recorder.copier.fields({**dict(enumerate(args)), **kwargs})
        site, number = self._recorder.visit("model", "" if called_by_user(through="torch.nn.") else "library")
        self._learning.has_learning_input |= any(item.requires_grad for item in tensors_in((*args, *kwargs.values())))
        self._last, self._samples = model, next((found.shape[0] for found in given.values() if found.shape), 0)
        taught = self._learning.count_taught(model) if number == 1 else (0, 0)
        self._recorder.keep(Call(site, number, "model", given, torch.is_grad_enabled(), taught=taught))
        if self._to_probe is None and self._may_have_come_to_mix(site.statement):
            self._to_probe = model, args, kwargs

    def _may_have_come_to_mix(self, statement: Place) -> bool:
        """Whether shapes failed inside a model here. After any other failure, the edit did not make samples mix."""
        baseline, error, common = self._recorder.baseline, self._recorder.trial.error, self._recorder.common
        if not (baseline and baseline.model_failed_in and error and _ABOUT_SHAPES.search(error.message)):
            return False
        return common(baseline.model_failed_in, False) == common(statement, True)

    def _note_tokenizers(self, tokenizers: list[Any]) -> None:
        recording, pads = self._recording, {found.pad_token_id for found in tokenizers}
        recording.vocabularies = set(map(len, tokenizers))
        recording.added_tokens = {at for found in tokenizers for at in found.added_tokens_decoder}
        recording.unknown_tokens = {found.unk_token_id for found in tokenizers} - pads - {None}
        own = getattr(getattr(self._last, "config", None), "pad_token_id", None)
        is_about_padding = "pad" in str(self._recorder.trial.error)
        if is_about_padding and len(pads) == 1 and own is not None and pads.isdisjoint({own, None}):
            recording.paddings = {(own, *pads)}
