"""Ids and positions that an embedding has no row for."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.names import layer_of, with_names
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say
from dltriage.report import Evidence

LOOKUP = (
    r"index out of range in self|index out of range: Tried to access index|is not in the valid range|"
    r"Expected idx >= 0 && idx < num_embeddings"
)


@reads(LOOKUP)
def lookup(log: Logged, _: Match[str]) -> Reading:
    table = layer_of(log, "embedding")
    if "type" in table or "seg" in table:
        return Reading(
            "token-types",
            say("A value of `token_type_ids` has no row in `{table}`", table=table),
            say("RoBERTa and its like have one token type (`type_vocab_size`), and a sentence pair gets the type 1."),
            say(
                "Leave `token_type_ids` out, or use the model's own tokenizer. Check also that no mask is in their "
                "place."
            ),
            "token_type_ids.max(), $model.config.type_vocab_size",
            log.lines_with("token_type_ids"),
        )
    if re.search(r"pos|wpe", table) or "embed_positions" in log.stack:
        return _too_long(log, table)
    added = log.lines_with(r"add_(special_)?tokens")
    if "transformers" in log.stack:
        return Reading(
            "added-tokens" if added or log.clue("Special tokens") else "embedding-out-of-range",
            say("A token id in `input_ids` is out of range for the vocabulary of `{table}`", table=table),
            say(
                "Tokens or a pad token were added without resizing, the tokenizer is another model's, or -100 is among "
                "the inputs."
            ),
            say("After adding tokens, call `model.resize_token_embeddings(len(tokenizer))`."),
            "$input_ids.min(), $input_ids.max(), len(tokenizer), $model.config.vocab_size",
            added,
        )
    ids = with_names("$ids", log)
    return Reading(
        "embedding-out-of-range",
        say("An id in `{ids}` is out of range for the embedding `{table}`", ids=ids, table=table),
        say(
            "An id has to be from 0 to `num_embeddings` - 1. The vocabulary may be larger, start at 1, or be padded "
            "with -1."
        ),
        say("Size the table by the largest id + 1, and pad with a valid id."),
        f"{ids}.min(), {ids}.max(), {table}.num_embeddings",
        log.lines_with(r"Embedding(Bag)?\("),
    )


def _too_long(log: Logged, table: str, sizes: tuple[str, ...] = ()) -> Reading:
    sizes = sizes or (clue.groups() if (clue := log.clue(r"\((\d+) > (\d+)\)")) else ())
    found = (
        say("The input has {length} tokens, and the limit is {limit}.", length=sizes[0], limit=sizes[1])
        if sizes
        else ""
    )
    return Reading(
        "sequence-too-long",
        say("The sequence is longer than the positions in `{table}` allow", table=table),
        say("The input, with any tokens that `generate` adds, is beyond the model's maximum length."),
        say("Truncate it, with `truncation=True` and `max_length`."),
        "$input_ids.shape[-1], $model.config.max_position_embeddings",
        evidence=[Evidence(say("Found"), found)] * bool(sizes),
    )


@reads(r"size of (?:the )?tensor (?:a )?\((\d+)\) must match the (?:size of tensor b|existing size) \((\d+)\)")
def positions(log: Logged, sizes: Match[str]) -> Reading | None:
    is_about_positions = log.frames and re.search(r"position|pos_emb|\bpe\b|buffered_token_type", log.frames[-1].code)
    is_longer = is_about_positions and int(sizes[1]) > int(sizes[2])
    return _too_long(log, "position_embeddings", sizes.groups()) if is_longer else None


@reads(r"OP\([\w.]*embedding\) expected >= 0 and < (\d{1,18}), but got (-?\d{1,18})")
def paddle_lookup(log: Logged, found: Match[str]) -> Reading:
    size, value, table = int(found[1]), int(found[2]), layer_of(log, "embedding")
    slots = {"value": value, "size": size, "last": size - 1, "table": table}
    return Reading(
        "negative-id" if value < 0 else "embedding-out-of-range",
        say("Id {value} is out of range for `{table}`", **slots),
        say(
            "This embedding has {size} rows, so it accepts 0 to {last}. This is the first id that it refused, not the "
            "largest.",
            **slots,
        ),
        say("Pad with a valid id.")
        if value < 0
        else say("Set `num_embeddings` to the largest id + 1, or number the ids from 0."),
        "$ids.min(), $ids.max()",
    )


@reads(r"indices\[i\] >= 0 \((-\d+) vs")
def oneflow_lookup(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "negative-id",
        say("The negative id {value} was looked up in an embedding or a gather", value=found[1]),
        say(
            "OneFlow checks this on a worker thread and aborts, so no `except` can catch it. Such ids are often "
            "padding."
        ),
        say("Pad with a valid id, and give it as `padding_idx`."),
        "ids.min()",
    )
