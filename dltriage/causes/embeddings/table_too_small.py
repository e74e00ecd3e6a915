"""An embedding has fewer rows than the largest id needs.

A table needs the largest id plus one rows. A count of distinct ids is less than that when the ids start at 1 or have
gaps, and a size may also be left over from other data. The patch changes the size where it is written. Pretrained
tables are not grown, and neither are tables for ids so sparse that they should be renumbered. Unless a fact says that
the ids are meant, such as a vocabulary of that size, growing the table is only the second of two choices.
"""

from dltriage.causes.intent.facts import accommodating
from dltriage.causes.intent.ranges import is_put_in_on_purpose, room_for
from dltriage.causes.range_rule import RangeRule
from dltriage.edits import changes
from dltriage.edits.recoding import recoding_point
from dltriage.edits.sizes import length_text, resized
from dltriage.judge.hypothesis import FITS, MEASURED, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.limit import Limit, counted_expression, own_size
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.probes.tensors import is_tensor
from dltriage.report import Finding
from dltriage.wording.phrases import place_in_words

MOST_UNUSED_ROWS = 1_000_000


class TableTooSmall(RangeRule):
    name = "table-too-small"
    families = ("embedding",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        limit, setter = mismatch.limit, mismatch.limit.setter
        if mismatch.offenders[0] < 0 or limit.is_pretrained or (setter is None and limit.maker is None):
            return None
        ids = sorted({*mismatch.values, *(mismatch.vocabulary[1].values() if mismatch.vocabulary else ())})
        needed, text = ids[-1] + 1, None
        whole = mismatch.has_seen_all or mismatch.vocabulary is not None
        if (tokenizer := mismatch.tokenizer) is not None and len(tokenizer) >= needed and not mismatch.vocabulary:
            needed, whole, text = len(tokenizer), True, length_text(mismatch.tracer, limit, tokenizer)
        elif setter and (counted := counted_expression(setter)) and needed > limit.size + 1:
            data, source = setter.scope.evaluate(counted), changes.operand(setter.source, counted)
            has_max = is_tensor(data) or is_a(data, "numpy.ndarray", "pandas.Series") or "nunique" in setter.text
            text, whole = f"int({source}.max()) + 1" if has_max else f"max({source}) + 1", True
        is_counted = setter is not None and setter.number is None and len(ids) == limit.size  # a row for each id
        own = _own_size(mismatch)
        whole = whole or is_put_in_on_purpose(mismatch, limit, needed)
        mend = resized(limit, needed, text)
        if own:
            times, rest = divmod(needed, limit.size)
            text = str(needed) if rest else f"{times} * {changes.operand(own.source, own.node)}"
            mend = [changes.replace_with_operation(own.source, own.node, text)]
        patch = changes.make_patch(
            say("Give the table {count} rows", count=needed),
            mend,
            say("every id up to {high} is real, and no saved weights must fit", high=needed - 1),
        )
        finding = self.finding(
            mismatch,
            say(
                "The embedding `{table}` has {size} rows, but the ids reach {high} and need {needed}",
                table=limit.name,
                size=limit.size,
                high=ids[-1],
                needed=needed,
            ),
            _why(limit, ids),
            say("Size the table by the largest id + 1, or renumber the ids from 0."),
            origins=[own, *limit.origins, recoding_point(mismatch), mismatch.vocabulary and mismatch.vocabulary[0]],
            patches=[patch] if whole and needed - len(ids) < MOST_UNUSED_ROWS else [],
            side="requirement",
            grounds=FITS | MEASURED.when(whole) | TELLTALE.when(whole and is_counted),
        )
        is_a_multiple = own is not None and needed % limit.size == 0  # the ids are made from the size itself
        return accommodating(finding, room_for(mismatch, limit, needed, is_counted or is_a_multiple))


def _own_size(mismatch: RangeMismatch) -> Step | None:
    """Where the table alone gets its size, if the constant behind that makes the ids too, and would grow them."""
    setter = mismatch.limit.setter
    if setter is None or setter.number is None or all(step.node is not setter.node for step in mismatch.trail):
        return None
    own = own_size(mismatch.case, mismatch.limit)
    return None if own is setter else own


def _why(limit: Limit, ids: list[int]) -> str:
    setter = limit.setter
    if setter is None and limit.model is None:
        return say("`{setting}` is {size}.", setting=limit.setting, size=limit.size)
    if setter is None:
        return say("`{setting}` was not given and stayed at {size}.", setting=limit.setting, size=limit.size)
    slots = {
        "code": setter.brief,
        "place": place_in_words(setter),
        "name": setter.variable or limit.setting,
        "size": limit.size,
    }
    if setter.number is not None:
        return say("The size comes from `{name}`, set to {size} in {place}, which does not follow the data.", **slots)
    if ids[-1] == limit.size:
        return say(
            "The size comes from `{code}` in {place}, which is off by one: the ids start at 1, or one is reserved.",
            **slots,
        )
    if len(ids) <= limit.size:
        return say(
            "`{code}` in {place} counts the distinct ids, but they are sparse: they have gaps, and were not "
            "renumbered.",
            **slots,
        )
    return say("The size comes from `{code}` in {place}, which does not cover all of the ids.", **slots)
