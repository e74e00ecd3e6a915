"""The small steps that a value of each kind can take: a cast, an axis, a reduction, an index, or a wrapper."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dltriage.probes.summary import NUMBERS_AS_OBJECTS, Summary

MOST_FIELDS = 8
MOST_LAYERS = 4  # a longer first axis is not that of a recurrent state, but the batch
# They choose among a value's parts, or merge them, so that something of it is lost.
CHOOSING = re.compile(r"\{\}(\[[^N]*\]$|\.(argmax|mean|sum)\()|len\(")
_NUMBERS = re.compile(
    f"b?float|bool|u?int|{re.escape(NUMBERS_AS_OBJECTS)}"
)  # text can be cast too, and then means nothing
Forms = Iterator[tuple[str, float]]  # each with `{}` in the place of the value, and its cost


def forms_for(seen: Summary) -> Iterator[tuple[str, str, float]]:
    """Each with the topic of the errors that its lack causes."""
    kinds = {"shape": _of_shape, "scalar": _to_one_number, "dtype": _of_dtype, "values": _of_values, "type": _of_kind}
    for topic, forms in kinds.items():
        yield from ((topic, form, cost) for form, cost in forms(seen))


def _of_shape(seen: Summary) -> Forms:
    if not seen.is_array:
        return
    shape, rank, is_tensor = seen.shape, len(seen.shape), seen.kind == "tensor"
    for axis in (axis for axis, size in enumerate(shape) if size == 1):
        yield f"{{}}.squeeze({axis})", 0.9
    for axis in range(rank + 1) if rank < 4 else ():
        form = f"{{}}.unsqueeze({axis if axis < max(2, rank) else -1})"
        yield form if is_tensor else f"{{}}[{':, ' * axis}None]", 1.3 + 0.6 * (1 < axis < rank) + 0.3 * (not is_tensor)
    if rank > 1:
        yield "{}.reshape(-1)", 1.8
        yield f"{{}}.argmax({1 if rank != 3 else -1})", 1.4 if seen.is_float else 3.5
        yield "{}.sum(1)" if rank == 2 else "{}.sum(-1)", 1.9
        yield "{}.mean(1)", 2.0 if seen.is_float else 4.0
        yield from (("{}[:, :-1]", 2.2), ("{}[:, 1:]", 2.3), ("{}[:, 0]", 2.3))
    if rank == 1:
        yield from (("{}.reshape(-1, 1, 1)", 1.5), ("{}.reshape(-1, 1, 1, 1)", 1.4))
    if rank == 2:
        yield "{}.T", 1.5
    if rank == 2 and shape[1] == 2 and seen.is_float:
        yield "{}[:, 1]", 1.0  # the probability of the second of two classes
    if rank == 2 and not seen.is_float:
        yield "{}[:, None, None, :]", 1.3  # a mask of keys, for the scores of several heads
    if rank > 2:
        yield "{}.flatten(1)" if is_tensor else f"{{}}.reshape(-1, {_product(shape[1:])})", 1.2 + 0.7 * (not is_tensor)
        yield "{}.flatten(0, 1)" if is_tensor else f"{{}}.reshape(-1, {shape[-1]})", 1.8
        yield from (("{}[:, -1]", 1.7), *[("{}[-1]", 1.6)] * (shape[0] <= MOST_LAYERS))
    orders = {3: ("0, 2, 1", "1, 0, 2", "2, 0, 1"), 4: ("0, 3, 1, 2", "0, 2, 3, 1", "0, 2, 1, 3", "0, 1, 3, 2")}
    for order in orders.get(rank, ()):
        yield f"{{}}.{'permute' if is_tensor else 'transpose'}({order})", 1.4 + 0.5 * (order == "0, 1, 3, 2")
    if rank == 4 and seen.is_float:
        yield "{}.mean((2, 3))", 1.7
        yield "{}.flatten(2)", 1.5


def _product(sizes: tuple[int, ...]) -> str:
    return " * ".join(map(str, sizes))


def _to_one_number(seen: Summary) -> Forms:
    if seen.is_array and seen.shape:
        yield ("{}.mean()", 1.3) if seen.is_float else ("{}.sum()", 1.3)


def _of_dtype(seen: Summary) -> Forms:
    wanted = {"float32": ("float", 1.2), "int64": ("long", 1.2 + seen.is_computed * 3), "bool": ("bool", 1.8)}
    for dtype, (method, cost) in wanted.items() if seen.is_array and _NUMBERS.match(seen.dtype) else ():
        if dtype != seen.dtype and (seen.dtype != NUMBERS_AS_OBJECTS or dtype == "float32"):
            yield (f"{{}}.{method}()", cost) if seen.kind == "tensor" else (f'{{}}.astype("{dtype}")', cost + 0.2)
    if seen.is_array and seen.is_float and len(seen.shape) == 2:
        yield "{}.argmax(1)", 1.6
    if seen.is_array and seen.is_float:
        yield "({} > 0.5)", 1.0
    if seen.kind == "array" and seen.is_float and len(seen.shape) == 3 and seen.shape[2] in (3, 4):
        yield '{}.astype("uint8")', 1.4  # a picture
    if seen.dtype.startswith("complex"):
        yield "{}.abs()" if seen.kind == "tensor" else "abs({})", 1.0


def _of_values(seen: Summary) -> Forms:
    if seen.is_computed and len(seen.shape) > 0:
        yield from (("{}.sigmoid()", 1.6), ("{}.softmax(-1)", 2.2))


def _of_kind(seen: Summary) -> Forms:
    first = next(iter(seen.parts.values()), Summary(""))
    if seen.kind in ("function", "class"):
        yield "{}()", 0.8
    if seen.kind in ("tuple", "list"):
        yield "*{}", 1.2
    if seen.kind == "dict":
        yield "**{}", 0.9
    for key in seen.parts if seen.kind in ("tuple", "dict") and len(seen.parts) <= MOST_FIELDS else ():
        is_field = key in seen.attributes
        yield (
            f"{{}}.{key}" if is_field else f'{{}}["{key}"]' if type(key) is str else f"{{}}[{key}]",
            (1.3 if key in (0, "indices", "logits", "loss", "train") else 1.9),
        )
    if seen.kind == "dict":
        yield from (("{}.items()", 1.6), ("{}.values()", 2.0))
    if seen.kind in ("dict", "list") and first.kind == "layer":
        yield f"nn.Module{seen.kind.title()}({{}})", 0.6
    if seen.kind == "list" and first.kind == "tensor":
        yield from (("torch.stack({})", 1.3), ("torch.cat({})", 1.4))
    if seen.kind == "array" or (seen.kind == "list" and first.kind in ("int", "float", "list")):
        yield "torch.tensor({})", 1.2
    if seen.kind in ("list", "picture"):
        yield "np.array({})", 1.6
    if seen.kind in ("table", "column"):
        yield "{}.values", 1.1
    if seen.kind == "tensor":
        yield from (("{}.numpy()", 1.6), ("{}.tolist()", 2.0)) if seen.shape else [("{}.item()", 1.2)]
    if seen.kind == "picture":
        yield '{}.convert("RGB")', 1.0
    if seen.kind == "str":
        yield from (("{}.strip()", 1.0), ("{}.lower()", 1.1), ("{}.strip().lower()", 1.5), ("int({})", 1.2))
    if seen.kind == "int":
        yield "str({})", 1.2
    if seen.kind == "float":
        yield "int({})", 1.6
    if seen.kind == "layer":
        yield "{}.parameters()", 1.3
    if (seen.shape and seen.kind != "layer") or (seen.attributes and seen.kind[:1].isupper()):  # or of the user's class
        yield "len({})", 1.5
