"""Each gradient is used by one step, and then zeroed."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch

from dltriage.history.frames import Frame
from dltriage.rerun.child.check.scene import Scene
from dltriage.rerun.protection.wrapping import wrap

TIMES = 2  # once may be the odd step at the end of an epoch
MOST_STEPS = 40


@dataclass(eq=False)
class _Backward:
    frame: Frame | None
    leaves: dict[int, Any]  # those that still hold what it gave
    versions: int
    is_used: bool = False

    @property
    def site(self) -> object:
        return self.frame and (self.frame.code, self.frame.span)


class Zeroing:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._steps = scene, 0
        self._live: list[_Backward] = []
        self._lost: list[tuple[_Backward, set[int], Frame | None]] = []  # since the last step, with who zeroed them
        self._spent: set[int] = set()  # weights whose gradient a step has used
        self._stale: set[int] = set()  # and to which a later one was added
        self._counts = Counter[object]()
        wrap(torch.optim.Optimizer, "zero_grad", lambda *args, **kwargs: self._zero(held_by(args[1]), *args, **kwargs))
        wrap(torch.nn.Module, "zero_grad", lambda *args, **kwargs: self._zero(args[1].parameters(), *args, **kwargs))

    def before_backward(self, leaves: dict[int, Any]) -> None:
        if self._steps < MOST_STEPS:
            for key in self._spent & leaves.keys():
                gradient = leaves[key].grad
                if gradient is not None and (gradient._nnz() if gradient.is_sparse else gradient.any()):
                    self._stale.add(key)
                else:
                    self._spent.discard(key)
                    self._stale.discard(key)
            self._live = [*self._live[-100:], _Backward(self._scene.here(), dict(leaves), _versions(leaves))]

    def _zero(self, weights: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        keys = set(map(id, weights)) if self._scene.is_watching else set()
        self._spent, self._stale = self._spent - keys, self._stale - keys
        for found in self._live:
            # Where the weights have changed since, something other than a step has used it, as in SAM.
            if not found.is_used and (lost := keys & found.leaves.keys()) and _versions(found.leaves) == found.versions:
                self._lost.append((found, lost, self._scene.here()))
            found.leaves = {key: leaf for key, leaf in found.leaves.items() if key not in keys}
            found.versions = _versions(found.leaves)
        return original(*args, **kwargs)

    def after_step(self, optimizer: Any) -> None:
        scene, held = self._scene, set(map(id, held_by(optimizer)))
        self._steps += 1
        if self._steps > MOST_STEPS:
            return
        used = [found for found in self._live if held & found.leaves.keys()]
        lost = [(found, zeroing) for found, keys, zeroing in self._lost if keys & held and not found.is_used]
        self._lost = [entry for entry in self._lost if not entry[1] & held]
        places = {"step": scene.here(), "backward": used[-1].frame if used else None}
        name = scene.name_of(optimizer)
        if self._is_repeated("stale", optimizer, bool(self._stale & held)):
            scene.stop_at("never-zeroed", places, optimizer=name, count=len(used))
        if self._is_repeated("early", optimizer, bool(lost) and not used):
            scene.stop_at(
                "zeroed-too-soon", places | {"backward": lost[-1][0].frame, "zeroing": lost[-1][1]}, optimizer=name
            )
        wasted = [zeroing for found, zeroing in lost if used and found.site == used[-1].site]
        if self._is_repeated("wasted", optimizer, bool(wasted) and len(used) == 1):
            scene.stop_at("accumulation-lost", places | {"zeroing": wasted[0]}, optimizer=name, count=len(wasted) + 1)
        for found in used:
            found.is_used = True
            self._spent |= held & found.leaves.keys()
            found.leaves = {key: leaf for key, leaf in found.leaves.items() if key not in held}
        self._live = [found for found in self._live if found.leaves]

    def _is_repeated(self, what: str, optimizer: Any, is_so: bool) -> bool:
        key = what, id(optimizer)
        self._counts[key] = (self._counts[key] + 1) * is_so
        return self._counts[key] >= TIMES


def held_by(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def _versions(leaves: dict[int, Any]) -> int:
    with torch._C.DisableTorchFunction():
        return sum(leaf._version for leaf in leaves.values())
