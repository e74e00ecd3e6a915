"""Where PIL opens the pictures on a trail."""

from __future__ import annotations

from dltriage.edits import builders
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.origin.steps import Step, Trail


def opened_pictures(trail: Trail) -> list[Step]:
    return [step for step in trail.calls("open", "fromarray") if "Image" in step.text.partition("(")[0]]


def conversions_to_rgb(trail: Trail) -> tuple[list[Step], list[Change]]:
    """The pictures that keep the mode of their file, and the changes that make them RGB."""
    opened = [
        step for step in opened_pictures(trail) if not any(later.callee_name == "convert" for later in step.route())
    ]
    mend = []
    for step in opened:
        if (
            syntax.last_name(step.source.parent(step.node))
            or not step.write
            or step.write.node is step.source.parent(step.node)
        ):
            mend.append(builders.appended(step, '.convert("RGB")'))
        elif step.parent:  # `with Image.open(path) as picture`, which has to close the file that it opened
            mend.append(builders.appended(step.parent, '.convert("RGB")'))
    return opened, mend
