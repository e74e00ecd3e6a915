"""A sequence that grows as it is generated, and the edits that keep it within the model's positions."""

import ast

from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.mismatch.overrun import Overrun
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tokenizing import tokenizer_calls
from dltriage.probes.objects import attribute
from dltriage.probes.tally import shape_of
from dltriage.report import Patch


def growth_on(tokens: Trail) -> Step | None:
    """The step that appends to the sequence, in a loop that feeds the model its own output."""
    joins = tokens.calls("cat", "concat", "hstack")
    return next(
        (
            step
            for step in joins
            if step.variable in syntax.names_in(step.node) and step.source.enclosing(step.node, syntax.LOOPS)
        ),
        None,
    )


def sliding_window(overrun: Overrun, keep: int | None = None) -> tuple[list[Step | None], Patch | None]:
    first, keep = overrun.tokens.given, keep or overrun.room
    if first is None:
        return [overrun.tokens.first], None
    for step in overrun.tokens:  # the context may be cropped already, to the wrong length
        last = getattr(getattr(step.node, "slice", None), "elts", [None])[-1]
        if isinstance(last, ast.Slice) and isinstance(last.lower, ast.UnaryOp) and last.upper is None:
            change = changes.replace(step.source, last.lower, f"-{keep}")
            return [step, first], _forgetting(keep, change)
    return [first, growth_on(overrun.tokens)], _forgetting(keep, builders.appended(first, f"[:, -{keep}:]"))


def _forgetting(keep: int, change: Change) -> Patch | None:
    title = say("Keep only the last {count} tokens as context", count=keep)
    return changes.make_patch(title, [change], say("the oldest tokens may be forgotten"))


def generate_call(mismatch: RangeMismatch) -> Step | None:
    frames = mismatch.case.failure.frames
    generating = any(frame.name == "generate" and not frame.is_users for frame in frames)
    return mismatch.case.site if generating else None


def shorter_generation(mismatch: RangeMismatch, overrun: Overrun, call: Step) -> tuple[list[Step | None], Patch | None]:
    frame = next(frame for frame in mismatch.case.failure.frames if frame.name == "generate" and not frame.is_users)
    prompt = (shape_of(frame.locals.get("inputs_tensor")) or (0,))[-1]
    total = attribute(frame.locals.get("generation_config"), "max_length")
    start = (shape_of(frame.locals.get("input_ids")) or (prompt,))[-1]
    new = total - start if type(total) is int else 0
    first, calls = overrun.tokens.first, tokenizer_calls(overrun.tokens)
    is_seq2seq, keep = "decoder" in overrun.limit.name and start < prompt, overrun.room - new
    accumulates = bool(overrun.tokens.calls("cat", "concat"))
    if not is_seq2seq and keep > 0 and (accumulates or prompt > overrun.room // 2):
        if first and isinstance(first.node, ast.Name):
            name = first.node.id
            line = (
                f"{name} = {name}[:, -{keep}:]"
                if not first.path
                else f"{name}.update({{key: value[:, -{keep}:] for key, value in {name}.items()}})"
            )
            cropped = changes.insert_before(call.source, call.node, line)
            return [call, *first.children[:1], *calls], _forgetting(keep, cropped)
        return [call, *calls], sliding_window(overrun, keep)[1]
    node = call.node
    if not isinstance(node, ast.Call):
        return [call], None
    name, most = (
        ("max_length", overrun.room) if syntax.keyword(node, "max_length") else ("max_new_tokens", overrun.room - start)
    )
    limits = {name: str(most)} | {
        other: str(most) for other in ("min_length", "min_new_tokens") if _exceeds(call, other, most)
    }
    written = mismatch.tracer.trace_near(call, syntax.argument(node, None, name)).ends
    title = say("Lower `{name}` to {count}", name=name, count=most)
    if spread := _spread_limits(mismatch, call, most, overrun.room):
        mend = [builders.rewritten(step, str(value)) for step, value in spread]
        return [*(step for step, _ in spread), call], changes.make_patch(title, mend, say("a shorter output will do"))
    return [*written[:1], call], changes.make_patch(
        title, changes.set_keywords(call.source, node, **limits), say("a shorter output will do")
    ) if most > 0 else None


def _spread_limits(mismatch: RangeMismatch, call: Step, new_tokens: int, length: int) -> list[tuple[Step, int]]:
    """The lengths in a dict or a `GenerationConfig` of the call that are too large, each with what fits."""
    keywords = getattr(call.node, "keywords", [])
    holders = [item.value for item in keywords if item.arg in (None, "generation_config")]
    limits = {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens, "max_length": length, "min_length": length}
    return [
        (step, most)
        for holder in holders
        for name, most in limits.items()
        for step in mismatch.tracer.trace_near(call, holder, (name,))
        if step.variable == name and (step.number or 0) > most > 0
    ]


def _exceeds(call: Step, name: str, most: int) -> bool:
    given = syntax.argument(call.node, None, name) if isinstance(call.node, ast.Call) else None
    value = call.scope.evaluate(given) if given else None
    return type(value) is int and value > most
