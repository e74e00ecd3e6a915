"""The loss has no gradient, because every parameter is frozen or gradients are switched off.

Freezing a model after its new head was put in freezes the head too. The patch unfreezes the parameters that the
optimizer was given, or else the last layer. `torch.set_grad_enabled(False)` lasts for the whole notebook. PEFT
loads a saved adapter frozen, unless it is told that it is trainable.
"""

import ast
import sys
from typing import Any

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.computation import NO_GRADIENT, computation, is_layer_call, loss_trail
from dltriage.origin import relatives
from dltriage.origin.naming import variable_for
from dltriage.origin.paths import as_written, path_to_layer
from dltriage.origin.steps import Step
from dltriage.probes.graph import needs_gradient
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tensors import is_module, output_size, parameters_of, submodules
from dltriage.report import Evidence, Finding
from dltriage.wording.phrases import place_in_words


class NothingToTrain(CallRule):
    name = "nothing-to-train"
    wording = NO_GRADIENT

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        switches = [
            step
            for step in relatives.calls_named(mismatch.tracer, "set_grad_enabled")
            if isinstance(step.source.parent(step.node), ast.Expr)
        ]
        if switches and not sys.modules["torch"].is_grad_enabled():
            return self._switched_off(mismatch, switches[-1])
        layers = [step.callee for step in computation(mismatch, loss_trail(mismatch)) if is_layer_call(step)]
        theirs = (frame.locals.get("model") for frame in mismatch.failure.frames if not frame.is_users)
        models = layers or list(filter(is_module, theirs))
        weights = {id(weight): weight for weight in parameters_of(models)}
        if not weights or any(map(needs_gradient, weights.values())):
            return None
        found = Evidence(say("Found"), say("0 of {count} parameters require a gradient.", count=len(weights)))
        if loading := _adapter_loading(mismatch, models):
            return self._frozen_adapter(mismatch, loading, found)
        if optimizer := _optimizer_of_another_model(mismatch, set(weights)):
            return self.finding(
                mismatch,
                say("The loss is computed from frozen layers alone, so it has no gradient"),
                say("`{name}` trains other weights, and none of them goes into this loss.", name=optimizer),
                say("Compute the loss from the outputs of the model that is being trained."),
                origins=[step for step in loss_trail(mismatch) if step.write][:1],
                side="value",
                grounds=TELLTALE,
            )
        freezes = [step for step in relatives.expressions(mismatch.tracer, "requires_grad") if _freezes(step)]
        freezes = freezes or relatives.calls_named(mismatch.tracer, "freeze")
        why = say("No parameter has `requires_grad`, so there is nothing for `backward` to compute.")
        if freezes:
            why = say(
                "{place} freezes the whole model, its head included, and nothing unfreezes it.",
                place=place_in_words(freezes[-1]),
            )
        head = next(
            (layer for model in models for _, layer in reversed(list(submodules(model))) if output_size(layer)), None
        )
        name = _name_at(mismatch, freezes[-1], head) if freezes and head is not None else None
        mend = (
            [changes.insert_after(freezes[-1].source, _whole_loop(freezes[-1]), f"{name}.requires_grad_(True)")]
            if name
            else []
        )
        return self.finding(
            mismatch,
            say("Every parameter of the model is frozen, so the loss has no gradient"),
            why,
            say("Set `requires_grad` to True for the layers that you want to train."),
            origins=freezes[::-1],
            patches=[
                changes.make_patch(
                    say("Unfreeze `{name}`", name=name), mend, say("only this layer is meant to be trained")
                )
            ],
            evidence=[found],
            side="value",
            grounds=CONTRACT | MEASURED | STEP.when(freezes),
        )

    def _frozen_adapter(self, mismatch: CallMismatch, loading: Step, found: Evidence) -> Finding:
        mend = builders.with_keywords(loading, is_trainable="True")
        return self.finding(
            mismatch,
            say("The adapter was loaded for inference, so the loss has no gradient"),
            say("`from_pretrained` freezes an adapter, unless it is given `is_trainable=True`."),
            origins=[loading],
            patches=[
                changes.make_patch(
                    say("Load the adapter as trainable"), mend, say("the adapter is meant to be trained further")
                )
            ],
            evidence=[found],
            side="value",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )

    def _switched_off(self, mismatch: CallMismatch, switch: Step) -> Finding:
        site = mismatch.site
        top = mismatch.failure.user_frames[0]
        outermost = (
            [node for node in top.source.ancestors(top.node) if isinstance(node, ast.stmt)][-1:]
            if top.source and top.node
            else []
        )
        line = f"{builders.library_name(site or switch, 'torch.set_grad_enabled')}(True)"
        mend = [
            changes.insert_before(top.source, node, line)
            for node in outermost
            if top.source and switch.scope.function is None
        ]
        return self.finding(
            mismatch,
            say("Gradients are switched off for the whole notebook"),
            say(
                "`{code}` in {place} is global and lasts until it is undone, so no graph is recorded.",
                code=switch.brief,
                place=place_in_words(switch),
            ),
            say("Use `with torch.no_grad():`, which ends with its block."),
            origins=[switch],
            patches=[changes.make_patch(say("Switch gradients on again"), mend, say("this code is meant to train"))],
            side="value",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )


def _adapter_loading(mismatch: CallMismatch, models: list[Any]) -> Step | None:
    adapted = (model for model in models if is_a(model, "peft.PeftModel"))
    calls = (call for model in adapted for call in mismatch.tracer.trace_object(model).calls("from_pretrained"))
    loading = next((call for call in calls if "Peft" in call.text.partition("(")[0]), None)
    return None if loading is None or "is_trainable=True" in loading.text.replace(" ", "") else loading


def _freezes(step: Step) -> bool:
    holder = step.source.parent(step.node)
    if isinstance(step.node, ast.Attribute) and step.node.attr == "requires_grad" and isinstance(holder, ast.Assign):
        return step.node in holder.targets and getattr(holder.value, "value", None) is not True
    return step.callee_name == "requires_grad_" and "False" in step.text


def _whole_loop(freeze: Step) -> ast.AST:
    loops = (node for node in freeze.source.ancestors(freeze.node) if isinstance(node, ast.For))
    return next((loop for loop in loops if "parameters" in freeze.source.segment(loop.iter)), freeze.node)


def _name_at(mismatch: CallMismatch, freeze: Step, head: Any) -> str | None:
    """The head, as it is reached from the model that the freezing code names."""
    loop = _whole_loop(freeze)
    owner = getattr(getattr(getattr(loop, "iter", loop), "func", None), "value", None)
    if owner is None:
        return None
    frozen, full = freeze.scope.evaluate(owner), variable_for(mismatch.tracer, head) or ""
    for path, layer in submodules(frozen) if is_module(frozen) else ():
        if layer is head:
            return freeze.source.segment(owner) + as_written(path_to_layer(path))
    is_whole_model = isinstance(owner, ast.Name) and full and not is_module(frozen)
    return syntax.last_name(owner) + full[len(full.replace("[", ".").partition(".")[0]) :] if is_whole_model else None


def _optimizer_of_another_model(mismatch: CallMismatch, frozen: set[int]) -> str | None:
    """One that the failing code uses, and that has trainable weights and none of the frozen ones."""
    site = mismatch.site
    for name in sorted(syntax.names_in(site.scope.function or site.source.tree)) if site else ():
        value = site.scope.variables.get(name) if site else None
        groups = attribute(value, "param_groups") if is_a(value, "torch.Optimizer") else []
        held = [weight for group in groups for weight in group["params"]] if type(groups) is list else []
        if any(map(needs_gradient, held)) and not frozen & set(map(id, held)):
            return name
    return None
