"""The sequence is longer than the model has positions for.

RoBERTa numbers its positions from 2, so a table of 514 rows fits 512 tokens. Generation counts the prompt and the new
tokens together. The patch truncates at the tokenizer, keeps the newest tokens of a growing prompt, or asks for fewer
new tokens. A table of the user's own, which has no pretrained rows, is made longer instead.
"""

import ast
from dataclasses import dataclass

from dltriage.history import syntax
from dltriage.messages import say
from dltriage.origin.steps import Step, Trail
from dltriage.patch import changes
from dltriage.patch.changes import Change
from dltriage.probes import huggingface
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import submodules
from dltriage.report import Evidence, Finding, Patch
from dltriage.rules.inquiry import census
from dltriage.rules.inquiry.limit import Limit, padding_row, table_limit
from dltriage.rules.inquiry.range_rule import RangeRule
from dltriage.rules.inquiry.violation import Violation

_POSITION_SETTINGS = ("max_position_embeddings", "n_positions", "max_target_positions")


@dataclass
class Overrun:
    limit: Limit
    offset: int  # rows that no token gets
    length: int
    tokens: Trail

    @property
    def room(self) -> int:
        return self.limit.size - self.offset


class SequenceTooLong(RangeRule):
    name = "sequence-too-long"
    families = ("embedding", "index")
    rank = 76

    def explain(self, violation: Violation) -> Finding | None:
        overrun = _overrun(violation)
        if overrun is None:
            return None
        limit, generate = overrun.limit, _generate_call(violation)
        slots = {
            "length": overrun.length,
            "room": overrun.room,
            "table": limit.name,
            "setting": limit.setting,
            "size": limit.size,
        }
        room = say("`{setting}` is {size}, so {room} tokens fit.", **slots)
        if type(attribute(limit.layer, "offset")) is int:  # BART's table has these rows on top of its setting
            room = say("`{setting}` is {room}.", **slots)
        elif overrun.offset:
            room = say(
                "`{setting}` is {size}, but positions are numbered with an offset of {offset}, so only {room} tokens "
                "fit.",
                offset=overrun.offset,
                **slots,
            )
        headline = say("The input is {length} tokens long, but the model has positions for {room}", **slots)
        explanation = say(
            "Nothing truncates the input to that length, so it runs past the end of the position table `{table}`.",
            **slots,
        )
        advice = say("Truncate the input to {room} tokens, or split it into windows.", **slots)
        origin, patch = _truncation(violation, overrun)
        growing = _growth(overrun.tokens)
        if (generate or growing) and not _is_encoder_of_a_pair(limit):
            headline = say("Generation runs past the model's {room} positions", **slots)
            explanation = say(
                "The prompt and the generated tokens count together, and reached {length} tokens in the position "
                "table `{table}`.",
                **slots,
            )
            advice = say("Keep only the newest tokens of the prompt, or lower `max_new_tokens`.")
            origin, patch = _shorter_generation(violation, overrun, generate) if generate else _window(overrun)
        finding = self.finding(
            violation,
            headline,
            explanation,
            advice,
            origins=[*origin, *limit.origins],
            patches=[patch],
            evidence=[Evidence(say("Length"), room)],
            with_data=False,
        )
        if violation.family == "index":  # the buffer that was indexed is the library's own business
            finding.evidence = [row for row in finding.evidence if row.label != say("Accepted")]
        return finding


def _is_encoder_of_a_pair(limit: Limit) -> bool:
    """Its input does not grow during generation."""
    return "encoder" in limit.name.lower() and "decoder" not in limit.name.lower()


def _overrun(violation: Violation) -> Overrun | None:
    if violation.tally.offenders[0] < 0:
        return None
    limit, tracer = violation.limit, violation.tracer
    owner = violation.operation.frame.locals.get("self")
    if violation.family == "index":  # BERT and RoBERTa gather their default token types by position first
        tables = (
            (module for path, module in submodules(owner) if path and "position" in path[-1])
            if is_a(owner, "torch.Module")
            else ()
        )
        table = next((module for module in tables if attribute(module, "num_embeddings") == limit.size), None)
        if table is None or violation.operation.frame.is_users:
            return None
        limit = table_limit(tracer, table, limit.size)
    if limit.setting in _POSITION_SETTINGS:
        row, own = padding_row(limit), attribute(limit.layer, "offset")
        offset = own if type(own) is int else row + 1 if row is not None else 0
    elif violation.trail.calls("arange") and not violation.trail.calls("DataLoader") and _counts_up(violation):
        offset = 0
    else:
        return None
    return Overrun(limit, offset, int(violation.tally.high) + 1 - offset, tracer.with_lengths(_tokens(violation)))


def _counts_up(violation: Violation) -> bool:
    values = violation.tally.values
    return (
        values == list(range(values[0], values[-1] + 1))
        and values[0] <= 1
        and all(step.scope.function for step in violation.trail.calls("arange"))
    )


def _tokens(violation: Violation) -> Trail:
    """The trail of the ids whose length is at fault: the first tensor given to the model."""
    frames = [
        frame
        for frame in violation.case.failure.frames
        if frame.name in ("forward", "generate") and frame.code.co_argcount > 1
    ]
    in_library = [frame for frame in frames if huggingface.is_pretrained_model(frame.locals.get("self"))]
    for frame in in_library[:1] or frames[::-1]:
        names = frame.code.co_varnames[1 : frame.code.co_argcount]
        if frame.name == "generate" and frame.locals.get("inputs") is None:
            return violation.tracer.trace_parameter(frame, "kwargs", ("input_ids",))
        in_decoder = "decoder" in violation.limit.name and frame.name == "forward"
        wanted = [name for name in ("labels", "decoder_input_ids") if in_decoder and frame.locals.get(name) is not None]
        if not is_a(frame.locals.get("self"), "torch.Embedding"):
            return violation.tracer.trace_parameter(frame, (wanted or names)[0])
    return Trail()


def _tokenizer_calls(tokens: Trail) -> list[Step]:
    def tokenizes(step: Step) -> bool:
        method = getattr(step.node, "func", None)
        encodes = (
            isinstance(method, ast.Attribute)
            and "encode" in method.attr
            and huggingface.is_tokenizer(step.scope.evaluate(method.value))
        )
        return encodes or huggingface.is_tokenizer(step.callee)

    return list({step.node: step for step in tokens if tokenizes(step)}.values())


def _truncate(calls: list[Step], length: int) -> list[Change]:
    nodes = [(step, step.node) for step in calls if isinstance(step.node, ast.Call)]
    return [
        change
        for step, node in nodes
        for change in changes.set_keywords(step.source, node, truncation="True", max_length=str(length))
    ]


def _truncation(violation: Violation, overrun: Overrun) -> tuple[list[Step | None], Patch | None]:
    limit, calls = overrun.limit, _tokenizer_calls(overrun.tokens)
    joined = any(
        isinstance(later.node, ast.BinOp) or later.callee_name in ("cat", "sum", "chain")
        for call in calls
        for later in call.route()
    )
    if calls and not joined and limit.model is not None:
        lengths = (
            violation.tracer.trace_near(call, syntax.argument(call.node, None, "max_length"))
            for call in calls
            if isinstance(call.node, ast.Call)
        )
        written = [end for trail in lengths for end in trail.ends[:1]]
        title = say("Truncate the input to {room} tokens", room=overrun.room)
        return [*calls, *written], changes.make_patch(
            title, _truncate(calls, overrun.room), say("the end of a longer text may be cut off")
        )
    cut = _written_length(violation, overrun)
    if cut and (limit.is_pretrained or (overrun.offset and cut.equals(limit.size))):
        title = say("Cut the input at {room} tokens", room=overrun.room)
        change = changes.add_to(cut.source, cut.node, overrun.room - cut.value)
        return [cut, overrun.tokens.first], changes.make_patch(
            title, [change], say("the end of a longer text may be cut off")
        )
    if limit.is_pretrained:
        return [*calls, overrun.tokens.first], None
    longest = max(overrun.length, _longest(violation)) + overrun.offset
    title = say("Make room for {length} positions", length=longest - overrun.offset)
    return [limit.setter, overrun.tokens.first], changes.make_patch(
        title, limit.resized(longest), say("no input is longer, and no saved weights must fit")
    )


def _written_length(violation: Violation, overrun: Overrun) -> Step | None:
    """The number behind a slice such as `tokens[:block_size]`, where it is too large."""
    slices = (
        (step, node)
        for step in overrun.tokens
        for node in ast.walk(getattr(step.node, "slice", ast.Pass()))
        if isinstance(node, ast.Slice)
    )
    for step, node in slices:
        for bound in (node.upper, node.lower):
            too_long = [
                found
                for found in violation.tracer.trace_near(step, bound)
                if not found.path and type(found.value) is int and found.value >= overrun.length
            ]
            if copied := [found for found in too_long if syntax.last_name(found.node) == overrun.limit.setting]:
                return copied[0]  # what lies behind it sizes the table too
            if written := [found for found in too_long if found.write or found.number is not None]:
                return written[-1]
    return None


def _longest(violation: Violation) -> int:
    witness = violation.witness
    batches = witness.recent_batches() if witness else []
    if witness is None or not batches:
        violation.case.lack("census")
        return 0
    fields = [
        path
        for path, tensor in census.fields_of(batches[-1].data)
        if violation.tally.high + 1 in (shape_of(tensor) or ())[1:]
    ]
    found = census.loader_census(witness, batches[-1].loader, fields[0], violation.bounds) if fields else None
    return found.longest if found else 0


def _growth(tokens: Trail) -> Step | None:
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


def _window(overrun: Overrun, keep: int | None = None) -> tuple[list[Step | None], Patch | None]:
    first, keep = overrun.tokens.first, keep or overrun.room
    if first is None or first.path or not isinstance(first.node, ast.expr):
        return [first], None
    for step in overrun.tokens:  # the context may be cropped already, to the wrong length
        last = getattr(getattr(step.node, "slice", None), "elts", [None])[-1]
        if isinstance(last, ast.Slice) and isinstance(last.lower, ast.UnaryOp) and last.upper is None:
            change = changes.replace(step.source, last.lower, f"-{keep}")
            title = say("Keep only the last {count} tokens as context", count=keep)
            return [step, first], changes.make_patch(title, [change], say("the oldest tokens may be forgotten"))
    change = changes.replace(first.source, first.node, f"{changes.operand(first.source, first.node)}[:, -{keep}:]")
    title = say("Keep only the last {count} tokens as context", count=keep)
    return [first, _growth(overrun.tokens)], changes.make_patch(
        title, [change], say("the oldest tokens may be forgotten")
    )


def _generate_call(violation: Violation) -> Step | None:
    frames = violation.case.failure.frames
    generating = any(frame.name == "generate" and not frame.is_users for frame in frames)
    return violation.case.site if generating else None


def _shorter_generation(violation: Violation, overrun: Overrun, call: Step) -> tuple[list[Step | None], Patch | None]:
    frame = next(frame for frame in violation.case.failure.frames if frame.name == "generate" and not frame.is_users)
    prompt = (shape_of(frame.locals.get("inputs_tensor")) or (0,))[-1]
    total = attribute(frame.locals.get("generation_config"), "max_length")
    start = (shape_of(frame.locals.get("input_ids")) or (prompt,))[-1]
    new = total - start if type(total) is int else 0
    first, calls = overrun.tokens.first, _tokenizer_calls(overrun.tokens)
    is_seq2seq, keep = "decoder" in overrun.limit.name and start < prompt, overrun.room - new
    accumulates = bool(overrun.tokens.calls("cat", "concat"))
    if not is_seq2seq and keep > 0 and (accumulates or prompt > overrun.room // 2):
        title = say("Keep only the last {count} tokens as context", count=keep)
        assumption = say("the oldest tokens may be forgotten")
        if first and isinstance(first.node, ast.Name):
            name = first.node.id
            line = (
                f"{name} = {name}[:, -{keep}:]"
                if not first.path
                else f"{name} = {{key: value[:, -{keep}:] for key, value in {name}.items()}}"
            )
            return [call, *(first.children[:1]), *calls], changes.make_patch(
                title, [changes.insert_before(call.source, call.node, line)], assumption
            )
        return [call, *calls], _window(overrun, keep)[1]
    node = call.node
    if not isinstance(node, ast.Call):
        return [call], None
    name, most = (
        ("max_length", overrun.room) if syntax.keyword(node, "max_length") else ("max_new_tokens", overrun.room - start)
    )
    limits = {name: str(most)} | {
        other: str(most) for other in ("min_length", "min_new_tokens") if _exceeds(call, other, most)
    }
    written = violation.tracer.trace_near(call, syntax.argument(node, None, name)).ends
    title = say("Lower `{name}` to {count}", name=name, count=most)
    if spread := _spread_limits(violation, call, most, overrun.room):
        mend = [changes.replace(step.source, step.node, str(value)) for step, value in spread]
        return [*(step for step, _ in spread), call], changes.make_patch(title, mend, say("a shorter output will do"))
    return [*written[:1], call], changes.make_patch(
        title, changes.set_keywords(call.source, node, **limits), say("a shorter output will do")
    ) if most > 0 else None


def _spread_limits(violation: Violation, call: Step, new_tokens: int, length: int) -> list[tuple[Step, int]]:
    """The lengths in a dict or a `GenerationConfig` of the call that are too large, each with what fits."""
    keywords = getattr(call.node, "keywords", [])
    holders = [item.value for item in keywords if item.arg in (None, "generation_config")]
    limits = {"max_new_tokens": new_tokens, "min_new_tokens": new_tokens, "max_length": length, "min_length": length}
    return [
        (step, most)
        for holder in holders
        for name, most in limits.items()
        for step in violation.tracer.trace_near(call, holder, (name,))
        if step.variable == name and (step.number or 0) > most > 0
    ]


def _exceeds(call: Step, name: str, most: int) -> bool:
    given = syntax.argument(call.node, None, name) if isinstance(call.node, ast.Call) else None
    value = call.scope.evaluate(given) if given else None
    return type(value) is int and value > most
