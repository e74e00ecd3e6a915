"""One class is spelt in several ways, and each spelling got a number of its own.

The rule fires where the classes fit the head once case and spaces are ignored. There is no patch, as the numbers of the
other classes change too. A larger head would remove the error, and teach the model to tell the spellings apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from dltriage.causes.range_rule import RangeRule
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import listing, say, shorten
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.survey import MOST_LISTED, data_at
from dltriage.origin.steps import Step
from dltriage.probes.containers import named_entries
from dltriage.probes.objects import attribute, is_a, is_trusted
from dltriage.report import Finding


class SpeltTwice(RangeRule):
    name = "class-spelt-twice"
    families = ("label",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        size = mismatch.limit.size
        for step, names in _class_names(mismatch) if mismatch.offenders[:1] >= [size] else ():
            spellings = defaultdict(list)
            for name in sorted(names):
                spellings[" ".join(name.lower().split())].append(name)
            if not len(spellings) == size <= mismatch.values[-1] < len(names):
                continue
            doubled = [name for group in spellings.values() if len(group) > 1 for name in group]
            return self.finding(
                mismatch,
                say("The {size} classes are spelt in {count} ways, and each got a number", size=size, count=len(names)),
                say(
                    "{names} differ only in case or spaces.",
                    names=listing(f"`{shorten(repr(n), 24)}`" for n in doubled),
                ),
                say("Clean the names before encoding them, as with `.str.strip().str.lower()`. Do not grow the head."),
                origins=[step, *mismatch.data_origins],
                side="upstream",
                grounds=TELLTALE | STEP | MEASURED,
            )
        return None


def _class_names(mismatch: RangeMismatch) -> Iterator[tuple[Step, set[str]]]:
    """The distinct texts in each encoder, mapping or column that the labels come from."""
    for step in mismatch.trail:
        value = attribute(step.value, "classes_") if is_a(step.value, "sklearn.LabelEncoder") else data_at(step)
        if is_a(value, "pandas.Series", "numpy.ndarray") and is_trusted(value) and value.ndim == 1:
            value = value[:MOST_LISTED].tolist() if value.dtype.kind in "OU" else None
        texts = value[:MOST_LISTED] if type(value) is list else list(named_entries(value))
        if texts and all(type(text) is str for text in texts):
            yield step, set(texts)
