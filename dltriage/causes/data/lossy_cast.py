"""A cast changed the labels or ids, so they are no longer those of the data.

An integer cannot be NaN, so a missing value turns into a huge negative number. A narrow type such as `int8` wraps
around, and a fraction is cut off. The rule repeats the cast on the stored data, and fires where that changes it and
gives the refused values. A narrow type is widened. What a missing value or a fraction means is left to the user.
"""

from __future__ import annotations

import ast
import re
import warnings
from typing import Any

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import listing, say, sentences
from dltriage.mismatch.lookups import Misses, misses_on
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.survey import data_at
from dltriage.origin.alterations import alters_values, is_unaltered
from dltriage.origin.markers import NAN_AS_INTEGER
from dltriage.origin.steps import Step
from dltriage.probes.tally import as_array
from dltriage.report import Finding
from dltriage.wording.phrases import number_in_words, place_in_words
from dltriage.wording.rows import advice_on, misses_in_words

_TAKE_A_TYPE = frozenset("array as_tensor asarray astype tensor to to_numpy type".split())
_SPELLINGS = {"long": "int64", "int": "int64", "LongTensor": "int64", "byte": "uint8", "char": "int8", "short": "int16"}
_NARROW = ("int8", "uint8", "int16", "uint16")
_LEAVE_GAPS = ("map", "merge", "join", "reindex", "to_numeric", "cut", "shift")


class LossyCast(RangeRule):
    name = "lossy-cast"
    families = ("label", "embedding", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        casts = [(step, kind) for step in mismatch.trail if is_unaltered(step) and (kind := _integer_type(step))]
        if mismatch.tally.offenders == [NAN_AS_INTEGER]:
            misses = misses_on(mismatch.trail)
            if misses and misses.are_other_forms:
                return None  # nothing is missing
            return self._missing(mismatch, casts[-1][0] if casts else None, misses)
        for cast, kind in reversed(casts):
            before = _stored_before(cast)
            if before is None or not (changed := _changed_by(before, kind, mismatch.tally.offenders)):
                continue
            if any(value % 1 for value in changed):
                return self._cut_off(mismatch, cast, changed) if mismatch.family == "label" else None
            if set(changed.values()) >= set(mismatch.tally.offenders) and all(map(mismatch.bounds.accepts, changed)):
                return self._wrapped(mismatch, cast, kind, changed)
        return None

    def _missing(self, mismatch: RangeMismatch, cast: Step | None, misses: Misses | None) -> Finding:
        rows, maker = mismatch.rows, next(iter(mismatch.trail.calls(*_LEAVE_GAPS)), None)
        made = None
        if misses:
            maker, made = misses.step, misses_in_words(misses)
        elif maker and not (rows and rows.file) and not maker.path:
            made = say(
                "`{call}` in {place} leaves NaN where it has no value to give, as for one that is not in a mapping.",
                call=maker.callee_name,
                place=place_in_words(maker),
            )
        readers = [step for step in mismatch.trail if step.callee_name.startswith("read_")]
        return self.finding(
            mismatch,
            say("Some values of `{name}` are missing", name=(rows and rows.column) or mismatch.name),
            sentences(
                made, say("An integer cannot be NaN, so the cast turns each of them into a huge negative number.")
            ),
            advice_on(rows),
            origins=[maker if made else None, cast, *readers[:1], *mismatch.data_origins],
            with_data=False,
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )

    def _wrapped(self, mismatch: RangeMismatch, cast: Step, kind: str, changed: dict[Any, int]) -> Finding:
        written = _written_type(cast)
        wider = written and re.sub(r"\w+(?=\W*$)", "int64", cast.source.segment(written))
        mend = [changes.replace(cast.source, written, wider)] if written and wider else []
        if written is None and isinstance(cast.node, ast.Call):
            mend = [changes.rename_callee(cast.source, cast.node, "long")]
        return self.finding(
            mismatch,
            say("The cast to {kind} changes the values, as they do not fit into it", kind=kind),
            _changes_in_words(cast, changed),
            say("Use int64. Renumbering or ignoring the results would keep the damage."),
            origins=[cast],
            patches=[changes.make_patch(say("Cast to int64"), mend, say("there is memory for the wider type"))],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )

    def _cut_off(self, mismatch: RangeMismatch, cast: Step, changed: dict[Any, int]) -> Finding:
        return self.finding(
            mismatch,
            say("The labels are fractions, and a cast cuts them off"),
            _changes_in_words(cast, changed),
            say("Only you can decide: predict a number with a regression loss, or give each value a class."),
            origins=[cast, *mismatch.data_origins],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _written_type(step: Step) -> ast.expr | None:
    if not isinstance(step.node, ast.Call) or step.callee_name not in _TAKE_A_TYPE:
        return None
    return syntax.argument(step.node, 0 if step.callee_name in ("astype", "to", "type") else None, "dtype")


def _integer_type(step: Step) -> str | None:
    """NumPy's name for the type that the step casts to."""
    written = _written_type(step)
    name = (syntax.string(written) or syntax.last_name(written)) if written else step.callee_name
    name = _SPELLINGS.get(name, name)
    return name if name in ("int64", "int32", *_NARROW) and (written or name != step.callee_name) else None


def _stored_before(cast: Step) -> Any:
    """The nearest numbers that went into a cast. What is computed for it, as for bins, is meant to be cut."""
    for step in list(cast.upstream())[1:]:
        if alters_values(step):
            break
        if (array := as_array(data_at(step))) is not None and array.ndim:
            return array
    return None


def _changed_by(before: Any, kind: str, offenders: list[int]) -> dict[Any, int]:
    """Each value that the cast changes, with what it becomes. Empty unless the offenders are among its results."""
    import numpy

    values = numpy.unique(before[numpy.isfinite(before)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = values.astype("int64").astype(kind)
    changed = results != values
    pairs = zip(values[changed].tolist(), results[changed].tolist(), strict=True)
    return dict(pairs) if numpy.isin(offenders, results).all() else {}


def _changes_in_words(cast: Step, changed: dict[Any, int]) -> str:
    pairs = [say("{old} into {new}", old=number_in_words(old), new=new) for old, new in list(changed.items())[:3]]
    return say("`{code}` in {place} turns {pairs}.", code=cast.brief, place=place_in_words(cast), pairs=listing(pairs))
