"""A deep-learning library refused a tensor, an array or a batch, for a reason that no other rule recognises.

The card makes no guess. It shows what the library asked for, in its message and its own check, and what it was given:
each operand's shape, dtype and device, and the steps that made it.
"""

from collections.abc import Iterator

from dltriage.causes.call_rule import CallRule
from dltriage.judge.hypothesis import RESTATES
from dltriage.messages import say, shorten
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.refusal import OwnCheck, arrays_given, is_refusal, own_check, speaks_of_tensors
from dltriage.mismatch.samples import row_being_read
from dltriage.probes.objects import UNKNOWN
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes
from dltriage.wording.measures import value_in_words
from dltriage.wording.rows import rows_of_data


class FailedOperation(CallRule):
    name = "tensor-operation"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        site = mismatch.site
        if site is None or not is_refusal(mismatch):
            return None
        gone = [f"`{operand.name}`" for operand in mismatch.operands if operand.value is UNKNOWN]
        gone = gone if speaks_of_tensors(mismatch) else []
        if gone:
            mismatch.case.lack("operands")
        if mismatch.topic == "device":
            mismatch.case.rerun_device = "cuda"
        row, check = row_being_read(mismatch), own_check(mismatch)
        operation = check.owner if check and mismatch.layer is None else mismatch.name
        return self.finding(
            mismatch,
            say("`{operation}` failed in `{code}`", operation=operation, code=site.brief),
            say("No known cause fits. These are the values that it was given."),
            evidence=[
                Evidence(say("Error"), shorten(mismatch.failure.error.message, 300)),
                _check_row(mismatch, check) if check else None,
                shapes.all_operands_row(mismatch),
                *_array_rows(mismatch),
                Evidence(say("Gone"), say("{names} was a temporary value.", names=gone[0])) if gone else None,
                Evidence(say("When"), say("While reading {row}.", row=rows_of_data(row))) if row is not None else None,
                *(shapes.layers_row(mismatch, operand) for operand in mismatch.tensors[:1]),
            ],
            grounds=RESTATES,
        )


def _check_row(mismatch: CallMismatch, check: OwnCheck) -> Evidence:
    slots = {"owner": check.owner, "code": shorten(check.condition.text, 120)}
    text = (
        say("`{owner}` requires `{code}`.", **slots)
        if check.is_assert
        else say("`{owner}` raises this where `{code}`.", **slots)
    )
    is_real = mismatch.failure.observer is None
    measures = ((name, value_in_words(value, is_real)) for name, value in check.values.items())
    told = [say("`{name}` is {measure}.", name=name, measure=measure) for name, measure in measures if measure]
    return Evidence(say("Check"), " ".join([text, *told[:3]]))


def _array_rows(mismatch: CallMismatch) -> Iterator[Evidence]:
    for operand in arrays_given(mismatch):
        # A table's values no longer say which column they are from.
        for step in list(operand.trail)[:2]:
            if not step.path and step.value is not UNKNOWN and (measure := value_in_words(step.value)):
                yield Evidence(say("Given"), say("`{name}` is {measure}.", name=step.brief, measure=measure))
                if not step.text.endswith((".values", ".to_numpy()")):
                    break
