"""Tensors on the wrong device, and a GPU without room for them."""

from __future__ import annotations

import re
from re import Match

from dltriage.capture.logs.logged import Logged
from dltriage.causes.logs.reading import Reading, reads
from dltriage.messages import say
from dltriage.report import Evidence

_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "bytes": 1}


@reads(
    r"tensors to be on the same device|not at the same device|Expected object of (?:device type|backend)|"
    r"indices should be either on cpu|but expected (?:them|it) to be on GPU|indices must be on the current device"
)
def devices(log: Logged, _: Match[str]) -> Reading:
    return on_two_devices(log, is_model_on_cpu=False)


def on_two_devices(log: Logged, is_model_on_cpu: bool) -> Reading:
    check = "$x.device, {weight.device for weight in $model.parameters()}"
    if is_model_on_cpu:
        why = say("The model was not moved, or keeps the layer in a plain list and not in a `ModuleList`.")
        return Reading(
            "layer-on-cpu",
            say("A layer is on the CPU, and its input on the GPU (cuda)"),
            why,
            say("Call `model.to(device)`."),
            check,
        )
    return Reading(
        "tensor-on-cpu",
        say("The operands are on different devices, such as the CPU and the GPU (cuda)"),
        say(
            "An input or a layer was not moved, the result of `.to(device)` was discarded, or `forward` makes a new "
            "tensor."
        ),
        say("Assign `x = x.to(device)`, and make new tensors with `device=`."),
        check,
        log.lines_with(r"^\s*\w+\.(to\(|cuda\()"),
    )


@reads(r"convert (?:(?!meta)\S+ device type|CUDA) tensor to numpy|numpy\(\) on (?:Tensor|Variable) that requires grad")
def to_numpy(log: Logged, found: Match[str]) -> Reading:
    headline = say("NumPy is given a tensor that requires a gradient")
    if "convert" in found[0]:
        headline = say("NumPy is given a tensor that is on the GPU (cuda)")
    why = say("A NumPy array lies in host memory and has no gradient, and torch neither copies nor detaches unasked.")
    if re.search("sklearn|pandas|matplotlib", log.stack):
        why = say(
            "scikit-learn, pandas and matplotlib convert whatever they are given, and read only plain host memory."
        )
    return Reading(
        "tensor-to-numpy",
        headline,
        why,
        say("Pass `.detach().cpu()`, or `.item()` for one number."),
        "$converted.device, $converted.requires_grad",
    )


@reads(
    r"(?:CUDA|HIP|MPS backend) out of memory|(?i:CUDA error: out of memory|cudaErrorMemoryAllocation)|"
    r"Out of memory error on GPU",
)
def out_of_memory(log: Logged, _: Match[str]) -> Reading:
    def size(pattern: str) -> tuple[str, float]:
        found = re.search(pattern.replace("SIZE", r"(\d{1,15}(?:\.\d+)?) ?(KiB|MiB|GiB|bytes)"), log.text)
        parts = [part for part in found.groups() if part] if found else []
        return (" ".join(parts), float(parts[0]) * _UNITS[parts[1]]) if parts else ("?", 0)

    asked, total = size("allocate SIZE"), size("capac[it]+y of SIZE|SIZE total capacity")
    free, held = size("SIZE (?:is )?free"), size("SIZE (?:is allocated by PyTorch|already allocated)")
    unused = size("SIZE is reserved by PyTorch but unallocated")
    slots = {"asked": asked[0], "total": total[0], "free": free[0], "held": held[0], "unused": unused[0]}
    why = say(
        "The memory is full of weights, optimizer state, activations or tensors that were kept with their graphs."
    )
    advice = say(
        "Use a smaller batch, mixed precision or gradient checkpointing. Evaluate under `no_grad`, and store "
        "`loss.item()`."
    )
    if asked[1] > total[1] > 0:
        why = say("That one tensor is larger than the whole GPU, so no allocator setting and no freeing can help.")
        advice = say("Shrink the batch or the sequence. For attention scores, use `scaled_dot_product_attention`.")
    elif held[1] and total[1] - free[1] - held[1] - unused[1] > total[1] / 2 and "reserved in total" not in log.text:
        why = say("PyTorch holds only {held} of it, so other processes use most of this GPU.", **slots)
        advice = say("Find them with `nvidia-smi`, and stop them or choose another GPU.")
    elif unused[1] > max(asked[1], total[1] / 8):
        why = say("{unused} is reserved and not in use, so the memory is fragmented.", **slots)
        advice = say("Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`, or use batches of equal size.")
    figures = say("{asked} was asked for. Of {total} in total, {free} was free and PyTorch held {held}.", **slots)
    return Reading(
        "out-of-memory",
        say("The GPU ran out of memory"),
        why,
        advice,
        "torch.cuda.memory_summary()",
        evidence=[Evidence(say("Memory"), figures)] * bool(asked[1]),
    )
