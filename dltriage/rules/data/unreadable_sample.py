"""The dataset's own code raised an error for one sample, for a reason that no other rule recognises.

The card makes no guess. It names the sample's index and the line, which a traceback does not.
"""

from dltriage.messages import say, shorten
from dltriage.report import Evidence, Finding
from dltriage.rules.inquiry.samples import row_being_read
from dltriage.rules.inquiry.scene import Scene
from dltriage.rules.inquiry.scene_rule import SceneRule


class UnreadableSample(SceneRule):
    name = "unreadable-sample"
    rank = 1

    def explain(self, scene: Scene) -> Finding | None:
        row, error = row_being_read(scene), scene.failure.error
        if row is None or not scene.frame_of("fetch") or error.type == "NameError":
            return None
        return self.finding(
            scene,
            say("The dataset fails on row {row}", row=row),
            say("No known cause fits. Reading that row alone repeats the error without the loader."),
            evidence=[Evidence(say("Error"), shorten(f"{error.type}: {error.message}", 200))],
            certain=False,
        )
