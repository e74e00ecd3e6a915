"""An operand that holds values which its operator does not accept: the subject of most rules."""

from __future__ import annotations

import ast
import functools
from typing import Any

from dltriage.capture.operation import Operation
from dltriage.history import syntax
from dltriage.libraries import huggingface
from dltriage.mismatch import survey
from dltriage.mismatch.batches import FailingBatch, failing_batch
from dltriage.mismatch.case import Case
from dltriage.mismatch.limit import Limit, limit_of
from dltriage.mismatch.rows import Rows, dataset_rows, rows_in
from dltriage.mismatch.survey import Survey
from dltriage.origin import words
from dltriage.origin.alterations import alters_values, is_given_by_encoder, is_unaltered, keeps_values
from dltriage.origin.markers import NAN_AS_INTEGER, filling_step, gives_minus_one, is_fallback
from dltriage.origin.naming import name_of, running_models
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tokenizing import tokenizer_used_by
from dltriage.probes.frameworks import FRAMEWORKS
from dltriage.probes.objects import attribute, class_name, is_a
from dltriage.probes.operators import Check
from dltriage.probes.tally import Tally, tally_of
from dltriage.probes.tensors import is_module, is_tensor

MOST_NAMED = 100  # rows


def range_mismatch_in(case: Case) -> RangeMismatch | None:
    if "range" not in case.memo:
        case.memo["range"] = None  # stays if looking raises, so that the failure is paid for once
        case.memo["range"] = _find(case)
    found = case.memo["range"]
    return found if isinstance(found, RangeMismatch) else None


def _find(case: Case) -> RangeMismatch | None:
    operation = case.failure.operation
    if operation is None or not operation.operator.is_range_error(case.failure.message):
        return None
    for check in operation.operator.checks(operation.arguments):
        if (tally := tally_of(check.value, check.bounds, seconds=2.0)) and tally.bad:
            return RangeMismatch(case, operation, check, tally)
    return None


class RangeMismatch:
    def __init__(self, case: Case, operation: Operation, check: Check, tally: Tally) -> None:
        self.case, self.tracer, self.observer = case, case.tracer, case.failure.observer
        self.operation, self.check, self.tally, self.bounds = operation, check, tally, check.bounds
        self.family = operation.operator.family

    @functools.cached_property
    def trail(self) -> Trail:
        written = self.operation.expression(self.check.operand)
        if isinstance(written, ast.Tuple) and self.check.part is not None:
            written = written.elts[self.check.part]
        return self.tracer.trace_in(self.operation.frame, written)

    @functools.cached_property
    def limit(self) -> Limit:
        return limit_of(self.tracer, self.operation, self.check)

    @functools.cached_property
    def name(self) -> str:
        """What the user calls the operand, or else what the library does."""
        first = self.trail.first
        if self.computed and not self.limit.is_of_positions:
            return self.computed[0].brief
        if first is not None and not self.computed and not (first.path and isinstance(first.path[0], str)):
            plain = (
                isinstance(first.node, (ast.Name, ast.Subscript))
                or not keeps_values(first.node)
                or not words.spoken_name(first.node)
                or any(is_module(step.callee) for step in first.upstream() if step.origin.line == first.origin.line)
            )
            return first.brief if plain else words.spoken_name(first.node)
        theirs = [step for step in self.trail.steps if isinstance(step.node, ast.arg) and not step.source.is_users]
        names = [getattr(step.node, "arg", "") for step in theirs] or [
            words.spoken_name(step.node) for step in self.trail.steps
        ]
        if self.family == "embedding" and self.limit.is_of_positions:
            return "position_ids"
        return next(
            (name for name in reversed(names) if name not in ("", "self", "inputs", "kwargs", "batch")),
            self.check.operand,
        )

    @functools.cached_property
    def computed(self) -> tuple[Step, Step] | None:
        """Where a library made the offenders of a tensor that has none: its expression, and that tensor."""
        for step in self.trail.steps:
            if step.path or not alters_values(step) or any(later.source.is_users for later in step.route()):
                continue
            given = [found for found in step.upstream() if isinstance(found.node, ast.arg) and not found.path]
            tallies = [(found, tally) for found in given if (tally := self._count(found))]
            if tallies and not any(survey.holds_offenders(tally, self.tally) for _, tally in tallies):
                return step, tallies[-1][0]
        return None

    def _count(self, parameter: Step) -> Tally | None:
        value = parameter.scope.lookup(getattr(parameter.node, "arg", ""), parameter.node)
        return tally_of(value, self.bounds) if is_tensor(value) else None

    @functools.cached_property
    def rows(self) -> Rows | None:
        """Where the offenders are in the user's own data, if that is known and they are few enough to name."""
        data, whole = self.data, self.survey
        source = survey.source_survey(self.trail, data) if 0 < len(data.offenders) <= MOST_NAMED else None
        if source and source.step and source.tally.rows >= data.rows + (not whole and not source.step.path):
            whole = source
        if whole is None or not whole.tally.complete or whole.tally.rows < 2 or whole.tally.bad_row_count > MOST_NAMED:
            return None
        if whole.step:
            return rows_in(self.case, whole.step, whole.tally.bad_rows, whole.tally.rows)
        return self.rows_of_dataset(whole.tally.bad_rows) if whole.total_rows == whole.tally.rows else None

    def rows_of_dataset(self, positions: list[Any], batch: FailingBatch | None = None) -> Rows:
        found = batch or self.batch
        return dataset_rows(self.case, found and attribute(found.batch.loader, "dataset"), positions, self.trail)

    @functools.cached_property
    def checker(self) -> str:
        """The loss, table or operator that refused it, as the user knows it."""
        owner = self.operation.frame.locals.get("self")
        if self.family == "embedding":
            return self.limit.name
        if not self.is_called_by_user and (models := running_models(self.tracer)):
            return class_name(models[0])
        if is_a(owner, "torch._Loss"):
            return name_of(self.tracer, owner)
        return self.operation.operator.name.strip("_")

    @property
    def is_called_by_user(self) -> bool:
        """Whether the user's own line calls the operator, or the torch layer or loss that does."""
        frame = self.operation.frame
        while frame.caller and frame.package in (*FRAMEWORKS, "dltriage"):
            frame = frame.caller
        return frame.is_users

    @functools.cached_property
    def batch(self) -> FailingBatch | None:
        return failing_batch(self.observer, self.check.value, self.trail, self.tally) if self.observer else None

    @functools.cached_property
    def survey(self) -> Survey | None:
        """All the data that the operand is drawn from. Outside a rerun, only what lies ready in memory."""
        stored = survey.stored_survey(self.trail, self.tally)
        if self.observer and self.batch:
            loader = self.batch.batch.loader
            found = survey.loader_survey(self.observer, loader, self.batch.field, self.bounds, self.batch.column)
            if found and found.tally.bad:
                found.also_seen = set(stored.tally.values) if stored else set()
                return found
        if stored and (stored.tally.size > self.tally.size or not self._is_one_of_many):
            return stored
        if not self._is_one_of_many:
            return Survey(self.tally, self.trail.first)
        return None

    @property
    def _is_one_of_many(self) -> bool:
        """Whether the operand is a batch: a loop or a trainer hands it out."""
        for step in self.trail.steps:
            looped = step.write and isinstance(step.write.node, (ast.For, *syntax.COMPREHENSIONS))
            redrawn = syntax.is_draw(step.callee_name) and (
                step.scope.function or step.source.enclosing(step.node, syntax.LOOPS)
            )
            if looped or redrawn or step.callee_name.endswith("DataLoader") or ... in step.path[:1]:
                return True
        return False

    @property
    def data(self) -> Tally:
        """The widest view of the data that there is."""
        return self.survey.tally if self.survey else self.tally

    @property
    def has_seen_all(self) -> bool:
        return self.survey is not None and self.survey.tally.complete

    @functools.cached_property
    def values(self) -> list[int]:
        """Every distinct value known, in this split and in others."""
        return sorted({*self.data.values, *self.tally.values, *(self.survey.also_seen if self.survey else ())})

    @property
    def offenders(self) -> list[int]:
        return [value for value in self.values if not self.bounds.accepts(value)]

    @functools.cached_property
    def vocabulary(self) -> tuple[Step, dict[Any, int]] | None:
        return survey.vocabulary_on(self.trail, self.tally)

    @functools.cached_property
    def tokenizer(self) -> Any:
        """The tokenizer that made the ids: one on the trail, or else the only one in reach that knows them."""
        for step in self.trail:
            if huggingface.is_tokenizer((used := tokenizer_used_by(step) or step).value):
                return used.value
        held = {id(value): value for value in self.case.failure.namespace.values() if huggingface.is_tokenizer(value)}
        able = [found for found in held.values() if len(found) > max(self.tally.offenders, default=0)]
        return able[0] if len(able) == 1 else None

    @property
    def is_tokenized(self) -> bool:
        """Whether labels are a tokenizer's ids, whose numbering is not the user's to change."""
        return self.family == "label" and self.limit.setting == "vocab_size" and self.tokenizer is not None

    @functools.cached_property
    def is_example(self) -> bool:
        """Whether the rerun made these values itself, so that the real run may have had others."""
        observer = self.observer
        if observer is None:
            return False
        if observer.is_made_up(self.check.value):
            return True
        steps = [
            step
            for step in self.trail.steps
            if not any(_is_one_of(later, observer.handed_names) for later in step.route())
        ]
        if any(getattr(step.node, "id", None) in observer.unfaithful_names for step in steps):
            return True
        drawn = any(syntax.is_draw(step.callee_name) or syntax.draws(_selector(step)) for step in steps)
        computed = any(map(_is_computed, steps))
        escapes = observer.leaked and any(_leaves_tensors(step) for step in steps)
        return (drawn and (observer.lost_random_numbers or escapes)) or (computed and escapes)

    @property
    def rests_on_model_outputs(self) -> bool:
        """Whether the values or their limit came out of a model by way of plain numbers, which carry no mark."""
        leaving = [step for step in (*self.trail.steps, *self.limit.trail.steps) if _leaves_tensors(step)]
        return any(_is_computed(earlier) for step in leaving for earlier in step.upstream())

    def markers(self, value: int) -> list[tuple[Step, Step | None]]:
        """Each place that writes `value` into the operand, with the step that puts it among the data."""
        return [
            (step, filling_step(step))
            for step in self.trail.literals(value)
            if is_unaltered(step) or is_given_by_encoder(step) or "ones" in step.origin.source
        ]

    @property
    def silent_encoder(self) -> Step | None:
        """The step that made the offending -1, where it is one that gives that to unknown values without a word."""
        encoders = (step for step in self.trail if gives_minus_one(step) and is_unaltered(step))
        return next(encoders, None) if self.tally.offenders == [-1] else None

    @property
    def marks_unknowns(self) -> bool:
        """Whether an offender stands for "missing" or "not in the mapping", so that it is no class of its own."""
        fillers = (filler for value in self.offenders[:4] for _, filler in self.markers(value))
        is_given = any(filler and is_fallback(filler) for filler in fillers)
        return is_given or self.silent_encoder is not None or NAN_AS_INTEGER in self.offenders

    @property
    def data_origins(self) -> list[Step | None]:
        """Where the data came from, for when no single line is at fault."""
        stored = survey.stored_survey(self.trail, self.tally)
        route = list(stored.step.route()) if stored and stored.step else []
        ends = [step for step in self.trail.ends if not isinstance(step.node, (ast.Constant, ast.arg, ast.Name))]
        altered = next((step for step in self.trail if alters_values(step) and step.write), None)
        return [altered, *ends[::-1][:1], *route[:1], *ends[::-1][1:2], self.trail.first, self.case.site]


def _is_one_of(step: Step, names: set[str]) -> bool:
    return (
        isinstance(step.node, ast.Name) and step.node.id in names and step.value is step.scope.globals.get(step.node.id)
    )


def _is_computed(step: Step) -> bool:
    return is_module(step.callee) or step.callee_name in ("argmax", "generate")


def _leaves_tensors(step: Step) -> bool:
    is_builtin = isinstance(getattr(step.node, "func", None), ast.Name)
    return step.callee_name in (("int", "float") if is_builtin else ("item", "numpy", "tolist"))


def _selector(step: Step) -> ast.AST:
    """The code that chooses among values without being on their trail: an index or a condition."""
    return getattr(step.node, "slice", None) or getattr(step.node, "test", None) or ast.Pass()
