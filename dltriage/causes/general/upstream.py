"""An earlier step made the value what it is, and should not have.

No particular mistake is known. The card names the step on the value's way that computes, maps or joins it. While
there is such a step, a finding that would only shift, renumber or make room for the values is not confirmed. For a
layer of another size than its input, it names a layer of the same model that would give that size and is never called.

It also says what counts against a step. The other call of the same function is given a transform or a mapping that
this one lacks, or this one learns a mapping of its own. A result is thrown away, or stored data is changed at every
read. A column, a field or an entry of the checkpoint fits exactly, and is not the one in use.
"""

import ast

from dltriage.causes.general.account import makers_in
from dltriage.causes.general.sides import GeneralRule, Sides, recodes
from dltriage.causes.general.suspects import suspicion_in
from dltriage.history import syntax
from dltriage.judge.hypothesis import NO_GROUNDS, STEP, TELLTALE, Hypothesis, hypothesis
from dltriage.messages import say, sentences
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.limit import constructor_of
from dltriage.mismatch.range import RangeMismatch
from dltriage.mismatch.sized_layer import SizedLayer
from dltriage.origin.steps import Step, unique
from dltriage.probes.objects import attribute, class_name, own_attributes
from dltriage.probes.tensors import output_size
from dltriage.wording.evidence import offenders_in_words
from dltriage.wording.phrases import place_in_words
from dltriage.wording.shapes import feature_map, operands_row


class FurtherUpstream(GeneralRule):
    name = "further-upstream"

    def propose(self, case: Case, sides: Sides) -> Hypothesis:
        mismatch = sides.mismatch
        if isinstance(mismatch, SizedLayer) and (left_out := _layer_left_out(case, mismatch)):
            return self._left_out(case, sides, *left_out)
        if found := suspicion_in(case, sides):
            return hypothesis(
                self.name,
                found.headline,
                sentences(say("{summary}.", summary=sides.summary), found.text),
                found.advice,
                sides.evidence(),
                origins_of([*found.steps, case.site]),
                side="upstream",
                grounds=found.grounds,
                question=sides.question,
            )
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
            evidence=sides.evidence(),
            origins=origins_of(suspects[:3]),
            side="upstream",
            grounds=STEP,
            question=say("Is `{code}` meant to leave {values} in `{name}`?", **slots),
        )

    def _left_out(self, case: Case, sides: Sides, name: str, made: Step | None) -> Hypothesis:
        assert isinstance(sides.mismatch, SizedLayer)
        return hypothesis(
            self.name,
            say("The layer `{name}` is made, and never called", name=name),
            say("{summary}. `{name}` would give it the size that it was built for.", summary=sides.summary, name=name),
            say("Call it where it belongs. Resizing the layer after it would leave it unused."),
            [operands_row((sides.mismatch.given, [sides.mismatch.axis]))],
            origins_of([case.site, made, *(maker.step for maker in makers_in(case, sides)[:1])]),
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
