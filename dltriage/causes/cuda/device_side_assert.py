"""A GPU kernel failed one of its own checks, or touched memory that is not its own.

GPU work is queued, so the error surfaces at a later line than the one that caused it, often behind a cuBLAS or cuDNN
error. After it no value on the GPU can be read. Where the kernel's assertion text was captured, it narrows the cause to
a family of operators; the value and the line take a rerun on the CPU. A fault that the CPU does not show takes a rerun
on the GPU with blocking launches, which gives the true line.
"""

import re

from dltriage.capture.assertions import Assertion
from dltriage.capture.device_assert import MEMORY_FAULT
from dltriage.capture.logs.logged import Logged
from dltriage.causes.reading import Reading, reads
from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import CONTRACT, FITS, MEASURED, NO_GROUNDS, RESTATES, STEP, TELLTALE, hypothesis
from dltriage.messages import say, sentences, shorten
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case, origins_of
from dltriage.probes.pytorch import guarded
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes

_CHECKS = {
    "embedding": "ids.min(), ids.max(), embedding.num_embeddings",
    "label": "labels.min(), labels.max(), logits.shape",
    "index": "index.min(), index.max(), x.shape",
    "probability": "output.min(), output.max(), target.min(), target.max()",
    "sampling": "logits.isnan().any()",
}


class DeviceSideAssert(Rule):
    name = "device-side-assert"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if not failure.is_device_assert:
            return None
        if failure.observer:
            return self._with_blocking_launches(case, failure.observer.call is not None)
        case.lack("values")
        assertion = failure.assertion
        explanation = say("The traceback shows where the error surfaced, not where it happened.")
        if fault := MEMORY_FAULT.search(failure.message):
            case.rerun_device = "cuda"
            headline = say("A GPU kernel crashed: {fault}", fault=fault[0])
            return hypothesis(self.name, headline, explanation, grounds=NO_GROUNDS)
        if "device-side assert" not in failure.message:
            explanation = say("The error above only follows from an earlier device-side assert, at another line.")
        advice = say("Next time, `%dltriage guard on` stops such a call in time, and keeps the GPU alive.")
        if guarded.is_set():
            advice = say("The guard is on, but this call got past it.")
        grounds = RESTATES.when(assertion and assertion.check)
        return hypothesis(self.name, _headline(assertion), explanation, advice, _rows(assertion), grounds=grounds)

    def _with_blocking_launches(self, case: Case, is_torchs: bool) -> Finding:
        code, mismatch = case.site.brief if case.site else "", call_mismatch_in(case)
        running = case.tracer.running()[::-1]
        if not is_torchs:
            return hypothesis(
                self.name,
                say("A custom GPU kernel faults in `{code}`, or just before it", code=code),
                say("Every torch operation up to this line completed, so the kernel was launched by other code."),
                origins=origins_of(running),
                grounds=RESTATES | STEP,
            )
        operands = shapes.all_operands_row(mismatch)
        return hypothesis(
            self.name,
            say("The GPU kernel of `{operation}` faults, in `{code}`", operation=mismatch.name, code=code),
            say("With blocking launches this is the true line. Why the kernel faults is not known."),
            evidence=[operands] if operands else [],
            origins=origins_of(running),
            grounds=CONTRACT | STEP | MEASURED,
        )


def _rows(assertion: Assertion | None) -> list[Evidence]:
    if assertion is None:
        return []
    condition, check = shorten(assertion.condition.replace("`", "'"), 120), assertion.check
    said = say("`{condition}` failed in {file}.", condition=condition, file=assertion.file)
    if check is None:
        return [Evidence(say("Assertion"), said)]
    meaning = say(
        "That is the check of {operations}: {requirement}.",
        operations=" / ".join(f"`{name}`" for name in check.operations),
        requirement=check.requirement,
    )
    return [Evidence(say("Assertion"), sentences(said, meaning))]


def _headline(assertion: Assertion | None) -> str:
    if assertion and not assertion.check:
        return say("A GPU kernel failed a check that dltriage does not know")
    if assertion and assertion.check and not assertion.families:
        return say("The GPU kernel of `{operation}` refused its operands", operation=assertion.check.operations[0])
    match assertion.families if assertion else ():
        case ("label",):
            return say("A GPU kernel was given a class label outside its range")
        case ("probability",):
            return say("A GPU kernel was given a probability that is NaN or outside 0 to 1")
        case ("sampling",):
            return say("A GPU kernel was asked to sample from NaN, infinite or negative probabilities")
        case ("embedding", *_):
            return say("A GPU kernel was given an id or index outside its table")
        case ("index", *_):
            return say("A GPU kernel was given an index outside its tensor")
    return say("A GPU kernel failed a check, usually of an index, a label or a probability")


@reads(
    rf"device-side assert triggered|HSA_STATUS_ERROR_EXCEPTION|CUBLAS_STATUS_|"
    rf"CUDNN_STATUS_|cuDNN error|{MEMORY_FAULT.pattern}"
)
def from_text(log: Logged, _: re.Match[str]) -> Reading:
    assertion, is_said = log.assertion, "device-side assert triggered" in log.text
    headline, families = _headline(assertion), assertion.families if assertion else ()
    why = say("GPU work is asynchronous, so the traceback shows a later line than the guilty one.")
    advice = say(
        "The GPU is unusable until that process or kernel is restarted. For the true line and the value, run it "
        "again with dltriage, or on the CPU, or with `CUDA_LAUNCH_BLOCKING=1`."
    )
    if assertion and not is_said:
        why = say("The error in the traceback is only a consequence of that assert: GPU work is asynchronous.")
    elif not assertion and (fault := MEMORY_FAULT.search(log.text)):
        headline = say("A GPU kernel crashed: {fault}", fault=fault[0])
    elif not assertion and not is_said and "HSA_" not in log.text:
        headline = say("A CUDA library failed, after an earlier fault or for lack of GPU memory")
        why = sentences(why, say("A version of CUDA or cuDNN that does not fit the GPU or torch has the same effect."))
    usual = {
        "embedding": say("The usual causes are a token beyond the vocabulary, or a sequence beyond the last position."),
        "label": say("The labels may start at 1, or the head (`num_labels`, `out_features`) may have too few outputs."),
        "sampling": say(
            "Usual causes are a temperature of 0, a softmax row that is fully masked, and overflow in half precision."
        ),
    }
    family = families[0] if families else ""
    return Reading(
        DeviceSideAssert.name,
        headline,
        sentences(why, usual.get(family)),
        advice,
        _CHECKS.get(family, "CUDA_LAUNCH_BLOCKING=1"),
        evidence=_rows(assertion),
        grounds=(FITS | TELLTALE) if assertion and assertion.check else RESTATES.when(assertion),
    )
