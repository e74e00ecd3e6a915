"""A model's own check finds an entry of its config unset, and another object of the user's has a value for it.

The usual one is `pad_token_id`: the tokenizer was given a padding token, and the model was not told.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, STEP
from dltriage.libraries.huggingface import is_tokenizer
from dltriage.messages import say, shorten
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.refusal import own_check
from dltriage.origin.naming import running_models
from dltriage.probes.objects import attribute
from dltriage.report import Evidence, Finding


class UnsetSetting(CallRule):
    name = "setting-not-passed-on"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        models = running_models(mismatch.tracer)
        if not models or (check := own_check(mismatch)) is None or "config" not in check.condition.text:
            return None
        named = (node.attr for node in ast.walk(check.condition.node) if isinstance(node, ast.Attribute))
        unset = [entry for entry in named if attribute(attribute(models[0], "config"), entry) is None]
        variables = [(name, value) for name, value in mismatch.failure.namespace.items() if not name.startswith("_")]
        for entry in unset:
            holders = [
                name for name, value in variables if is_tokenizer(value) and type(attribute(value, entry)) is int
            ]
            made = list(mismatch.tracer.trace_object(models[0], ("config", entry)))
            calls = [step for step in made if step.callee_name.endswith(("Config", "from_pretrained"))]
            if len(holders) != 1 or not calls:
                continue
            slots = {"entry": entry, "holder": holders[0]}
            mend = builders.with_keywords(calls[-1], **{entry: f"{holders[0]}.{entry}"})
            return self.finding(
                mismatch,
                say("The model's config has no `{entry}`, although `{holder}` has one", **slots),
                say("A model does not look at its tokenizer, so it has to be told."),
                origins=[calls[-1]],
                evidence=[Evidence(say("Error"), shorten(mismatch.failure.error.message, 300))],
                patches=[
                    changes.make_patch(say("Pass `{holder}.{entry}` on", **slots), mend, say("the two belong together"))
                ],
                side="upstream",
                grounds=CONTRACT | STEP,
            )
        return None
