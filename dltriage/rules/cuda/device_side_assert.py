"""A GPU kernel failed one of its own checks.

GPU work is queued, so the error surfaces at a later line than the one that caused it, often behind a cuBLAS or cuDNN
error. After it no value on the GPU can be read. Where the kernel's assertion text was captured, it narrows the cause to
a family of operators; the value and the line take a rerun on the CPU.
"""

from dltriage.messages import say, shorten
from dltriage.probes.operators import Family
from dltriage.report import Evidence, Finding
from dltriage.rules.case import Case
from dltriage.rules.rule import Rule


class DeviceSideAssert(Rule):
    name = "device-side-assert"

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if not failure.is_device_assert:
            return None
        case.lack("values")
        assertion, evidence = failure.assertion, []
        explanation = say("The line above is where the error surfaced, not where it happened.")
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
        return Finding(
            self.name, "likely" if families else "possible", _headline(families), explanation, evidence=evidence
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
