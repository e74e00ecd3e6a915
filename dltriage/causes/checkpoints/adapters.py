"""Only one of the checkpoint and the model has LoRA adapters.

PEFT wraps a model, renames its layers and keeps what it has learned in the adapters. There is no patch: renaming the
keys, or `strict=False`, would load the frozen weights and leave out the whole fine-tuning.
"""

from __future__ import annotations

from dltriage.causes.call_rule import CallRule
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, STEP, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.loading import LOADING, loading_in
from dltriage.origin import relatives
from dltriage.report import Evidence, Finding


class Adapters(CallRule):
    name = "checkpoint-adapters"
    wording = LOADING

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        loading = loading_in(mismatch)
        if loading is None or not loading.file:
            return None
        saved, built = ([key for key in keys if ".lora_A." in key] for keys in (loading.file, loading.model))
        if bool(saved) == bool(built):
            return None
        layers = dict.fromkeys(key.partition(".lora_A.")[0].rpartition(".")[2] for key in saved or built)
        shown = say(
            "{count} layers, named {names}.", count=len(saved or built), names=listing(f"`{n}`" for n in layers)
        )
        if saved:
            headline = say("The checkpoint has LoRA adapters, and the model has none")
            why = say("The fine-tuning is in the adapters. Renaming the keys, or `strict=False`, would leave it out.")
            advice = say("Call `get_peft_model` with the same `LoraConfig`, load, and then `merge_and_unload()`.")
        else:
            headline = say("The model has LoRA adapters, and the checkpoint has none")
            why = say("PEFT renames the layers that it wraps, so `strict=False` would load none of these weights.")
            advice = say("Load the checkpoint first, and call `get_peft_model` afterwards.")
        return self.finding(
            mismatch,
            headline,
            why,
            advice,
            origins=[*loading.origins, *relatives.calls_named(mismatch.tracer, "get_peft_model")[-1:]],
            evidence=[Evidence(say("Adapters"), shown)],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED | OTHER_SIDE,
        )
