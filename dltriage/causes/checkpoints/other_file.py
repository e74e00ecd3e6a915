"""The file of another model is loaded.

The rule fires where a file that fits was saved too, or where another live model has exactly the file's keys. There is
no patch, as one model's weights are sometimes meant as the start of another.
"""

from __future__ import annotations

from collections.abc import Iterator

from dltriage.causes.call_rule import CallRule
from dltriage.checkpoints.align import Shapes, prefix_changes
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.loading import LOADING, WRAPPERS, Loading, loading_in, saved_entries
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.objects import class_name
from dltriage.probes.tensors import is_module
from dltriage.report import Finding


class OtherFile(CallRule):
    name = "checkpoint-other-file"
    wording = LOADING

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        loading = loading_in(mismatch)
        if loading is None or not loading.file or loading.file == loading.model:
            return None
        return self._beside_one_that_fits(loading) or self._under_its_own_name(loading)

    def _under_its_own_name(self, loading: Loading) -> Finding | None:
        """Each model keeps a network of the same shapes in an attribute of its own, and neither is a wrapper."""
        changed = [(old, new) for old, new in prefix_changes(loading.file, loading.model) if old and new]
        is_counterpart = any(
            all(key.startswith(old) for key in loading.file) and not any(prefix in old + new for prefix in WRAPPERS)
            for old, new in changed
        )
        held = loading.mismatch.failure.namespace.items() if is_counterpart else ()
        others = (pair for pair in held if is_module(pair[1]) and class_name(pair[1]) != class_name(loading.module))
        owner = next((name for name, model in others if dict(saved_entries(model)) == loading.file), None)
        if owner is None:
            return None
        return self.finding(
            loading.mismatch,
            say("The checkpoint has the keys of `{name}`, which is another model", name=owner),
            say("The layers have the same shapes, so renaming the keys would load that model's weights in silence."),
            say("Check that this is the right file. Rename the keys only if the weights are meant to be shared."),
            origins=[loading.mismatch.site, loading.written_by],
            side="upstream",
            grounds=TELLTALE,
        )

    def _beside_one_that_fits(self, loading: Loading) -> Finding | None:
        mismatch, given = loading.mismatch, loading.path
        if given is None or type(given.value) is not str:
            return None
        saves = list(_saved_models(mismatch))
        read = [path for path, entries in saves if path.value == given.value and entries == loading.file]
        fitting = [path for path, entries in saves if path.value != given.value and entries == loading.model]
        if not read or not fitting:
            return None
        slots = {"read": given.brief, "fitting": fitting[-1].brief}
        return self.finding(
            mismatch,
            say("`{read}` holds another model's weights, and `{fitting}` fits this one", **slots),
            say("Changing the keys or the sizes would load the other model's weights in silence."),
            say("Check that this is the right file."),
            origins=[mismatch.site, given, read[-1], fitting[-1]],
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _saved_models(mismatch: CallMismatch) -> Iterator[tuple[Step, Shapes]]:
    """The path in each `torch.save(model.state_dict(), path)`, with what that model holds."""
    for call in relatives.calls_named(mismatch.tracer, "save"):
        if len(call.arguments) > 1 and call.arguments[0].callee_name == "state_dict":
            model, path = call.arguments[0].receiver, call.arguments[1]
            if model and is_module(model.value) and type(path.value) is str:
                yield path, dict(saved_entries(model.value))
