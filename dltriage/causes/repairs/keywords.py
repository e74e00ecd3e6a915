"""A call lacks a keyword: one that the user gives elsewhere, one for what they made and never used, or a switch."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes, likeness_of
from dltriage.causes.repairs.suspects import OFF_TOPIC, Suspect
from dltriage.edits.changes import Change, set_keywords
from dltriage.history import syntax
from dltriage.history.spots import spot_of
from dltriage.judge.repair import Repair
from dltriage.messages import say

Keywords = Iterator[tuple[str, str, float]]  # the name, the code of its value, and the cost
ELSEWHERE = 1.0  # the cost of what the user gives to another call
MOST_RECENT = 3
_REDUCING = frozenset("all amax amin any argmax argmin logsumexp max mean min norm prod std sum var".split())
_JOINING = frozenset("cat chunk concat concatenate log_softmax softmax split squeeze stack".split())
_MAKING = frozenset("arange array as_tensor asarray full ones tensor zeros".split())
# What is usually given, for the parameters that change a result's shape or kind.
_USUAL = {
    "batch_first": "True",
    "bidirectional": "True",
    "enforce_sorted": "False",
    "ndmin": "2",
    "return_tensors": '"pt"',
    "stride": "2",
    "truncation": "True",
}
_WAIVES_A_CHECK = re.compile("allow|force|ignore|retain|skip|trust|unsafe|zero_")
_NATIVE = {"batch_first": "False", "bidirectional": "False", "num_layers": "1"}  # they hide behind `*args`


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    call = suspect.node
    if not isinstance(call, ast.Call):
        return
    name = syntax.callee_name(call)
    parameters = suspect.scene.sightings.parameters.get(spot_of(suspect.source, call.func), {})
    yield from _misspelt(suspect, call, list(parameters))
    parameters = dict(_NATIVE) if name in ("GRU", "LSTM", "RNN") else dict(list(parameters.items())[len(call.args) :])
    parameters |= dict.fromkeys(re.findall(r"missing 1 required .*'(\w+)'", suspect.scene.leads.message))
    parameters = {key: default for key, default in parameters.items() if not syntax.keyword(call, key)}
    own = [*_given_elsewhere(suspect, call, parameters), *_in_scope(suspect, scopes, parameters)]
    own += _asked_for(suspect, scopes, parameters)
    for keyword, text, cost in (*own, *_usual(suspect, call, parameters)):
        slots = {"code": name, "keyword": keyword, "value": text}
        if not syntax.keyword(call, keyword) and text != parameters.get(keyword):
            is_supported = (keyword, text, cost) in own and cost <= ELSEWHERE
            repair = suspect.repair(
                set_keywords(suspect.source, call, **{keyword: text}),
                say("Give `{code}` `{keyword}={value}`", **slots),
                say("`{code}` lacks `{keyword}={value}`", **slots),
                cost,
                f"{keyword}={text}",
            )
            repair.is_guess = text in scopes.at(suspect) and not is_supported and parameters.get(keyword) is not None
            yield repair.supported(is_supported)


def _misspelt(suspect: Suspect, call: ast.Call, parameters: list[str]) -> Iterator[Repair]:
    for keyword in call.keywords:
        if keyword.arg and keyword.arg not in parameters and f"'{keyword.arg}'" in suspect.scene.leads.message:
            for other in difflib.get_close_matches(keyword.arg, parameters, 2, 0.5):
                start, slots = suspect.source.offsets(keyword)[0], {"old": keyword.arg, "new": other}
                yield suspect.repair(
                    [Change(suspect.source, start, start + len(keyword.arg), other)],
                    say("Write `{new}` in the place of `{old}`", **slots),
                    say("`{old}` stands where `{new}` belongs", **slots),
                    0.5,
                    other,
                ).supported()


def _given_elsewhere(suspect: Suspect, call: ast.Call, parameters: dict[str, str | None]) -> Keywords:
    """To the same function. A switch such as `batch_first` means the same to any other."""
    name = syntax.callee_name(call)
    for source, other in suspect.scene.nodes:
        for keyword in other.keywords if isinstance(other, ast.Call) and other is not call else ():
            is_switch = isinstance(keyword.value, ast.Constant) and type(keyword.value.value) is bool
            is_same = syntax.callee_name(other) == name and keyword.arg not in (
                "batched",
                "device",
                "drop_last",
                "shuffle",
            )
            if keyword.arg and (is_same or (is_switch and keyword.arg in parameters and keyword.arg in _USUAL)):
                yield keyword.arg, source.segment(keyword.value), ELSEWHERE + 0.3 * (keyword.arg in ("dim", "dtype"))


def _in_scope(suspect: Suspect, scopes: Scopes, parameters: dict[str, str | None]) -> Keywords:
    """A variable under the parameter's own name, or an unused function where one is asked for."""
    for keyword, default in parameters.items():
        for name, variable in scopes.at(suspect).items():
            likeness = likeness_of(keyword, name)
            if likeness > 0.75 or (variable.is_unused and (likeness > 0.45 or default is None)):
                yield keyword, name, 2.6 - likeness - variable.is_unused
            elif default is None and variable.seen.kind in ("float", "tensor") and variable.age < MOST_RECENT:
                yield keyword, name, 1.6 + variable.age / 2
        if keyword.endswith(("_fn", "_metrics", "collator")):
            is_lacking = keyword.startswith("collate") and suspect.scene.leads.is_in_collating
            for function in scopes.functions_of_one:
                if is_lacking or not scopes.reads[function.name]:
                    cost = 1.3 - likeness_of(keyword, function.name)
                    yield keyword, function.name, min(cost, ELSEWHERE) if is_lacking else cost


def _asked_for(suspect: Suspect, scopes: Scopes, parameters: dict[str, str | None]) -> Keywords:
    """What the failing call's own error names: a switch, or what the user has a setting of that name for."""
    leads = suspect.scene.leads
    for keyword, default in parameters.items() if leads.site == spot_of(suspect.source, suspect.node) else ():
        if re.search(rf"\b{keyword}\b", leads.message) and not _WAIVES_A_CHECK.search(keyword):
            is_switch = default == "False" or (default == "None" and "true" in leads.message.lower())
            yield from [(keyword, "True", ELSEWHERE)] * (is_switch and "_" in keyword)
            for name, variable in scopes.at(suspect).items():
                settings = {name: name} | {key: f"{name}.{key}" for key in variable.seen.attributes}
                settings |= {str(key): f'{name}["{key}"]' for key in variable.seen.parts}
                yield from ((keyword, text, ELSEWHERE) for key, text in settings.items() if key.lower() == keyword)


def _usual(suspect: Suspect, call: ast.Call, parameters: dict[str, str | None]) -> Keywords:
    name, scene = syntax.callee_name(call), suspect.scene
    receiver = suspect.of(getattr(call.func, "value", call.func))
    given = call.args[receiver.kind == "module" :]
    is_numpy = receiver.kind in ("array", "table") or syntax.root_name(call.func) in ("np", "numpy")
    axis, shape = "axis" if is_numpy else "dim", scene.cost_of_topic("shape", "type")
    has_axis = bool(syntax.argument(call, None, "dim", "axis")) or len(given) > (name in ("chunk", "split"))
    shape += OFF_TOPIC * (suspect.has_worked and name != "squeeze")
    if name in _REDUCING | _JOINING and not has_axis:
        yield from ((axis, text, shape + cost) for text, cost in (("1", 1.0), ("-1", 1.1), ("0", 1.4)))
    if name in _REDUCING and has_axis:
        yield "keepdims" if is_numpy else "keepdim", "True", shape + 0.9
    if name == "flatten" and not has_axis and not is_numpy:
        yield "start_dim", "1", shape + 0.9
    if name == "map" and receiver.kind.startswith("Dataset") and "expected length" in scene.leads.message:
        rows = suspect.source.segment(getattr(call.func, "value", call)) + '["train"]' * (receiver.kind != "Dataset")
        yield "remove_columns", f"{rows}.column_names", 1.0
    if name in _MAKING:
        for dtype in ("np.float32", "np.int64") if is_numpy else ("torch.float32", "torch.long"):
            yield "dtype", dtype, scene.cost_of_topic("dtype") + 1.0
    for keyword in parameters.keys() & _USUAL.keys():
        yield keyword, _USUAL[keyword], {"batch_first": 1.2 - suspect.cost, "stride": 1.9}.get(keyword, 1.6)
    if "padding" in parameters and "kernel_size" not in parameters:
        width = syntax.argument(call, 2, "kernel_size")
        size = suspect.of(width).number if width else None
        yield "padding", "True" if "truncation" in parameters else str(max(1, ((size or 3) - 1) // 2)), shape + 1.4
