"""A few rows of otherwise healthy data hold a value that is no class or id.

Codes such as 99, 999 or -1 for "missing", and typing mistakes, show as rare values far from the rest. Whether to
correct those rows, drop them or ignore them depends on what they mean, so there is no patch. Growing the model or
clamping the values would train on them in silence.
"""

from dltriage.messages import listing, say
from dltriage.report import Finding
from dltriage.rules.inquiry.phrases import rows_in_words
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.recoding import recoding_point
from dltriage.rules.inquiry.violation import Violation

MOST_SHARE = 0.05


class JunkRows(RangeRule):
    name = "junk-rows"
    families = ("label", "embedding")
    rank = 58

    def explain(self, violation: Violation) -> Finding | None:
        data, size = violation.data, violation.limit.size
        if not violation.has_seen_all or data.rows < 20 or data.bad_row_count > max(3, data.rows * MOST_SHARE):
            return None
        if (
            violation.vocabulary
            or len(data.accepted) < size * 0.8
            or (violation.family == "embedding" and data.size > data.rows)
        ):
            return None
        if size in data.offenders and (
            0 not in data.counts or (len(data.offenders) == 1 and violation.family == "embedding")
        ):
            return None
        if len(data.values) <= size:
            return None  # there is a class for each of them
        continues = data.offenders == list(range(size, size + len(data.offenders)))
        if continues and data.bad >= min(data.counts[value] for value in data.accepted) / 2:
            return None  # as common as a real class
        slots = {"count": data.bad_row_count, "rows": data.rows, "values": listing(data.offenders)}
        return self.finding(
            violation,
            say("1 of {rows} rows holds {values}, unlike all the others", **slots)
            if data.bad_row_count == 1
            else say("{count} of {rows} rows hold {values}, unlike all the others", **slots),
            say(
                "The other {good} rows are in range, so the model is sized correctly and this is most likely "
                "junk or a code for a missing value.",
                good=data.rows - data.bad_row_count,
            ),
            say(
                "Only you can decide: correct the data at its source, or leave out {rows} on purpose.",
                rows=rows_in_words(data.bad_rows),
            ),
            origins=[recoding_point(violation), *violation.data_origins],
        )
