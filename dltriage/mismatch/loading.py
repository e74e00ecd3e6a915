"""A call of `load_state_dict` that failed: what the file holds, and what the model wants."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dltriage.checkpoints.align import Shapes, words_in
from dltriage.history import syntax
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import own_attributes
from dltriage.probes.skipped_weights import METHODS
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import is_module, layout_of

LOADING = r"in loading state_dict|Expected state_dict to be dict-like|^Skip loading for"
WRAPPERS = {"_orig_mod.": ("compile",), "module.": ("DataParallel", "DistributedDataParallel", "AveragedModel")}


@dataclass
class Loading:
    mismatch: CallMismatch
    module: Any
    content: Any  # what was passed

    @property
    def only_warned(self) -> bool:
        """Paddle's `set_state_dict` went on without the weights, and has no `strict`."""
        return isinstance(self.mismatch.failure.exception, Warning)

    @functools.cached_property
    def model(self) -> Shapes:
        return dict(saved_entries(self.module))

    @functools.cached_property
    def file(self) -> Shapes:
        return shapes_in(self.content)

    @functools.cached_property
    def given(self) -> Step | None:
        """The user's expression for the state."""
        site = self.mismatch.site
        if site is None or site.callee_name not in ("load_state_dict", *METHODS) or not isinstance(site.node, ast.Call):
            return None
        node = syntax.argument(site.node, 0, "state_dict")
        return Step(node, site.scope) if node else None

    @functools.cached_property
    def trail(self) -> Trail:
        return self.mismatch.tracer.trace(self.given) if self.given else Trail()

    @functools.cached_property
    def path(self) -> Step | None:
        """The user's expression for the file."""
        return next((path for call in self.trail.calls("load") for path in call.arguments[:1]), None)

    @property
    def written_by(self) -> Step | None:
        """The call that saved the file, by its name, or else the only one."""
        saves, name = relatives.calls_named(self.mismatch.tracer, "save"), self.path and self.path.text
        named = [call for call in saves if any(given.text == name for given in call.arguments[1:2])]
        return named[-1] if named else saves[0] if len(saves) == 1 else None

    def meant_among(self, names: list[str]) -> list[str]:
        """Of several entries that fit, those that are named like the model, as `student.` is like `student_net`."""
        receiver = self.mismatch.site.receiver if self.mismatch.site else None
        own = words_in(receiver.text if receiver else "")
        scores = {name: (len(words_in(name) & own), -len(words_in(name) - own)) for name in names}
        best = max(scores.values(), default=(0, 0))
        return [name for name in names if scores[name] == best] if best[0] else names

    @property
    def origins(self) -> list[Step | None]:
        return [self.mismatch.site, *[step for step in self.trail if step.write][:1]]


def loading_in(mismatch: CallMismatch) -> Loading | None:
    frame = mismatch.frame_of("load_state_dict") or mismatch.frame_of("set_state_dict", "dltriage")
    return (
        Loading(mismatch, frame.locals["self"], frame.locals.get("state_dict"))
        if frame and is_module(frame.locals.get("self"))
        else None
    )


def shapes_in(state: Any) -> Shapes:
    items = dict.items(state) if issubclass(type(state), dict) else ()
    return {key: shape for key, value in items if type(key) is str and (shape := shape_of(value)) is not None}


def saved_entries(module: object, prefix: str = "") -> Iterator[tuple[str, tuple[int, ...]]]:
    """The keys of `state_dict()`, without running its hooks."""
    own = own_attributes(module)
    for name, value in (*own.get("_parameters", {}).items(), *own.get("_buffers", {}).items()):
        if name not in own.get("_non_persistent_buffers_set", ()) and (layout := layout_of(value)):
            yield prefix + name, layout.shape
    for name, child in own.get("_modules", {}).items() if prefix.count(".") < 40 else ():
        yield from saved_entries(child, f"{prefix}{name}.")
