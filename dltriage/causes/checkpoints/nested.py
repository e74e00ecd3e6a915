"""The whole checkpoint is passed to `load_state_dict`, and the weights are one entry of it.

Training scripts and Lightning save a dict that holds the weights beside the epoch and the optimizer. The patch picks
the entry whose keys fit the model. A file may also hold a whole pickled model, whose `state_dict()` is what is needed.
"""

from dltriage.causes.call_rule import CallRule
from dltriage.causes.checkpoints.prefix import with_prefix_changed
from dltriage.checkpoints.align import prefix_change, words_in
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import CONTRACT, MEASURED, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.loading import LOADING, loading_in, shapes_in
from dltriage.probes.containers import named_entries
from dltriage.probes.tensors import is_module
from dltriage.report import Evidence, Finding

_PLAIN_WORDS = frozenset("dict model module net network params state weights".split())


def _assumption(key: str, fitting: list[str]) -> str | None:
    if len(fitting) > 1:
        return say("this is the one that you want, of {keys}", keys=listing(fitting))
    return None if words_in(key) <= _PLAIN_WORDS else say("this entry holds the model's weights")


class Nested(CallRule):
    name = "checkpoint-nested"
    wording = LOADING

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        loading = loading_in(mismatch)
        if loading is None:
            return None
        given, model = loading.given, loading.model
        if is_module(loading.content):
            return self.finding(
                mismatch,
                say("`load_state_dict` is given a whole model, not its weights"),
                say("The file was written with `torch.save(model, ...)`, and not from `model.state_dict()`."),
                origins=loading.origins,
                patches=[
                    changes.make_patch(
                        say("Load its `state_dict()`"), [builders.appended(given, ".state_dict()")] if given else []
                    )
                ],
                side="value",
                grounds=CONTRACT | TELLTALE | MEASURED,
            )
        content = named_entries(loading.content)
        inner = {key: shapes for key, value in content.items() if (shapes := shapes_in(value))}
        fitting = [key for key, shapes in inner.items() if shapes.keys() & model.keys() or prefix_change(shapes, model)]
        exact = [key for key in fitting if inner[key] == model] or fitting
        if not exact or loading.file.keys() & model.keys():
            return None
        key = loading.meant_among(exact)[0]
        prefix = prefix_change(inner[key], model)
        text = f"{changes.operand(given.source, given.node)}[{builders.quoted(key)}]" if given else ""
        why = say("It is a dict that wraps the model's `state_dict`, so its own keys are taken for layer names.")
        if prefix and not prefix[1]:
            why = say(
                "It is a dict that wraps the model's `state_dict`, whose keys also start with `{old}`.", old=prefix[0]
            )
        elif prefix:
            why = say(
                "It is a dict that wraps the model's `state_dict`, whose keys also start with `{old}`, and not "
                "`{new}`.",
                old=prefix[0] or "''",
                new=prefix[1],
            )
        return self.finding(
            mismatch,
            say('The weights are nested in the checkpoint, under "{key}"', key=key),
            why,
            say("Pass that entry. `strict=False` would load nothing, in silence."),
            origins=loading.origins,
            patches=[
                changes.make_patch(
                    say('Load the entry "{key}"', key=key),
                    [builders.rewritten(given, with_prefix_changed(text, inner[key], *prefix) if prefix else text)]
                    if given
                    else [],
                    _assumption(key, exact),
                )
            ],
            evidence=[
                Evidence(
                    say("Keys"),
                    say(
                        "The checkpoint holds {keys}.",
                        keys=listing(f"`{name}`" for name in content),
                    ),
                )
            ],
            side="value",
            grounds=CONTRACT | TELLTALE | MEASURED,
        )
