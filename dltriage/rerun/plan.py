"""Decide what a rerun replays, what it takes over from the kernel, and where else the fault may lie."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dltriage.history import syntax
from dltriage.history.flow import Flow, Statement, Value, held_by
from dltriage.history.log import History
from dltriage.history.slicing import Slice, downstream_of, slice_for, writes_files
from dltriage.history.source import is_user_file
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import UserError, listing, say
from dltriage.probes import tensors
from dltriage.probes.objects import is_a, own_attributes
from dltriage.rerun.contents import contents_of
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.handover import Handover
from dltriage.rerun.intact import Intactness
from dltriage.rerun.job import KEPT_WEIGHTS, Action, FailureSummary, Job

MOST_EARLIER_CELLS = 5
QUICK_CELL_SECONDS = 1.0
SHORT_TRAINING_SECONDS = 20.0
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TRAINED = ("torch.Module", "torch.Optimizer", "torch.LRScheduler", "transformers.Trainer", "lightning.Trainer")


@dataclass
class Plan:
    job: Job
    handed: list[str]
    notes: list[str] = field(default_factory=list)
    data_bytes: int = 0
    weight_bytes: int = 0  # with gradients and the optimizer's state, where it trains

    @property
    def needs_bytes(self) -> int:
        return self.data_bytes + self.weight_bytes * (self.job.method == "full")


class Planner:
    def __init__(
        self, summary: FailureSummary, history: History, namespace: Mapping[str, Any], fingerprints: FingerprintLog
    ) -> None:
        self.failure, self.history, self.namespace, self.fingerprints = summary, history, namespace, fingerprints
        self.flow = Flow(history, _is_user_module)
        self.handover = Handover(namespace, finite_only=summary.may_be_nan)
        self._intactness = Intactness(self.flow, namespace, fingerprints, len(history.executions))
        self.dirty: set[Value] = set()
        self.edited: list[Statement] = []  # they have to run, also if the failure does not rest on them
        if summary.check and (cell := self._cell(summary.position)):  # it has to see the rows being reordered
            needed = self.from_source_alone(cell[summary.check.index :])
            self.dirty = downstream_of(self.flow, set(filter(_may_reorder_quickly, needed)))

    def suspects(self) -> Iterator[list[Statement]]:
        """Where to look for the fault: the failing cell, then the cells before it, as GPU errors arrive late."""
        if not (failing := self._cell(self.failure.position)):
            raise UserError(say("The failing cell has no Python statement that could be run again."))
        if self.failure.check:
            yield failing[self.failure.check.index :]
            return
        *earlier, last = failing
        on_gpu = (
            [statement for statement in earlier if self._may_launch(statement)] if self.failure.is_device_assert else []
        )
        yield [*(statement for statement in on_gpu if not statement.trains), last]
        if any(statement.trains for statement in on_gpu):
            yield [*on_gpu, last]
        cells = (self._cell(position) for position in reversed(range(self.failure.position)))
        found = ([statement for statement in cell if self._may_launch(statement)] for cell in cells)
        for _, statements in zip(
            range(MOST_EARLIER_CELLS * self.failure.is_device_assert), filter(None, found), strict=False
        ):
            yield statements

    def with_training(self) -> Iterator[list[Statement]]:
        """The failing statement after the training that it rests on, if that was short: it may need those weights."""
        last = self._cell(self.failure.position)[-1]
        training = sorted(self._slice([last]).skipped_training, key=lambda statement: statement.order)
        runs = {statement.execution for statement in training}
        if (
            training
            and not self.failure.check
            and all(run.observed for run in runs)
            and sum(run.seconds for run in runs) < SHORT_TRAINING_SECONDS
        ):
            yield [*training, last]

    def mark_changed(self, changed: set[Statement], files: Mapping[str, str], unbound: set[str]) -> None:
        """What lies downstream of a patch must be rebuilt. `unbound` are the names in statements that it deletes."""
        touched = (value for statement in self.flow.statements for value in statement.changes if value.name in unbound)
        changed = changed | {value.changers[0] for value in touched if value.imported_from is None}
        if files:
            importers = (value for statement in self.flow.statements for value in statement.changes)
            changed = changed | {value.changers[0] for value in importers if _is_user_module(value.imported_from or "")}
        self.dirty |= downstream_of(self.flow, changed)

    def _switches_of_mode(self, training: Statement) -> list[Statement]:
        """For a check. All of them or none, as only the last one tells in which mode a model trains."""
        earlier = [found for found in self.flow.statements if found.order < training.order]
        switches = [found for found in earlier if self.failure.check and found.calls & {"eval", "train"}]
        is_quick = all(not found.trains and found.execution.seconds < QUICK_CELL_SECONDS for found in switches)
        return switches if is_quick else []

    def stop_at(self, failing: Statement) -> None:
        """What the kernel holds under the names that it, or the rest of its cell, would have bound is not theirs."""
        later = (value for statement in self.flow.statements[failing.order :] for value in statement.changes)
        self.dirty |= {
            value
            for value in later
            if value.changers[0].order >= failing.order and value.changers[0].position == failing.position
        }

    def plan(self, roots: list[Statement], allowed: frozenset[str], rewrites_files: bool = True) -> Plan:
        chosen = self._slice(roots)
        more = self._needed_for_same_draws(chosen) + self._switches_of_mode(roots[0])
        more += [found for found in self.edited if rewrites_files and found not in chosen.statements]
        if more := more + (self._rewritten_files(roots[-1]) if rewrites_files else []):
            chosen = self._slice([*roots, *more])
        statements = sorted(chosen.statements, key=lambda statement: statement.order)
        handed = [value.name for value in chosen.handed] + [KEPT_WEIGHTS] * (KEPT_WEIGHTS in self.namespace)
        spare = (
            name
            for name, value in reversed(self.flow.current.items())
            if value.writers
            and value not in self.dirty
            and self._intactness.is_as_left_by(value, self.failure.position)
        )
        rebuilt = [self.namespace.get(value.name) for value in chosen.rebuilt if self._is_current(value)]
        live = {  # as the failure left them
            value.name: self.namespace[value.name]
            for value in chosen.rebuilt
            if self._is_current(value) and all(found.position <= self.failure.position for found in value.writers)
        }
        job = Job(
            self.failure,
            self._history_until(statements),
            [
                self._action(statement, chosen, roots, statements[at - 1] if at else None)
                for at, statement in enumerate(statements)
            ],
            self._definitions(statements[-1]),
            os.getcwd(),
            list(sys.path),
            dict(os.environ),
            gpus=int(cuda_in_use()),
            keeps_autocast=self._keeps_autocast(rebuilt),
            allowed=allowed,
            models={name: shapes for name, value in live.items() if (shapes := tensors.weight_shapes(value))},
            contents={name: found for name, value in live.items() if (found := contents_of(value, name))},
        )
        copies = 4 if any(statement.trains for statement in statements) else 1  # gradients and Adam's two moments
        frozen = tensors.weight_bytes(rebuilt)
        weights = frozen + tensors.weight_bytes(rebuilt, only_trained=True) * (copies - 1)
        return Plan(
            job,
            [*handed, *self.handover.spare(spare)],
            self._notes(chosen, roots),
            self.handover.size_of(handed),
            weights,
        )

    def from_source_alone(self, roots: list[Statement]) -> set[Statement]:
        """What `roots` need if nothing is handed over."""
        return slice_for(self.flow, roots, lambda *_: False, self._is_trained).statements

    def rests_on_users_modules(self) -> bool:
        needed = self.from_source_alone(cell) if (cell := self._cell(self.failure.position)) else ()
        return any(_is_user_module(value.imported_from or "") for found in needed for value in found.changes)

    def _is_trained(self, value: Value) -> bool:
        return is_a(self.namespace.get(value.name), *_TRAINED)

    def _cell(self, position: int) -> list[Statement]:
        return [statement for statement in self.flow.statements if statement.position == position]

    def _is_current(self, value: Value) -> bool:
        return self.flow.current.get(value.name) is value and value.name in self.namespace

    def _is_gone_since(self, value: Value) -> bool:
        """As after `del model`: it can no longer be asked where it was."""
        changers = self.flow.current[value.name].changers[:1] if value.is_replaced and not value.imported_from else []
        return any(changer.position > self.failure.position for changer in changers)

    def _may_launch(self, statement: Statement) -> bool:
        """Whether a statement can have run something on the GPU."""
        if isinstance(statement.node, _DEFINITIONS) or statement.is_setting:
            return False
        computes = any(isinstance(node, (ast.Call, ast.Subscript)) for node in ast.walk(statement.node))
        values = held_by(statement.reads | statement.changes)
        live = [self.namespace[value.name] for value in values if value.name in self.namespace]
        text = statement.execution.source.segment(statement.node)
        moves = "cuda" in text or bool(statement.calls & {"cuda", "to"})
        return computes and (moves or any(map(_is_on_gpu, live)) or any(map(self._is_gone_since, values)))

    def _slice(self, roots: list[Statement]) -> Slice:
        return slice_for(self.flow, roots, self._is_intact, self._is_trained)

    def _is_intact(self, value: Value, user: Statement) -> bool:
        if not self._is_current(value) or value in self.dirty or value.imported_from is not None:
            return False
        if any(changer.order >= user.order for changer in value.changers) or not self.handover.accepts(value.name):
            return False
        return self._intactness.holds(value, user)

    def _needed_for_same_draws(self, chosen: Slice) -> list[Statement]:
        """A statement draws the same numbers only if the draws before it in its cell are made too."""
        found = []
        for drawing in chosen.statements:
            may_shuffle = drawing.trains or isinstance(drawing.node, ast.For)
            if drawing.execution.streams_used and (may_shuffle or any(map(syntax.is_draw, drawing.calls))):
                quick = drawing.execution.seconds < QUICK_CELL_SECONDS
                before = [other for other in self._cell(drawing.position)[: drawing.index] if _may_draw(other)]
                found += [other for other in before if not other.trains and (quick or syntax.draws(other.node))]
        return [statement for statement in found if statement not in chosen.statements]

    def _rewritten_files(self, last: Statement) -> list[Statement]:
        earlier = self.flow.statements[: last.order] if self.dirty else []
        return [
            found for found in earlier if writes_files(found) and not found.trains and held_by(found.reads) & self.dirty
        ]

    def _action(
        self, statement: Statement, chosen: Slice, roots: list[Statement], previous: Statement | None
    ) -> Action:
        start = previous.order + 1 if previous else 0
        skipped = self.flow.statements[start : statement.order]
        if statement.execution.observed:
            skipped = [other for other in skipped if other.position == statement.position]
        cut_short = statement.trains or statement.execution.interrupted or statement not in chosen.essential
        return Action(
            statement.position,
            statement.index,
            [value.name for value in statement.reads],
            [value.name for value in statement.changes],
            [value.name for value, user in chosen.handed.items() if user is statement],
            after_gap=any(map(_may_draw, skipped)),
            brief=cut_short and statement not in roots,
            is_suspect=statement in roots,
            finished=statement.finished or statement in roots[-1:],
            uses_entropy=statement.uses_entropy,
        )

    def _definitions(self, last: Statement) -> list[tuple[int, int, list[str]]]:
        latest = {value.name: found for found in self.flow.statements[: last.order] for value in found.changes}
        found = {
            statement: [value.name for value in statement.changes]
            for statement in latest.values()
            if isinstance(statement.node, _DEFINITIONS)
        }
        return sorted((statement.position, statement.index, names) for statement, names in found.items())

    def _history_until(self, statements: list[Statement]) -> History:
        used = {statement.position for statement in statements}
        executions = self.history.executions[: statements[-1].position + 1]
        return History(
            [replace(run, random_states=run.random_states if at in used else {}) for at, run in enumerate(executions)],
            self.history.arguments,
        )

    def _keeps_autocast(self, rebuilt: list[Any]) -> bool:
        """Half precision is slow on a CPU, and an index fault does not depend on it, unless the weights are half."""
        layouts = map(tensors.layout_of, tensors.parameters_of(rebuilt))
        has_half_weights = any(layout and layout.dtype in ("float16", "bfloat16") for layout in layouts)
        return self.failure.may_be_nan or not self.failure.is_device_assert or has_half_weights

    def _notes(self, chosen: Slice, roots: list[Statement]) -> list[str]:
        notes = []
        training = {
            *chosen.skipped_training,
            *(found for found in chosen.statements if found.trains and found not in roots),
        }
        if in_order := sorted(training, key=lambda statement: statement.order):
            places = listing(dict.fromkeys(statement.execution.source.name for statement in in_order))
            notes.append(
                say("The training in {cells} was not repeated in full, so the weights differ from yours.", cells=places)
            )
        if not roots[-1].execution.observed:
            notes.append(
                say(
                    "dltriage was loaded after this cell ran, so its random state is unknown, and the batch order may "
                    "differ."
                )
            )
        return notes


def _may_reorder_quickly(statement: Statement) -> bool:
    orders = any(syntax.is_draw(name) or "sort" in name for name in statement.calls)
    return orders and not statement.trains and statement.execution.seconds < QUICK_CELL_SECONDS


def _may_draw(statement: Statement) -> bool:
    quiet = {"", "display", "get_ipython", "len", "print", "run_line_magic", "system"}
    return not isinstance(statement.node, _DEFINITIONS) and bool(
        statement.calls - quiet or isinstance(statement.node, ast.For)
    )


def _is_on_gpu(value: object) -> bool:
    if type(value) in (list, tuple, dict):
        items = list(value.values()) if isinstance(value, dict) else value
        return any(tensors.is_tensor(item) and not tensors.is_on_host(item) for item in items[:8])  # type: ignore[index]
    return is_a(value, *_TRAINED) or (tensors.is_tensor(value) and not tensors.is_on_host(value))


def _is_user_module(name: str) -> bool:
    return is_user_file(str(own_attributes(sys.modules.get(name)).get("__file__")))
