"""A mapping misses values that it does have, in another form.

`read_csv` reads codes such as `02134` as numbers, which drops their zeros, and reads `None` or `NA` as missing. Other
keys differ only in case or spaces. All that miss then share one default, so a row or a class for "unknown" would merge
real categories. The rule fires where every value that misses is another form of a key.
"""

from __future__ import annotations

import ast
from typing import Any

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import listing, say, sentences, shorten
from dltriage.mismatch.lookups import Misses, misses_on
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.paths import last_field
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.report import Finding, Patch
from dltriage.wording.phrases import place_in_words


class KeysInAnotherForm(RangeRule):
    name = "keys-in-another-form"
    families = ("label", "embedding", "index")

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        misses = misses_on(mismatch.trail) if mismatch.marks_unknowns else None
        if misses is None or not misses.are_other_forms:
            return None
        meant = misses.meant()
        readers = mismatch.tracer.trace(misses.asked).calls("read_csv", "read_table", "read_excel")
        why, patch = _misread(readers[0], misses, meant) if readers else (None, None)
        pairs = (say("{found} for {key}", found=_shown(key), key=_shown(known)) for key, known in meant.items())
        slots = {"name": misses.asked.brief, "table": misses.table.brief}
        return self.finding(
            mismatch,
            say("`{name}` misses keys of `{table}`, because it has them in another form", **slots),
            sentences(say("It has {pairs}.", pairs=listing(pairs, 4)), why),
            say("Give the data the form of the keys. An id for unknown values would merge real categories."),
            origins=[readers[0] if why else None, misses.step],
            patches=[patch or _cleaned(misses, meant)],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )


def _shown(key: object) -> str:
    return "NaN" if key is None else f"`{shorten(repr(key), 24)}`"


def _misread(reader: Step, misses: Misses, meant: dict[Any, Any]) -> tuple[str | None, Patch | None]:
    """Where the reader took text for a number, or for a missing value."""
    assert isinstance(reader.node, ast.Call)
    column, slots = last_field(reader.path), {"reader": reader.callee_name, "place": place_in_words(reader)}
    if list(meant) == [None]:
        why = say("`{reader}` in {place} reads the word {word} as a missing value.", word=_shown(meant[None]), **slots)
        mend = builders.with_keywords(reader, keep_default_na="False", na_values='[""]')
        mend *= syntax.keyword(reader.node, "na_values") is None
        return why, changes.make_patch(say("Read only empty cells as missing"), mend, say("the word names a class"))
    is_numbers = attribute(misses.asked.value, "dtype") and misses.asked.value.dtype.kind in "iuf"
    if not column or not is_numbers or not all(type(key) is str for key in misses.known):
        return None, None
    why = say("`{reader}` in {place} reads the column as numbers, which have no leading zeros.", **slots)
    mend = builders.with_keywords(reader, dtype=f"{{{builders.quoted(column)}: str}}")
    mend *= syntax.keyword(reader.node, "dtype") is None
    return why, changes.make_patch(say("Read `{column}` as text", column=column), mend, say("the column holds codes"))


def _cleaned(misses: Misses, meant: dict[Any, Any]) -> Patch | None:
    """Only by a cleaning that leaves the keys themselves as they are."""
    is_column = misses.step.callee_name == "map" and is_a(misses.asked.value, "pandas.Series")
    pairs = [*meant.items(), *zip(misses.known, misses.known, strict=True)]
    if not all(type(key) is type(known) is str for key, known in pairs):
        return None
    given = misses.step.receiver if is_column else misses.step.arguments[0]
    for method in ("", "lower", "upper"):
        if given and all(getattr(key.strip(), method or "strip")() == known for key, known in pairs):
            suffix = "".join(f"{'.str' * is_column}.{name}()" for name in ("strip", method) if name)
            title, assumption = say("Clean the values before the lookup"), say("case and spaces mean nothing here")
            return changes.make_patch(title, [builders.appended(given, suffix)], assumption)
    return None
