"""Ids, labels, indices and probabilities that are out of range."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.device_assert import MEMORY_FAULT
from dltriage.capture.logs.logged import Logged
from dltriage.history import syntax
from dltriage.messages import listing, say, shorten
from dltriage.report import Evidence
from dltriage.rules.inquiry.words import role_of, spoken_name
from dltriage.rules.logs.reading import Reading, argument_of, calls_in, layer_of, reads

_LOOKUP = r"index out of range in self|index out of range: Tried to access index|is not in the valid range"
_LABEL = r"Target (-?\d+) is out of bounds|label value\((-?\d+)\) not equal to ignore_index"


@reads(f"{_LOOKUP}|{_LABEL}|device-side assert", 95)
def swapped(log: Logged, _: Match[str]) -> Reading | None:
    for at, frame in enumerate(log.frames):
        callee = next(
            (later for later in log.frames[at + 1 :] if not any("*" in name for name in later.parameters[:2])), None
        )
        names = [name for name in callee.parameters if name.isidentifier()] if callee and frame.is_users else []
        for call in calls_in(frame.code) if len(names) > 1 else ():
            given = [spoken_name(node) for node in call.args]
            roles = [role_of(name) for name in names]
            wrong = [
                (name, taken)
                for name, taken in zip(given, names, strict=False)
                if name
                and name != taken
                and (
                    name in names
                    or (
                        role_of(name) in ("mask", "segment")
                        and role_of(name) in roles
                        and role_of(name) != role_of(taken)
                    )
                )
            ]
            if (
                wrong
                and callee
                and syntax.callee_name(call)
                and (callee.function.endswith("forward") or syntax.callee_name(call) in callee.function)
            ):
                name, taken = next(
                    (pair for pair in wrong if pair[1] in log.stack.rpartition(callee.code)[2]), wrong[0]
                )
                return Reading(
                    "arguments-swapped",
                    say(
                        "`{given}` is passed as `{taken}`: the arguments are in the wrong order",
                        given=name,
                        taken=taken,
                    ),
                    say(
                        "The call passes {given} by position, and the `{function}` that receives them takes {names}.",
                        given=listing(f"`{name}`" for name in given),
                        function=callee.function,
                        names=listing(f"`{name}`" for name in names[: len(given)]),
                    ),
                    say("Pass each tensor by its keyword."),
                    f"inspect.signature({syntax.callee_name(call)}{'.forward' * callee.function.endswith('forward')})",
                    [frame.origin],
                )
    return None


@reads(_LOOKUP, 60)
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
            "token_type_ids.max(), model.config.type_vocab_size",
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
            "input_ids.min(), input_ids.max(), len(tokenizer), model.config.vocab_size",
            added,
        )
    ids = argument_of(log, 0, "ids", table.rpartition(".")[2])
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
        "input_ids.shape[-1], model.config.max_position_embeddings",
        evidence=[Evidence(say("Found"), found)] * bool(sizes),
    )


@reads(r"size of (?:the )?tensor (?:a )?\((\d+)\) must match the (?:size of tensor b|existing size) \((\d+)\)", 60)
def positions(log: Logged, sizes: Match[str]) -> Reading | None:
    is_about_positions = log.frames and re.search(r"position|pos_emb|\bpe\b|buffered_token_type", log.frames[-1].code)
    is_longer = is_about_positions and int(sizes[1]) > int(sizes[2])
    return _too_long(log, "position_embeddings", sizes.groups()) if is_longer else None


@reads(r"OP\([\w.]*embedding\) expected >= 0 and < (\d{1,18}), but got (-?\d{1,18})")
def paddle_lookup(log: Logged, found: Match[str]) -> Reading:
    size, value, table = int(found[1]), int(found[2]), layer_of(log, "embedding")
    slots = {"value": value, "size": size, "last": size - 1, "table": table}
    ids = argument_of(log, 0, "ids", table)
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
        f"{ids}.min(), {ids}.max()",
    )


@reads(r"indices\[i\] >= 0 \((-\d+) vs", 70)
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


@reads(_LABEL, 60)
def label(log: Logged, found: Match[str]) -> Reading:
    value, labels = found[1] or found[2], argument_of(log, 1, "labels", "(?i)loss|entropy|crit")
    if value.startswith("-") or value == "255":
        return Reading(
            "label-marker-not-ignored",
            say("Label {value} is not a class, and the loss does not ignore it", value=value),
            say(
                "{value} usually marks padding or void. A loss skips only its `ignore_index`, which is -100 unless it "
                "is set.",
                value=value,
            ),
            say(
                "Pad the labels with -100, or set `ignore_index={value}`. If 255 is the foreground of a mask, map it "
                "to 1.",
                value=value,
            )
            if value == "255"
            else say(
                "Pad the labels with -100, or set `ignore_index={value}`. transformers ignores only -100.", value=value
            ),
            f"({labels} == {value}).sum(), {labels}.unique()",
            log.lines_with(rf"(?i)(pad|ignor|fill|label).*[=(\[ ]{value}\b(?!\]\])|\[{value}\] *\*"),
        )
    return Reading(
        "label-out-of-range",
        say("Label {value} is out of range: the model has at most {value} classes, numbered from 0", value=value),
        say("The labels may start at 1, or the head (`num_labels`, `out_features`) may have too few outputs."),
        say("Number the classes from 0, and give the head one output for each."),
        f"{labels}.min(), {labels}.max(), logits.shape",
        log.lines_with(r"num_labels|num_classes"),
    )


@reads(r"Class values must be|label should not be out of bounds")
def unnamed_label(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "label-out-of-range",
        say("A label is out of range: it is negative, or not below the number of classes"),
        say("The labels may start at 1 or hold a padding value such as -100, or `num_classes` may be too small."),
        check="labels.min(), labels.max()",
    )


@reads(r"index (-?\d{1,18}) is out of bounds for dimension (\d+) with size (\d{1,18})")
def index(_: Logged, found: Match[str]) -> Reading:
    slots = {"value": found[1], "axis": found[2], "size": found[3], "last": int(found[3]) - 1}
    rule, why = (
        "index-out-of-range",
        say("The index may belong to another tensor or axis, or rows were removed without renumbering."),
    )
    if found[1] == "-100":
        rule, why = (
            "marker-as-index",
            say("-100 marks ignored labels. Replace it before `gather`, and mask those positions afterwards."),
        )
    elif found[1] == found[3]:
        rule, why = (
            "index-off-by-one",
            say("It is off by one: the last position is {last}, as counting starts at 0.", **slots),
        )
    return Reading(
        rule,
        say("Index {value} is out of range for axis {axis}, which has {size} entries", **slots),
        why,
        check="index.min(), index.max()",
    )


@reads(r"all elements of (input|target) should be between 0 and 1")
def probability(_: Logged, found: Match[str]) -> Reading:
    if found[1] == "target":
        why = say("They may be class numbers, a mask of 0 and 255, or -1 and 1.")
        return Reading(
            "bce-target-range",
            say("The targets of `BCELoss` are not all between 0 and 1"),
            why,
            check="target.unique()",
        )
    return Reading(
        "logits-as-probabilities",
        say("`BCELoss` is given values that are not probabilities between 0 and 1"),
        say("They are raw logits without a sigmoid, or they are NaN."),
        say("For logits, use `BCEWithLogitsLoss`."),
        "output.min(), output.max(), output.isnan().any()",
    )


@reads(r"probability tensor contains|invalid multinomial distribution")
def sampling(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "not-finite",
        say("Sampling is given NaN, infinite or negative probabilities"),
        say("Usual causes are a temperature of 0, a softmax row that is fully masked, and overflow in half precision."),
        say("For a temperature of 0, decode greedily. For float16, try bfloat16 or float32."),
        "logits.isnan().any(), logits.isinf().all(-1).any()",
    )


@reads(rf"device-side assert|CUBLAS_STATUS_|CUDNN_STATUS_|cuDNN error|{MEMORY_FAULT.pattern}", 55)
def device_assert(log: Logged, _: Match[str]) -> Reading:
    assertion, is_said = log.assertion, "device-side assert" in log.text
    why = say("GPU work is asynchronous, so the traceback shows a later line than the guilty one.")
    if assertion and not is_said:
        why = say("The error in the traceback is only a consequence of that assert: GPU work is asynchronous.")
    headline, check = {
        "embedding": (
            say("An id or index is out of range in an embedding lookup or `index_select`"),
            "ids.min(), ids.max(), embedding.num_embeddings",
        ),
        "label": (
            say("A class label is out of range for the loss's number of classes"),
            "labels.min(), labels.max(), logits.shape",
        ),
        "index": (
            say("An index is out of range in `gather`, `scatter`, `one_hot` or `x[index]`"),
            "index.min(), index.max(), x.shape",
        ),
        "probability": (
            say("`BCELoss` is given NaN or a value outside 0 to 1, such as a logit without a sigmoid"),
            "output.min(), output.max(), target.min(), target.max()",
        ),
        "sampling": (say("Sampling is given NaN, infinite or negative probabilities"), "logits.isnan().any()"),
    }.get(assertion.families[0] if assertion and assertion.families else "", ("", "CUDA_LAUNCH_BLOCKING=1"))
    if assertion and assertion.families[:1] == ("embedding",):
        usual = say("The usual causes are a token beyond the vocabulary, or a sequence beyond the last position.")
        why = f"{why} {usual}"
    if not headline:
        headline = say("A GPU kernel failed a check, usually of an index, a label or a probability")
    if fault := MEMORY_FAULT.search(log.text):
        headline = say("A GPU kernel crashed: {fault}", fault=fault[0])
    elif not assertion and not is_said:
        headline = say("A CUDA library failed, after an earlier fault or for lack of GPU memory")
    said = assertion and say(
        "`{condition}` failed in {file}.",
        condition=shorten(assertion.condition.replace("`", "'"), 120),
        file=assertion.file,
    )
    return Reading(
        "device-side-assert",
        headline,
        why,
        say(
            "The GPU is unusable until that process or kernel is restarted. For the true line and the value, run it "
            "again with dltriage, or on the CPU, or with `CUDA_LAUNCH_BLOCKING=1`."
        ),
        check,
        evidence=[Evidence(say("Assertion"), said)] if said else [],
        is_guess=not (assertion and assertion.families),
    )
