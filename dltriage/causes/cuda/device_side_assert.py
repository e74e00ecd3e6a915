"""A GPU kernel failed one of its own checks, or touched memory that is not its own.

GPU work is queued, so the error surfaces at a later line than the one that caused it, often behind a cuBLAS or cuDNN
error. After it no value on the GPU can be read. Where the kernel's assertion text was captured, it narrows the cause to
a family of operators; the value and the line take a rerun on the CPU. A fault that the CPU does not show takes a rerun
on the GPU with blocking launches, which gives the true line.
"""

from dltriage.capture.device_assert import MEMORY_FAULT
from dltriage.causes.rule import CAUSE, Rule
from dltriage.judge.hypothesis import CONTRACT, MEASURED, NO_GROUNDS, RESTATES, STEP, hypothesis
from dltriage.messages import say, shorten
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case, origins_of
from dltriage.probes.operators import Family
from dltriage.probes.pytorch import guarded
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes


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
        assertion, evidence = failure.assertion, []
        explanation = say("The line above is where the error surfaced, not where it happened.")
        if fault := MEMORY_FAULT.search(failure.message):
            case.rerun_device = "cuda"
            headline = say("A GPU kernel crashed: {fault}", fault=fault[0])
            return hypothesis(self.name, headline, explanation, grounds=NO_GROUNDS)
        if "device-side assert" not in failure.message:
            explanation = say("The error above only follows from an earlier device-side assert, at another line.")
        if assertion:
            text = say(
                "`{condition}` failed in {file}.",
                condition=shorten(assertion.condition.replace("`", "'"), 120),
                file=assertion.file,
            )
            evidence.append(Evidence(say("Assertion"), text))
        families = assertion.families if assertion else ()
        advice = say("Next time, `%dltriage guard on` stops such a call in time, and keeps the GPU alive.")
        if guarded.is_set():
            advice = say("The guard is on, but this call got past it.")
        return hypothesis(
            self.name, _headline(families), explanation, advice, evidence, grounds=RESTATES.when(families)
        )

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


def _headline(families: tuple[Family, ...]) -> str:
    match families:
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
