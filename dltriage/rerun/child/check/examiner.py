"""Watch a few real steps of training, and stop at the first invariant that breaks."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from dltriage.messages import say, sentences
from dltriage.rerun.child.check.losses import Losses
from dltriage.rerun.child.check.mixing import Mixing
from dltriage.rerun.child.check.modes import Modes
from dltriage.rerun.child.check.nans import Nans
from dltriage.rerun.child.check.pairing import Pairing
from dltriage.rerun.child.check.scene import Operation, Scene
from dltriage.rerun.child.check.weights import Weights
from dltriage.rerun.child.check.zeroing import Zeroing
from dltriage.rerun.child.marks import LOSS, only_looking, tensors_in
from dltriage.rerun.child.progress import Enough, Progress
from dltriage.rerun.job import Action, Job
from dltriage.rerun.protection.wrapping import wrap

if TYPE_CHECKING:
    from dltriage.rerun.child.watch import Watch

LEAST_STEPS = 2
MOST_BACKWARDS, WAITING_SECONDS = 64, 3.0  # without a step
HUNTING_SECONDS = 15.0  # for a NaN that the real run has met


class Examiner:
    def __init__(self, job: Job, namespace: dict[str, Any], watch: Watch, progress: Progress) -> None:
        assert job.failure.check is not None
        self._job, self._check, self._progress = job, job.failure.check, progress
        scene = self.scene = Scene(job.history, namespace)
        self._nans, self._losses, self._zeroing = Nans(scene, watch), Losses(scene, watch), Zeroing(scene)
        self._weights = Weights(scene, self._check.follows_training)
        self._modes, self._mixing, self._pairing = Modes(scene), Mixing(scene, watch), Pairing(scene, watch)
        self._steps = self._backwards = 0
        self._started, self._learns = 0.0, False
        self.action = next(action for action in job.actions if action.is_suspect)  # the last to make a step
        self._running = self.action
        self.is_whole = True  # no loop was cut short
        if self._check.has_met_nan:
            watch.loaders.first_rows = self._nans.rows_with_nan
        wrap(torch.nn.Module, "_call_impl", self._call)
        register_optimizer_step_post_hook(self._step)

    def start_statement(self, action: Action) -> None:
        self._running = action
        self.scene.is_watching, self.scene.statement = action.is_suspect, (action.position, action.index)
        self._started = self._started or (time.thread_time() if action.is_suspect else 0.0)

    def end_statement(self, action: Action, was_cut: bool) -> None:
        if self.scene.fault:
            raise Enough  # a bare `except` has swallowed it
        self.is_whole &= not (was_cut and action.is_suspect)
        if not action.is_suspect:
            with only_looking():
                self._pairing.note_statement(action)

    def around(self, compute: Callable[..., Any], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        scene = self.scene
        if not scene.is_watching:
            return self._mixing.noted(name, compute(args, kwargs))
        if scene.fault:
            raise Enough
        tensors = list(tensors_in((*args, *kwargs.values())))
        if name == "backward":
            return self._backward(compute, args, kwargs, tensors[0])
        with only_looking():
            self._nans.before(name, tensors)
            self._modes.note_operation(name, tensors)
            if LOSS.search(name) and len(tensors) > 1:
                self._losses.before_loss(name, args, kwargs, tensors)
                self._pairing.note_target(tensors[1])
        result = compute(args, kwargs)
        with only_looking():
            if tensors and torch.is_grad_enabled():
                self._after(name, tensors, result)
        return result

    def _after(self, name: str, tensors: list[Any], result: Any) -> None:
        scene, output = self.scene, next(tensors_in([result]), None)
        if output is not None and output.grad_fn is not None:
            operation = Operation(name, scene.here(), scene.running[-1] if scene.running else None)
            scene.operations.setdefault(output.grad_fn._sequence_nr(), operation)
            self._losses.after(name, tensors, output)
        self._weights.note_operation(name, tensors[0], output)

    def _backward(self, compute: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], loss: Any) -> Any:
        self._backwards, self.action = self._backwards + 1, self._running
        with only_looking():
            self._losses.before_backward(loss)
            self._nans.before_backward(loss)
            leaves = self._weights.before_backward(loss)
            self._zeroing.before_backward(leaves)
            self._modes.note_backward()
        result = compute(args, kwargs)
        with only_looking():
            self._nans.after_backward(leaves)
            self._weights.after_backward(leaves)
        waited = time.thread_time() - self._started
        self._end_soon_if(not self._steps and (self._backwards > MOST_BACKWARDS or waited > WAITING_SECONDS))
        return result

    def _step(self, optimizer: Any, *_: object) -> None:
        if self.scene.is_watching and not self.scene.fault:
            self._steps += 1
            with only_looking(), torch._C.DisableTorchFunction():
                if self._steps <= LEAST_STEPS:
                    self.scene.note_locals()
                self._zeroing.after_step(optimizer)
                self._weights.after_step(optimizer)
                self._modes.after_step(optimizer)
            self._end_soon_if(self._steps >= LEAST_STEPS)

    def _end_soon_if(self, is_so: bool) -> None:
        """A patched run has a goal of its own."""
        is_hunting = self._check.has_met_nan and time.thread_time() - self._started < HUNTING_SECONDS
        if is_so and not is_hunting and self._job.must_pass is None:
            self._progress.pass_goal()

    def _call(self, original: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        scene = self.scene
        if scene.is_watching and not torch.jit.is_tracing():
            with only_looking(), torch._C.DisableTorchFunction():
                self._learns = self._learns if scene.running else torch.is_grad_enabled()
                self._weights.note_layer(module, self._learns)
                if not any(id(outer) in scene.models for outer in scene.running) and any(
                    True for _ in module.parameters()
                ):
                    scene.models[id(module)] = module
                    for part in (self._losses, self._modes, self._mixing, self._pairing):
                        part.note_model(module, args, kwargs)
        elif not scene.running and not torch.is_grad_enabled():
            self._modes.note_earlier_evaluation(module)
        scene.running.append(module)
        try:
            return original(module, *args, **kwargs)
        finally:
            scene.running.pop()

    def conclude(self, has_ended: bool) -> None:
        """What shows only over several steps."""
        self.scene.is_watching, is_whole = False, has_ended and self.is_whole
        self.scene.running.clear()
        looks: tuple[Callable[[], None], ...] = (
            lambda: self._weights.conclude(self._steps, self._backwards, is_whole or self._backwards > MOST_BACKWARDS),
            lambda: self._losses.conclude(is_whole),
            self._pairing.conclude,
            self._mixing.conclude,
        )
        for look in looks:
            with contextlib.suppress(Enough), only_looking():
                if self.scene.fault is None:
                    look()

    def account(self) -> list[str]:
        """Where nothing was wrong: what was checked, and what could not be."""
        if not self._steps and not self._backwards:
            return [say("Nothing was checked: the code made no step of training in the rerun.")]
        parts = {
            say("NaN"): self._backwards,
            say("the loss's shapes, activation and labels"): self._losses.count,
            say("which weights get a gradient and move"): self._steps,
            say("the zeroing of gradients"): self._steps > 2,
            say("train and eval mode"): self._modes.has_seen_both,
            say("samples that leak into each other"): self._mixing.was_probed,
            say("inputs and labels in step"): self._pairing.was_followed,
        }
        done, left = ([name for name, is_so in parts.items() if bool(is_so) is wanted] for wanted in (True, False))
        return [
            say("Checked in {count} real steps: {parts}.", count=self._steps or self._backwards, parts="; ".join(done)),
            sentences(
                (left and say("Not checked: {parts}.", parts="; ".join(left))) or None,
                say("A few steps cannot judge a learning rate, or whether the model suits the data."),
            ),
        ]
