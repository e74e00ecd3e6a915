"""The files that are described in JSON: safetensors, and the index of a sharded checkpoint."""

from __future__ import annotations

import json
import re

from dltriage.checkpoints.contents import Checkpoint, Tensor, Tensors, by_name, check_room, checked_shape
from dltriage.checkpoints.source import Source, Unreadable, damaged
from dltriage.messages import say, shorten, size_in_words

LONGEST_JSON = 32 * 2**20
_KINDS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}
_ENDINGS = {"F8_E4M3": "fn", "F8_E8M0": "fnu"}


def read_safetensors(source: Source) -> Checkpoint:
    header = _json(source, source.number(8))
    if not isinstance(header, dict):
        raise damaged(say("its header is not valid JSON"))
    header.pop("__metadata__", None)
    tensors: Tensors = {}
    length = 0
    for name, entry in header.items():
        check_room(name, len(header))
        match entry:
            case {"dtype": str(dtype), "shape": shape, "data_offsets": [int(), int(end)]} if end < 2**64:
                tensors[name], length = _as_torch_has_it(checked_shape(shape), dtype[:40]), max(length, end)
            case _:
                raise damaged(say("its header does not describe `{name}` as a tensor", name=shorten(name)))
    source.require(length)
    return Checkpoint("safetensors", {(): by_name(tensors)} if tensors else {}, is_ordered=False)


def read_index(source: Source) -> dict[str, str]:
    """The shard that holds each tensor."""
    match _json(source, source.size):
        case {"weight_map": dict(shards)} if all(isinstance(shard, str) for shard in shards.values()):
            return shards
        case None:
            raise Unreadable(say("It starts as JSON, but is truncated or not valid."))
    raise Unreadable(
        say("It is JSON, but not the index of a sharded checkpoint: it has no `weight_map` of file names.")
    )


def _json(source: Source, length: int) -> object:
    source.require(length)
    if length > LONGEST_JSON:
        raise Unreadable(say("Its JSON is longer than the limit of {most}.", most=size_in_words(LONGEST_JSON)))
    data = source.take(length)
    source.budget.step(data.count(b"{") + data.count(b"["))  # each costs far more memory than its one byte
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _as_torch_has_it(shape: tuple[int, ...], code: str) -> Tensor:
    """So that the two formats compare."""
    if code == "F4" and shape and shape[-1] % 2 == 0:  # torch counts pairs of them
        return Tensor((*shape[:-1], shape[-1] // 2), "float4_e2m1fn_x2")
    if found := re.fullmatch(r"(BF|[FIUC])([0-9].*)", code):
        return Tensor(shape, _KINDS[found[1]] + found[2].lower() + _ENDINGS.get(code, ""))
    return Tensor(shape, code.lower())
