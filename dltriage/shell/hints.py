"""One line, unasked, after training that ended well and has certainly gone wrong. It never reads the GPU."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import Any

from dltriage.history.log import History
from dltriage.messages import say
from dltriage.rerun.fingerprint_log import MOST_CHARACTERS, MOST_NAMES, names_in_cell

_MAY_TRAIN = re.compile(r"backward|step|train|fit|run|epoch|loss")


class Hints:
    def __init__(self) -> None:
        self._told: set[str] = set()
        self._names: list[str] = []
        self._before: tuple[list[object], list[object]] | None = None

    def before_cell(self, text: str, namespace: Mapping[str, Any]) -> None:
        may_train = "torch" in sys.modules and len(text) < MOST_CHARACTERS and _MAY_TRAIN.search(text)
        self._names = names_in_cell(text)[:MOST_NAMES] if may_train else []
        self._before = self._versions(namespace) if may_train and not re.search(r"\.data\b", text) else None

    def after_cell(self, history: History, namespace: Mapping[str, Any]) -> str | None:
        names, self._names = self._names, []
        if not names:
            return None
        from dltriage.probes import training_signs as signs

        lines = {}
        if not any("nan" in name.lower() for name in names) and (name := signs.nan_loss_among(names, namespace)):
            lines["nan"] = say(
                "dltriage: the loss in `{name}` is NaN. `%dltriage check` looks for its cause.", name=name
            )
        if signs.has_warned_of_a_broadcast(namespace):
            lines["broadcast"] = say(
                "dltriage: the loss compares every output with every target. `%dltriage check` shows where."
            )
        after = self._before and signs.weight_versions([*map(namespace.get, names)])
        if self._before and after and after[0] == self._before[0] and after[1] != self._before[1]:
            lines["still"] = say("dltriage: no weight has moved in this cell. `%dltriage check` looks for the cause.")
        if not (new := [cause for cause in lines if cause not in self._told]):
            return None
        from dltriage.history.training import has_stepped

        if not has_stepped(history):
            return None
        self._told.add(new[0])
        return lines[new[0]]

    def _versions(self, namespace: Mapping[str, Any]) -> tuple[list[object], list[object]] | None:
        from dltriage.probes.training_signs import weight_versions

        return weight_versions([*map(namespace.get, self._names)])
