"""The keys of the file and of the model differ by a prefix.

A wrapper adds its own attribute to every key: `module.` from `DataParallel`, `_orig_mod.` from `torch.compile`, or the
attribute that holds the network in a LightningModule. The patch renames the keys as they are loaded, so that the file
need not be written again. `strict=False` would load nothing, in silence.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.checkpoints.align import Shapes, layers_of, prefix_changes
from dltriage.edits import builders, changes
from dltriage.judge.hypothesis import MEASURED, OTHER_SIDE, TELLTALE
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.loading import LOADING, WRAPPERS, loading_in
from dltriage.origin import relatives
from dltriage.report import Finding
from dltriage.wording.shapes import key_table


class Prefix(CallRule):
    name = "checkpoint-prefix"
    wording = LOADING

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        loading = loading_in(mismatch)
        fitting = dict(prefix_changes(loading.file, loading.model)[::-1]) if loading else {}
        if loading is None or not fitting:
            return None
        meant = loading.meant_among(list(fitting)[::-1])
        old, new, given = meant[0], fitting[meant[0]], loading.given
        is_part = not all(key.startswith(old) for key in loading.file)
        renamed = {new + key.removeprefix(old) for key in loading.file if key.startswith(old)}
        if not loading.model.keys() <= renamed and old:
            return None
        wrappers = [name for prefix, names in WRAPPERS.items() if prefix in old + new for name in names]
        made = relatives.calls_named(mismatch.tracer, *wrappers)
        slots = {"old": old, "new": new, "wrapper": made[-1].callee_name if made else next(iter(wrappers), "")}
        if is_part:
            headline = say("The weights are a part of the checkpoint, under the prefix `{old}`", **slots)
        elif old:
            headline = say("Every key in the checkpoint has the prefix `{old}`, which the model's keys lack", **slots)
        else:
            headline = say("Every key of the model has the prefix `{new}`, which the checkpoint's keys lack", **slots)
        why = say(
            "One side wraps the network in an attribute of that name, as a LightningModule does, and the other does "
            "not."
        )
        if wrappers:
            why = say("`{wrapper}` wraps the network and adds that prefix, and only one side was wrapped.", **slots)
        elif old and new:
            why = say("The file keeps the network under `{old}`, and the model under `{new}`.", **slots)
        mend = []
        if given and loading.model.keys() <= renamed:
            mend = [
                builders.rewritten(
                    given, with_prefix_changed(changes.operand(given.source, given.node), loading.file, old, new)
                )
            ]
        elif (
            given
            and mismatch.site
            and isinstance(mismatch.site.node, ast.Call)
            and all(part.isidentifier() for part in new[:-1].split("."))
        ):  # it fits one part of the model
            mend = [changes.rename_callee(mismatch.site.source, mismatch.site.node, f"{new}load_state_dict")]
        is_plain = not is_part and (wrappers or old in ("", "model."))
        assumption = None if is_plain else say("the keys under `{old}` are this model's", **slots)
        file, model = layers_of(loading.file), layers_of(loading.model)
        pairs = [
            (name, counterpart, say("prefix"))
            for name in file
            if (counterpart := (new + f"{name}.".removeprefix(old))[:-1]) in model
        ]
        return self.finding(
            mismatch,
            headline,
            why,
            say("Rename the keys, or save and load the same, unwrapped model.")
            if len(meant) == 1
            else say(
                "Only you can decide which to load: {prefixes} all fit.",
                prefixes=listing(f"`{name}`" for name in meant),
            ),
            origins=[mismatch.site, *made[-1:], loading.written_by],
            patches=[changes.make_patch(say("Match the keys to the model"), mend * (len(meant) == 1), assumption)],
            evidence=[key_table(file, model, pairs)],
            side="value",
            grounds=TELLTALE | MEASURED | OTHER_SIDE,
        )


def with_prefix_changed(state: str, file: Shapes, old: str, new: str) -> str:
    key = f"key.removeprefix({builders.quoted(old)})" if old else "key"
    only = "" if all(name.startswith(old) for name in file) else f" if key.startswith({builders.quoted(old)})"
    return f"{{{f'{builders.quoted(new)} + ' * bool(new)}{key}: value for key, value in {state}.items(){only}}}"
