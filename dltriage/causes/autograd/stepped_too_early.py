"""An optimizer step changed the weights between a forward pass and its `backward`.

A step is a change in place. It happens when `step()` comes before `backward()`, when a second loss was computed before
the first one's step, as in a GAN or an actor and critic, and when `retain_graph=True` keeps an earlier step's graph in
a carried state. The patch computes the loss after the step. Delaying the step would mix the two losses' gradients.
"""

import ast

from dltriage.causes.autograd.carried import carried_states
from dltriage.causes.autograd.overwritten import OVERWRITTEN, saved_tensor
from dltriage.causes.call_rule import CallRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.computation import comes_before, computation, is_layer_call, loss_trail
from dltriage.origin import relatives
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import own_attributes
from dltriage.probes.tensors import layout_of, parameters_of, quietly
from dltriage.report import Evidence, Finding
from dltriage.wording.phrases import place_in_words
from dltriage.wording.shapes import running_layers


class SteppedTooEarly(CallRule):
    name = "stepped-before-backward"
    wording = OVERWRITTEN

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        saved, site = saved_tensor(mismatch), mismatch.site
        if saved is None or site is None or saved.operation not in ("", "AsStrided", "T"):
            return None
        with quietly():
            owners = [
                (path, weight)
                for path, layer in running_layers(mismatch)
                for weight in own_attributes(layer).get("_parameters", {}).values()
                if (layout := layout_of(weight))
                and saved.shape in (layout.shape, layout.shape[::-1])
                and weight._version == saved.version
            ]
        if not owners:
            return None
        flow = computation(mismatch, loss_trail(mismatch))
        steps = [step for step in relatives.around(site) if step.callee_name == "step" and comes_before(step, site)]
        stale = [
            step
            for step in flow
            if is_layer_call(step)
            and any(weight is own for own in parameters_of([step.callee]) for _, weight in owners)
        ]
        evidence = [
            Evidence(
                say("Found"),
                say("The weight of layer `{layer}` was updated after this loss had used it.", layer=owners[0][0]),
            )
        ]
        if steps and stale:
            step = steps[-1]
            headline = say("`{code}` changes the weights in place before this `backward`", code=step.brief)
            why = say(
                "`{loss}` was computed with the old weights, and the optimizer step in {place} overwrote them.",
                loss=flow.first.brief if flow.first else "loss",
                place=place_in_words(step),
            )
            title, mend, origins = (
                say("Compute the loss after the step"),
                _after_the_step(site, step, stale),
                [step, *stale[:1]],
            )
        elif states := carried_states(mismatch, flow):
            headline = say(
                "The state `{name}` keeps an earlier step's graph, whose weights the optimizer has changed",
                name=states[0].name,
            )
            why = say("`retain_graph=True` only hid that the hidden state is carried on without `detach()`.")
            title, origins = say("Detach the state between steps"), [state.write for state in states]
            mend = [state.detached(mismatch) for state in states] + _without_retaining(site)
        else:
            headline = say("An optimizer step changed the weights in place before this `backward`")
            why = say("A part of this loss was computed before that step, with the old weights.")
            title, mend, origins = "", [], stale[:1]
        return self.finding(
            mismatch,
            headline,
            why,
            say("Keep the order forward, `backward`, `step` for each loss."),
            origins=origins,
            patches=[changes.make_patch(title, mend, say("each loss is meant to see the current weights"))],
            evidence=evidence,
            side="upstream",
            grounds=TELLTALE | STEP.when(mend),
        )


def _without_retaining(site: Step) -> list[Change]:
    call = site.node
    given = syntax.keyword(call, "retain_graph") if isinstance(call, ast.Call) else None
    return (
        [changes.remove_item(site.source, given, [*call.args, *call.keywords])]
        if given and isinstance(call, ast.Call)
        else []
    )


def _after_the_step(site: Step, step: Step, stale: list[Step]) -> list[Change]:
    source, near = site.source, list(relatives.around(site))
    if not any(
        other.callee_name == "backward" and comes_before(other, step) for other in near
    ):  # only the order is wrong
        return [changes.remove_lines(source, step.node), changes.insert_after(source, site.node, step.text)]
    # Every statement between the layer and the loss is run again, in this function's own order.
    used = Trail(
        [
            later
            for call in stale
            for later in call.route()
            if later.scope.function is site.scope.function and later.source is source
        ]
    )
    statements = {source.statement_of(found.node) for found in used if comes_before(found, step)}
    lines = [
        source.segment(node)
        for node in sorted(statements, key=lambda node: node.lineno)
        if isinstance(node, (ast.Assign, ast.AugAssign))
    ]
    return [changes.insert_after(source, step.node, *lines)] if lines else []
