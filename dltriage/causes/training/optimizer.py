"""Weights get a gradient, and no optimizer moves them.

The optimizer was made for an earlier model or before a layer was replaced, it was given only some of the layers, or
layers in a plain list are no parameters of the model. Weights that were loaded or trained before are taken to be left
out on purpose.
"""

import ast

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.report import Finding


class WeightsNotMoved(SymptomRule):
    name = "weights-not-in-optimizer"
    kinds = ("nothing-moves", "other-model", "weights-left-out")

    def explain(self, seen: Seen) -> Finding:
        optimizer, facts = seen.call_at("optimizer"), seen.symptom.facts
        if seen.symptom.kind == "nothing-moves":
            return self.finding(
                say("No weight has changed in {count} steps", **facts),
                say("The weights have gradients and are in the optimizer, whose learning rate is {rate}.", **facts),
                say("Raise the learning rate, or look at the scheduler that sets it."),
                [optimizer, seen.at("step")],
            )
        slots = facts | {"layers": listing((f"`{name}`" for name in seen["layers"]), 3)}
        rebuilt, layer = seen.top_level(seen["made_in"]), seen.at("layer")
        is_other = seen.symptom.kind == "other-model"
        if rebuilt and (own := seen.assignment_of(seen["model"])) and rebuilt.node in own.source.ancestors(own.node):
            rebuilt = own.to(own.statement)  # as in a loop over folds
        if not is_other and (container := _container_of(layer)):
            slots["layers"] = f"`{container.to(container.statement.targets[0]).text}`"  # type: ignore[attr-defined]
        names = sorted(syntax.names_in(optimizer.node)) if optimizer else []
        lists = {name: seen.case.failure.namespace.get(name) for name in names}
        empty = next(
            (seen.assignment_of(name) for name in names if type(lists[name]) is list and not lists[name]), None
        )
        if rebuilt:
            why = say(
                "{layers} were made after the optimizer, which still holds the old parameters that they replaced.",
                **slots,
            )
        elif _container_of(layer) and not is_other:
            why = say(
                "The layers of {layers} are kept in a plain list or dict, so they are not registered as parameters of "
                "the model.",
                **slots,
            )
        elif empty:
            why = say(
                "One group of the optimizer is an empty list, and {layers} are in no other, so no step changes them.",
                **slots,
            )
        else:
            why = say(
                "{layers} get a gradient, but are not among the parameters of the optimizer, so no step changes them.",
                **slots,
            )
        return self.finding(
            say("The optimizer `{optimizer}` holds another model's parameters, so `{model}` never learns", **slots)
            if is_other
            else say("The optimizer `{optimizer}` misses {layers}, which never learn", **slots),
            why,
            say("Make the optimizer after the model is complete, and give it every parameter that is to learn."),
            [rebuilt or empty or (_container_of(layer) if not is_other else None), optimizer, layer],
            [
                changes.make_patch(
                    say("Give the optimizer these weights"), _mend(seen, rebuilt), say("they are meant to learn")
                )
            ],
            may_be_meant=not is_other and not rebuilt,
        )


def _mend(seen: Seen, rebuilt: Line | None) -> list[Change]:
    optimizer, model, is_other = seen.call_at("optimizer"), seen["model"], seen.symptom.kind == "other-model"
    if not is_other and not seen["is_partly_held"] and (container := _container_of(seen.at("layer"))):
        kind = "Dict" if isinstance(container.node, (ast.Dict, ast.DictComp)) else "List"
        prefix = "nn." if "nn." in container.source.text.replace("torch.nn.", "") else "torch.nn."
        return [changes.replace(container.source, container.node, f"{prefix}Module{kind}({container.text})")]
    given = syntax.argument(optimizer.node, 0, "params") if optimizer else None
    if optimizer is None or given is None or not _is_known_at(optimizer, model, seen):
        return []
    whole, old, made = f"{model}.parameters()", optimizer.to(given).text, seen.top_level(seen["optimizer_made_in"])
    is_plain = syntax.callee_name(given) == "parameters"
    new = (
        old
        if syntax.root_name(given) == model and rebuilt
        else whole
        if is_plain and (is_other or seen["is_partly_held"])
        else None
    )
    if rebuilt and made and (new or not is_plain):
        again = [made.text.replace(old, new or old), *_made_from(made, seen)]
        return [
            changes.insert_after(rebuilt.source, rebuilt.node, *(line for text in again for line in text.split("\n")))
        ]
    if new is None and (seen["is_partly_held"] or not (is_plain or isinstance(given, ast.BinOp))):
        return []
    both = f"[*{old}, *{whole}]" if is_plain else f"{old} + list({whole})"
    return [changes.replace(optimizer.source, given, new or both)]


def _is_known_at(line: Line, name: str, seen: Seen) -> bool:
    function = line.source.function_of(line.node)
    earlier = (node for node in ast.walk(function) if getattr(node, "lineno", 0) < line.node.lineno) if function else ()
    return name in seen.case.failure.namespace or any(
        name in (getattr(node, "id", ""), getattr(node, "arg", "")) for node in earlier
    )


def _made_from(optimizer: Line, seen: Seen) -> list[str]:
    """Its schedulers, which would stay with the old one."""
    name, later = seen["optimizer"], optimizer.source.tree.body[optimizer.source.tree.body.index(optimizer.node) + 1 :]
    calls = (found for found in later if isinstance(found, ast.Assign) and isinstance(found.value, ast.Call))
    return [optimizer.to(found).text for found in calls if name in syntax.names_in(found.value)]


def _container_of(layer: Line | None) -> Line | None:
    """The plain list or dict in which it is kept, or to which it is appended."""
    if layer is None:
        return None
    statement = layer.statement
    if syntax.callee_name(appending := getattr(statement, "value", None)) == "append":
        owner, scope = layer.to(appending.func.value).text, layer.source.function_of(statement)  # type: ignore[union-attr]
        found = (node for node in ast.walk(scope or statement) if isinstance(node, ast.Assign))
        statement = next((node for node in found if layer.to(node.targets[0]).text == owner), statement)
    is_plain = isinstance(statement, ast.Assign) and isinstance(
        statement.value, (ast.Dict, ast.DictComp, ast.List, ast.ListComp)
    )
    return layer.to(statement.value) if is_plain and isinstance(statement.targets[0], ast.Attribute) else None  # type: ignore[attr-defined]
