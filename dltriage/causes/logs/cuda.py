"""A failed GPU kernel, and the errors that follow from it."""

from __future__ import annotations

from re import Match

from dltriage.capture.device_assert import MEMORY_FAULT
from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.judge.hypothesis import FITS
from dltriage.messages import say, shorten
from dltriage.report import Evidence


@reads(rf"device-side assert|CUBLAS_STATUS_|CUDNN_STATUS_|cuDNN error|{MEMORY_FAULT.pattern}")
def device_assert(log: Logged, _: Match[str]) -> Reading:
    assertion, is_said = log.assertion, "device-side assert" in log.text
    why = say("GPU work is asynchronous, so the traceback shows a later line than the guilty one.")
    if assertion and not is_said:
        why = say("The error in the traceback is only a consequence of that assert: GPU work is asynchronous.")
    headline, check = {
        "embedding": (
            say("An id or index is out of range in an embedding lookup or `index_select`"),
            "ids.min(), ids.max(), embedding.num_embeddings",
        ),
        "label": (
            say("A class label is out of range for the loss's number of classes"),
            "labels.min(), labels.max(), logits.shape",
        ),
        "index": (
            say("An index is out of range in `gather`, `scatter`, `one_hot` or `x[index]`"),
            "index.min(), index.max(), x.shape",
        ),
        "probability": (
            say("`BCELoss` is given NaN or a value outside 0 to 1, such as a logit without a sigmoid"),
            "output.min(), output.max(), target.min(), target.max()",
        ),
        "sampling": (say("Sampling is given NaN, infinite or negative probabilities"), "logits.isnan().any()"),
    }.get(assertion.families[0] if assertion and assertion.families else "", ("", "CUDA_LAUNCH_BLOCKING=1"))
    if assertion and assertion.families[:1] == ("embedding",):
        usual = say("The usual causes are a token beyond the vocabulary, or a sequence beyond the last position.")
        why = f"{why} {usual}"
    if not headline:
        headline = say("A GPU kernel failed a check, usually of an index, a label or a probability")
    if fault := MEMORY_FAULT.search(log.text):
        headline = say("A GPU kernel crashed: {fault}", fault=fault[0])
    elif not assertion and not is_said:
        headline = say("A CUDA library failed, after an earlier fault or for lack of GPU memory")
    said = assertion and say(
        "`{condition}` failed in {file}.",
        condition=shorten(assertion.condition.replace("`", "'"), 120),
        file=assertion.file,
    )
    return Reading(
        "device-side-assert",
        headline,
        why,
        say(
            "The GPU is unusable until that process or kernel is restarted. For the true line and the value, run it "
            "again with dltriage, or on the CPU, or with `CUDA_LAUNCH_BLOCKING=1`."
        ),
        check,
        evidence=[Evidence(say("Assertion"), said)] if said else [],
        grounds=FITS.when(assertion and assertion.families),
    )
