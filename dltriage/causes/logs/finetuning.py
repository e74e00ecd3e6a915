"""What transformers, tokenizers and PEFT refuse in their own words."""

from __future__ import annotations

from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say, shorten


@reads(r"You set `ignore_mismatched_sizes` to `False`")
def pretrained_sizes(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "pretrained-sizes",
        say("`from_pretrained` is asked for other sizes than the checkpoint has"),
        say("The report before the error names the layers. Usually it is a head for another number of labels."),
        say("Pass `ignore_mismatched_sizes=True` only if those layers may start again from random weights."),
        "AutoConfig.from_pretrained(checkpoint).num_labels",
    )


@reads(r"Label values must be <= vocab_size: (\d+)")
def ctc_vocabulary(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "head-too-small",
        say("The labels do not fit the {size} outputs of the CTC head", size=found[1]),
        say("The labels were made with another vocabulary than the head was built for."),
        say("Load the model with the tokenizer's `vocab_size`, or use the checkpoint's own tokenizer."),
        "$labels.max(), $model.config.vocab_size",
    )


@reads(r"channel dimension of the pixel values")
def picture_layout(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "picture-layout",
        say("The pictures do not have the model's channels on axis 1"),
        say("The model takes a batch as (pictures, channels, height, width)."),
        say("Let the model's image processor prepare them, from RGB pictures."),
        "pixel_values.shape",
    )


@reads(r"input features to be of length (\d+), but found (\d+)")
def audio_length(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "audio-length",
        say("The audio features have {found} frames, and the encoder needs {needed}", found=found[2], needed=found[1]),
        say("The encoder has a position for each frame of one fixed window, and takes no other length."),
        say("Let the model's own feature extractor make the features, with its default padding."),
        "input_features.shape",
    )


@reads(r"Target modules (.{1,300}?) not found in the base model")
def adapter_targets(_: Logged, found: Match[str]) -> Reading:
    return Reading(
        "adapter-targets",
        say("The model has none of the layers `{names}`", names=shorten(found[1], 80)),
        say("Each family of models has its own names for its layers, and `target_modules` must use them."),
        say("Choose `target_modules` among the model's own layers."),
        '{name.rpartition(".")[2] for name, _ in $model.named_modules()}',
    )


@reads(r"TextEncodeInput must be|text input must (?:be )?of type")
def not_text(_: Logged, __: Match[str]) -> Reading:
    return Reading(
        "tokenizer-not-text",
        say("The tokenizer is given something that is not a string or a list of strings"),
        say("A tokenizer takes only strings, and one other value fails the whole call."),
        say("Pass a plain list, and look for missing values in it."),
        "type(texts), {type(text) for text in texts}",
    )


@reads(r"out of range integral type conversion")
def decoded_marker(log: Logged, _: Match[str]) -> Reading | None:
    if not any("decode" in f"{frame.function} {frame.code}" for frame in log.frames):
        return None
    return Reading(
        "decode-marker",
        say("A negative id, most often -100, is being decoded"),
        say("Collators and the Trainer pad with -100, which marks the positions that the loss ignores."),
        say("Replace it only for decoding, and leave the data as they are."),
        "$labels.min()",
    )
