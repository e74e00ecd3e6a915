"""Find the state dicts in an inert pickle: at its top, under keys, or inside a whole pickled model."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from dltriage.checkpoints.contents import Checkpoint, Place, Tensor, Tensors, check_room, checked_shape, place_in_words
from dltriage.checkpoints.inert import SET, Node
from dltriage.checkpoints.pickled_tensors import is_shapeless, tensor_of
from dltriage.checkpoints.source import Budget
from dltriage.messages import listing, say, shorten

DEEPEST = 64
_AUTO_NAMES, _SLICES = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
Entries = dict[str | int, object]


def checkpoint_in(root: object, format: str, budget: Budget) -> Checkpoint:
    search = _Search(budget, with_optimizers=False)
    search.walk(root)
    if not search.parts and search.optimizers:
        search = _Search(budget, with_optimizers=True)
        search.walk(root)
    found = Checkpoint(format, search.parts, auto_names=search.auto_names)
    if search.models:
        found.notes.append(
            say(
                "It holds a whole pickled model, of class {classes}. The names are read from its attributes, so a "
                "`state_dict()` of its own making may differ.",
                classes=listing(f"`{shorten(name)}`" for name in dict.fromkeys(search.models)),
            )
        )
    if search.optimizers:
        places = listing(f"`{shorten(place_in_words(place))}`" for place in search.optimizers[:20])
        found.notes.append(say("The optimizer's state under {places} is left out.", places=places))
    if search.shapeless:
        names = listing(f"`{name}`" for name in search.shapeless)
        found.notes.append(say("Left out, as they have no fixed shape: {names}.", names=names))
    if search.is_cut:
        found.notes.append(say("Whatever is nested more than {most} levels deep is left out.", most=DEEPEST))
    return found


class _Search:
    def __init__(self, budget: Budget, with_optimizers: bool) -> None:
        self._budget, self._with_optimizers, self._count = budget, with_optimizers, 0
        self.parts: dict[Place, Tensors] = {}
        self.auto_names: dict[str, str] = {}
        self.models: list[str] = []
        self.optimizers: list[Place] = []
        self.shapeless: list[str] = []
        self.is_cut = False

    def walk(self, root: object) -> None:
        if self._take((), "", root):
            return
        queue: deque[tuple[Place, object]] = deque([((), root)])
        seen = {id(root)}
        while queue:
            place, holder = queue.popleft()
            entries = self._entries(holder)
            if isinstance(holder, Node) and _is_model(holder, entries):
                self.models.append(holder.maker[-100:].rpartition(".")[2])
                self._model(place, "", holder, ())
            elif "param_groups" in entries and "state" in entries and not self._with_optimizers:
                self.optimizers.append(place)
            else:
                for key, value in self._without_paddle_tables(place, entries).items():
                    is_tensor = self._take(place, str(key), value)
                    if not is_tensor and isinstance(value, (Node, tuple)) and id(value) not in seen:
                        self.is_cut |= len(place) == DEEPEST
                        if len(place) < DEEPEST:
                            self._budget.step(len(place))
                            seen.add(id(value))
                            queue.append(((*place, key), value))

    def _take(self, place: Place, name: str, value: object) -> bool:
        """Whether it is a tensor."""
        if tensor := tensor_of(value):
            self._add(place, name, tensor)
        elif is_shapeless(value):
            self.shapeless.append(shorten(name))
        else:
            return False
        return True

    def _add(self, place: Place, name: str, tensor: Tensor) -> None:
        self._count += 1
        check_room(name, self._count)
        self._budget.hold(len(name) + len(place_in_words(place)) + 8 * len(tensor.shape))
        self.parts.setdefault(place, {})[name] = tensor

    def _model(self, place: Place, prefix: str, model: Node, owners: tuple[Node, ...]) -> None:
        """As `state_dict()` would name them. A layer that is used twice is listed twice."""
        self.is_cut |= len(owners) == DEEPEST
        if model in owners or len(owners) == DEEPEST:
            return
        self._budget.step(10)
        self._budget.hold(len(prefix))
        own = self._entries(model)
        if "_modules" in own:
            unsaved = self._names_in(own.get("_non_persistent_buffers_set"))
            members = self._entries(own.get("_parameters")) | self._entries(own.get("_buffers"))
            own = {key: value for key, value in members.items() if key not in unsaved} | self._entries(own["_modules"])
        for key, value in own.items():
            if not self._take(place, f"{prefix}{key}", value) and isinstance(value, Node):
                self._model(place, f"{prefix}{key}.", value, (*owners, model))

    def _names_in(self, value: object) -> set[str]:
        if isinstance(value, Node) and value.maker == SET and value.args:  # before protocol 4, a call of `set`
            value = value.args[0]
        return {name for name in self._entries(value).values() if isinstance(name, str)}

    def _without_paddle_tables(self, place: Place, entries: Entries) -> Entries:
        for key, name in self._entries(entries.pop(_AUTO_NAMES, None)).items():
            if isinstance(name, str):
                self.auto_names[str(key)] = name
        # Protocols 2 and 3 cannot hold 4 GiB in one piece, so Paddle cuts a large array up.
        for key, table in self._entries(entries.pop(_SLICES, None)).items():
            about = self._entries(table)
            pieces = [tensor_of(entries.pop(name, None)) for name in self._names_in(about.get("slices"))]
            if pieces and pieces[0]:
                self._add(place, str(key), Tensor(checked_shape(about.get("OriginShape")), pieces[0].dtype))
        return entries

    def _entries(self, holder: object) -> Entries:
        """A dict's items, a sequence's elements or an object's attributes."""
        entries: Entries = {}
        for key, value in _pairs(holder):
            self._budget.step()
            if isinstance(key, str) or (type(key) is int and abs(key) < 2**60):  # larger ones can share one hash
                entries[key] = value
            else:
                entries[f"<key {len(entries)}>"] = value
        return entries


def _is_model(node: Node, entries: Entries) -> bool:
    return ("_modules" in entries and "_parameters" in entries) or node.maker.startswith("__torch__.")  # TorchScript


def _pairs(holder: object) -> Iterator[tuple[object, object]]:
    match holder:
        case tuple():
            yield from enumerate(holder)
        case Node(items=list(items)) | Node(state=Node(items=list(items)) | (Node(items=list(items)), _)):
            yield from zip(items[::2], items[1::2], strict=True)
        case Node(elements=list(elements)):
            yield from enumerate(elements)
        case Node(maker="collections.OrderedDict", args=(Node(elements=list(elements)),)):  # from Python 2
            for pair in elements:
                both = pair.elements if isinstance(pair, Node) else None
                yield (both[0], both[1]) if both and len(both) == 2 else (None, None)
