"""The file of another model is loaded, while one that fits was saved too.

There is no patch, as one model's weights are sometimes meant as the start of another.
"""

from __future__ import annotations

from collections.abc import Iterator

from dltriage.checkpoints.align import Shapes
from dltriage.messages import say
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.tensors import is_module
from dltriage.report import Finding
from dltriage.rules.inquiry.loading import LOADING, loading_in, saved_entries
from dltriage.rules.inquiry.scene import Scene
from dltriage.rules.inquiry.scene_rule import SceneRule


class OtherFile(SceneRule):
    name = "checkpoint-other-file"
    wording = LOADING
    rank = 82

    def explain(self, scene: Scene) -> Finding | None:
        loading = loading_in(scene)
        paths = [path for call in loading.trail.calls("load") for path in call.arguments[:1]] if loading else []
        if loading is None or not paths or type(paths[0].value) is not str:
            return None
        saves = list(_saved_models(scene))
        read = [path for path, entries in saves if path.value == paths[0].value and entries == loading.file]
        fitting = [path for path, entries in saves if path.value != paths[0].value and entries == loading.model]
        if not read or not fitting or loading.file == loading.model:
            return None
        slots = {"read": paths[0].brief, "fitting": fitting[-1].brief}
        return self.finding(
            scene,
            say("`{read}` holds another model's weights, and `{fitting}` fits this one", **slots),
            say("Changing the keys or the sizes would load the other model's weights in silence."),
            say("Check that this is the right file."),
            origins=[scene.site, paths[0], read[-1], fitting[-1]],
            certain=False,
        )


def _saved_models(scene: Scene) -> Iterator[tuple[Step, Shapes]]:
    """The path in each `torch.save(model.state_dict(), path)`, with what that model holds."""
    for call in relatives.calls_named(scene.tracer, "save"):
        if len(call.arguments) > 1 and call.arguments[0].callee_name == "state_dict":
            model, path = call.arguments[0].receiver, call.arguments[1]
            if model and is_module(model.value) and type(path.value) is str:
                yield path, dict(saved_entries(model.value))
