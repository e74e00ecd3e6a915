"""A sequence that ran past a table of positions: its length, the room that there is, and where its tokens came from."""

import re
from dataclasses import dataclass
from typing import Any

from dltriage.libraries import huggingface
from dltriage.mismatch.case import Case
from dltriage.mismatch.limit import Limit, padding_row, table_limit
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.naming import running_models
from dltriage.origin.steps import Trail
from dltriage.probes.objects import attribute, is_a
from dltriage.probes.tally import shape_of
from dltriage.probes.tensors import submodules

_POSITION_SETTINGS = ("max_position_embeddings", "n_positions", "max_target_positions")


@dataclass
class Overrun:
    limit: Limit
    offset: int  # rows that no token gets
    length: int
    tokens: Trail
    virtual: int = 0  # tokens that prompt tuning puts before the input

    @property
    def usable(self) -> int:
        return self.room - self.virtual

    @property
    def room(self) -> int:
        return self.limit.size - self.offset


def overrun_in(mismatch: RangeMismatch) -> Overrun | None:
    if mismatch.tally.offenders[0] < 0:
        return None
    limit, tracer = mismatch.limit, mismatch.tracer
    owner = mismatch.operation.frame.locals.get("self")
    if mismatch.family == "index":  # BERT and RoBERTa gather their default token types by position first
        table = _position_table(owner, limit.size)
        if table is None or mismatch.operation.frame.is_users:
            return None
        limit = table_limit(tracer, table, limit.size)
    if limit.setting in _POSITION_SETTINGS:
        offset = _offset(limit)
    elif mismatch.trail.calls("arange") and not mismatch.trail.calls("DataLoader") and _counts_up(mismatch):
        offset = 0
    else:
        return None
    return _overrun(mismatch.case, limit, offset, int(mismatch.tally.high) + 1 - offset)


def overrun_by_shape(case: Case) -> Overrun | None:
    """BERT and its like cut their positions at the table's end, and then cannot add them to the longer tokens."""
    found = re.search(r"size of (?:the )?tensor (?:a )?\((\d+)\) must match .*?\((\d+)\)", case.failure.message[:500])
    frame = next((frame for frame in reversed(case.failure.frames) if frame.package not in ("torch", "dltriage")), None)
    owner = frame.locals.get("self") if frame and frame.package == "transformers" else None
    if found is None or frame is None or not is_a(owner, "torch.Module"):
        return None
    length, size = int(found[1]), int(found[2])
    table = _position_table(owner, size)
    if table is None or length <= size or length not in (shape_of(frame.locals.get("input_ids")) or ())[-1:]:
        return None
    limit = table_limit(case.tracer, table, size)
    return _overrun(case, limit, _offset(limit), length)


def _overrun(case: Case, limit: Limit, offset: int, length: int) -> Overrun:
    for frame in (frame for frame in case.failure.frames if frame.package == "peft" and frame.name == "forward"):
        if type(virtual := attribute(frame.locals.get("peft_config"), "num_virtual_tokens")) is int:
            tokens = case.tracer.with_lengths(case.tracer.trace_parameter(frame, "input_ids"))
            return Overrun(limit, offset, length, tokens, virtual)
    return Overrun(limit, offset, length, _tokens(case, limit))


def _position_table(owner: object, rows: int) -> Any:
    inside = submodules(owner) if is_a(owner, "torch.Module") else ()
    tables = (module for path, module in inside if path and "position" in path[-1])
    return next((module for module in tables if attribute(module, "num_embeddings") == rows), None)


def _offset(limit: Limit) -> int:
    row, own = padding_row(limit), attribute(limit.layer, "offset")
    return own if type(own) is int else row + 1 if row is not None else 0


def _counts_up(mismatch: RangeMismatch) -> bool:
    """As positions do. A count of all the rows of another table gives ids of that."""
    values, models = mismatch.tally.values, running_models(mismatch.tracer)
    tables = (attribute(layer, "num_embeddings") for model in models[:1] for _, layer in submodules(model))
    counts = (given for call in mismatch.trail.calls("arange") for given in call.arguments)
    if values[-1] + 1 in tables and any(given.text in given.scope.globals for given in counts):
        return False
    return (
        values == list(range(values[0], values[-1] + 1))
        and values[0] <= 1
        and all(step.scope.function for step in mismatch.trail.calls("arange"))
    )


def _tokens(case: Case, limit: Limit) -> Trail:
    """The trail of the ids whose length is at fault: the first tensor given to the model."""
    frames = [
        frame for frame in case.failure.frames if frame.name in ("forward", "generate") and frame.code.co_argcount > 1
    ]
    in_library = [frame for frame in frames if huggingface.is_pretrained_model(frame.locals.get("self"))]
    for frame in in_library[:1] or frames[::-1]:
        names = frame.code.co_varnames[1 : frame.code.co_argcount]
        if frame.name == "generate" and frame.locals.get("inputs") is None:
            return case.tracer.with_lengths(case.tracer.trace_parameter(frame, "kwargs", ("input_ids",)))
        in_decoder = "decoder" in limit.name and frame.name == "forward"
        wanted = [name for name in ("labels", "decoder_input_ids") if in_decoder and frame.locals.get(name) is not None]
        if not is_a(frame.locals.get("self"), "torch.Embedding"):
            return case.tracer.with_lengths(case.tracer.trace_parameter(frame, (wanted or names)[0]))
    return Trail()
