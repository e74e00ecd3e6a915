"""An earlier step made the value what it is, and should not have.

No particular mistake is known. The card names the step on the value's way that computes, maps or joins it. While
there is such a step, a finding that would only shift, renumber or make room for the values is not confirmed. For a
layer of another size than its input, it names a layer of the same model that would give that size and is never called.
"""

import ast

from dltriage.causes.general.sides import GeneralRule, Sides, makers_among, recodes
from dltriage.history import syntax
from dltriage.judge.hypothesis import NO_GROUNDS, STEP, TELLTALE, hypothesis
from dltriage.messages import say
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.limit import constructor_of
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.sized_layer import SizedLayer
from dltriage.origin.steps import Step, unique
from dltriage.probes.objects import attribute, class_name, own_attributes
from dltriage.probes.tensors import output_size
from dltriage.report import Finding
from dltriage.wording.evidence import offenders_in_words
from dltriage.wording.phrases import place_in_words
from dltriage.wording.shapes import feature_map, operands_row


class FurtherUpstream(GeneralRule):
    name = "further-upstream"

    def propose(self, case: Case, sides: Sides) -> Finding:
        mismatch = sides.mismatch
        if isinstance(mismatch, SizedLayer) and (left_out := _layer_left_out(case, mismatch)):
            return self._left_out(case, sides, *left_out)
        suspects = unique(filter(recodes, sides.steps))
        if not isinstance(mismatch, RangeMismatch) or not suspects:
            headline = say("`{name}` went wrong before the lines that could be followed", name=sides.name)
            return hypothesis(self.name, headline, side="upstream", grounds=NO_GROUNDS)
        step = suspects[0]
        slots = {"code": step.brief, "name": sides.name, "values": offenders_in_words(mismatch.tally)}
        return hypothesis(
            self.name,
            say("`{code}` makes other values than were meant", **slots),
            say(
                "`{name}` goes through it in {place}. If that is where {values} came from, mend it there.",
                place=place_in_words(step),
                **slots,
            ),
            origins=origins_of(suspects[:3]),
            side="upstream",
            grounds=STEP,
            question=say("Is `{code}` meant to leave {values} in `{name}`?", **slots),
        )

    def _left_out(self, case: Case, sides: Sides, name: str, made: Step | None) -> Finding:
        assert isinstance(sides.mismatch, SizedLayer)
        return hypothesis(
            self.name,
            say("The layer `{name}` is made, and never called", name=name),
            say("{summary}. `{name}` would give it the size that it was built for.", summary=sides.summary, name=name),
            say("Call it where it belongs. Resizing the layer after it would leave it unused."),
            [operands_row((sides.mismatch.given, [sides.mismatch.axis]))],
            origins_of([case.site, made, *makers_among(sides.steps)[:1]]),
            side="upstream",
            grounds=TELLTALE | STEP,
        )


def _layer_left_out(case: Case, found: SizedLayer) -> tuple[str, Step | None] | None:
    """One that leads from the size that came to the size that is needed, or that pools where there is too much."""
    site, actual = case.site, found.given.shape[found.axis]
    holder = site.source.enclosing(site.node, ast.ClassDef) if site else None
    if site is None or holder is None:
        return None
    read = {syntax.last_name(node) for node in ast.walk(holder) if isinstance(getattr(node, "ctx", None), ast.Load)}
    if read & {"children", "getattr", "_modules", "named_children"}:
        return None  # it may be called without being named
    stored = {node.attr for node in ast.walk(holder) if isinstance(node, ast.Attribute)} - read
    for name, layer in own_attributes(site.scope.owner).get("_modules", {}).items():
        pools = (
            "Pool" in class_name(layer)
            and actual > found.size
            and len(feature_map(found.given) or found.given.shape) > 2
        )
        takes = actual in (attribute(layer, setting) for setting in ("in_features", "in_channels", "input_size"))
        if name in stored and (pools or (takes and (output_size(layer) or ("", 0))[1] == found.size)):
            return name, constructor_of(case, layer)
    return None
