"""The dataset returns `None` for a sample, or for a part of one.

Usually `__getitem__` swallows an error, or a lookup finds nothing. The card names the rows and the line. It offers no
patch: whether to mend those rows or to leave them out depends on why they are missing.
"""

import ast

from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.origin.steps import Step, Trail
from dltriage.report import Evidence, Finding
from dltriage.rules.inquiry.samples import field_name, fields_in, samples_being_batched
from dltriage.rules.inquiry.scene import Scene
from dltriage.rules.inquiry.scene_rule import SceneRule
from dltriage.rules.inquiry.words import place_in_words


class NoneSample(SceneRule):
    name = "none-sample"
    wording = "NoneType"
    rank = 67

    def explain(self, scene: Scene) -> Finding | None:
        batch = samples_being_batched(scene)
        gaps = [
            path
            for sample in (batch.rows.values() if batch else ())
            for path, extent in fields_in(sample)
            if extent is None
        ]
        if batch is None or not gaps:
            return None
        samples, path = batch.everything(), gaps[0]
        rows = [row for row, sample in samples.rows.items() if (path, None) in fields_in(sample)]
        made = _makers_of_none(samples.trail(path))
        why = say("`__getitem__` ends without returning a value for it.")
        if made:
            why = say(
                "`{code}` in {place} gives `None` for a row that is missing or cannot be read.",
                code=made[0].brief,
                place=place_in_words(made[0]),
            )
        slots = {"field": field_name(path), "count": len(rows), "total": len(samples.rows), "rows": listing(rows)}
        return self.finding(
            scene,
            say("The dataset returns `None` for row {row}, and a batch cannot hold that", row=rows[0]),
            why,
            say(
                "Only you can decide: mend those rows at their source, or filter them out before building the dataset."
            ),
            origins=[*made, samples.trail(path).first, samples.loader],
            evidence=[
                Evidence(
                    say("Samples"), say("`{field}` is `None` in {count} of the {total} rows read: {rows}.", **slots)
                )
            ],
        )


def _makers_of_none(trail: Trail) -> list[Step]:
    written = [step for step in trail if isinstance(step.node, ast.Constant) and step.node.value is None]
    functions = {step.scope.function: step for step in trail if step.scope.function}
    bare = [
        Step(node, step.scope)
        for function, step in functions.items()
        for node in syntax.walk_scope(function)
        if isinstance(node, ast.ExceptHandler) or (isinstance(node, ast.Return) and not node.value)
    ]
    lookups = [step for step in trail.calls("get", "imread") if len(getattr(step.node, "args", [])) == 1]
    return [Step(step.source.statement_of(step.node), step.scope) for step in written] + lookups + bare
