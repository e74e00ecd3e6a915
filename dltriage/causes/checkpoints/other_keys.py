"""The checkpoint and the model have different layers, for a reason that no other rule recognises.

The card aligns the two. It offers no patch: `strict=False` is right only if the missing layers are meant to be new.
"""

import functools
import re

from dltriage.causes.call_rule import CallRule
from dltriage.checkpoints.align import layers_of
from dltriage.judge.hypothesis import CONTRACT, RESTATES
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.loading import LOADING, loading_in
from dltriage.origin import relatives
from dltriage.probes.containers import is_dict, named_entries
from dltriage.probes.objects import attribute
from dltriage.report import Finding
from dltriage.wording.shapes import key_table

BY_AUTOMATIC_NAME = "Skip loading by automatic name"

_OF_AN_OPTIMIZER = r"Optimizer set error, (\S+) should in state dict"


class OtherKeys(CallRule):
    name = "checkpoint-keys"
    wording = f"{LOADING}|{BY_AUTOMATIC_NAME}|{_OF_AN_OPTIMIZER}"

    def _renumbered(self, mismatch: CallMismatch, name: str) -> Finding | None:
        saved = named_entries(attribute(mismatch.failure.frames[-1].locals.get("self"), "_accumulators_holder"))
        unnumbered = functools.partial(re.sub, r"_\d+\.", ".")
        if (other := next((key for key in saved if unnumbered(key) == unnumbered(name)), None)) is None:
            return None
        return self.finding(
            mismatch,
            say("The saved optimizer state has `{other}`, and the model now has `{name}`", other=other, name=name),
            say(
                "Paddle's automatic names count up for the life of the process, so building the model again shifts "
                "them."
            ),
            say("Call `paddle.utils.unique_name.switch()` before you rebuild the model."),
            origins=relatives.calls_named(mismatch.tracer, "set_state_dict")[-1:],
            grounds=CONTRACT,
        )

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        if lacking := re.search(_OF_AN_OPTIMIZER, mismatch.message):
            return self._renumbered(mismatch, lacking[1])
        loading = loading_in(mismatch)
        if loading is None or not is_dict(loading.content):
            return None
        if BY_AUTOMATIC_NAME in mismatch.message:
            return self.finding(
                mismatch,
                say("The automatic names of the weights are not those in the checkpoint"),
                say(
                    "With `use_structured_name=False`, Paddle matches names such as `linear_7.w_0`. They count up for "
                    "the life of the process, so building a model again shifts them."
                ),
                say(
                    "Load by the structured names, which is the default, or call `paddle.utils.unique_name.switch()` "
                    "before you build the model."
                ),
                origins=loading.origins,
                grounds=CONTRACT,
            )
        file, model = layers_of(loading.file), layers_of(loading.model)
        missing, extra = (
            [key for key in loading.model if key not in loading.file],
            [key for key in loading.file if key not in loading.model],
        )
        pairs: list[tuple[str | None, str | None, str]] = [
            (name, None, say("removed")) for name in file if name not in model
        ]
        pairs += [
            (name, name, say("differs") * (file[name] != model[name])) if name in file else (None, name, say("new"))
            for name in model
        ]
        none = say("nothing")
        return self.finding(
            mismatch,
            say("The checkpoint was saved from a model with other layers"),
            say(
                "Missing from the file: {missing}. Only in the file: {extra}.",
                missing=listing((f"`{key}`" for key in missing), 3) or none,
                extra=listing((f"`{key}`" for key in extra), 3) or none,
            ),
            say("If the missing layers are new and are going to be trained, all is well.")
            if loading.only_warned
            else say(
                "Only you can decide: build the model as it was saved, or pass `strict=False` and train the missing "
                "layers."
            ),
            origins=loading.origins,
            evidence=[key_table(file, model, pairs)],
            grounds=RESTATES,
        )
