"""`torch.load` refuses a file that holds more than tensors and plain Python values.

Since torch 2.6, `weights_only` is on by default, because unpickling can run any code. The rule reads which classes the
file names, without unpickling it, and the patch allows exactly those with `add_safe_globals`, if they are all known to
be harmless. `weights_only=False` is never offered.
"""

import ast
import importlib
import re
import sys

from dltriage.causes.call_rule import CallRule
from dltriage.checkpoints.pickles import Imports, imports_of
from dltriage.edits import builders, changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.judge.hypothesis import CONTRACT, MEASURED
from dltriage.messages import listing, say
from dltriage.mismatch.call import CallMismatch
from dltriage.origin import relatives
from dltriage.origin.steps import Step
from dltriage.probes.objects import attribute, is_a
from dltriage.report import Evidence, Finding

_HARMLESS = re.compile(
    r"numpy\.(_?core\.multiarray\.(scalar|_reconstruct)|dtype|ndarray)|argparse\.Namespace|types\.SimpleNamespace|"
    r"datetime\.(date|datetime|timedelta|timezone)|pathlib\.(_local\.)?\w*Path|builtins\.(range|slice|frozenset|set)|"
    r"torch\.nn\.modules\.\w+\.[A-Z]\w+|sklearn\.preprocessing\.\w+\.[A-Z]\w+"
)


class WeightsOnly(CallRule):
    name = "weights-only"
    wording = "Weights only load failed"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        frame, site = mismatch.frame_of("load"), mismatch.site
        path = frame.locals.get("f") if frame else None
        found = imports_of(str(path)) if type(path) is str or is_a(path, "pathlib.PurePath") else None
        refused = _refused(found) if found else re.findall(r"GLOBAL (\S+)", mismatch.message)
        if not refused:
            return None
        key = found.keys[refused[0]] if found else ""
        strangers = [name for name in refused if not _HARMLESS.fullmatch(name) and not _is_own_class(mismatch, name)]
        saves = relatives.calls_named(mismatch.tracer, "save")
        entries = (
            [
                step
                for step in relatives.expressions(mismatch.tracer, key)
                if syntax.string(step.node) == key and isinstance(step.source.parent(step.node), ast.Dict)
            ]
            if key
            else []
        )
        what = say("a NumPy value") if refused[0].startswith("numpy") else f"`{refused[0].removeprefix('__main__.')}`"
        can_patch = found and site and not strangers and site.callee_name == "load"
        return self.finding(
            mismatch,
            say('`weights_only` refuses the checkpoint, because its entry "{key}" is {what}', key=key, what=what)
            if key
            else say("`weights_only` refuses the checkpoint, because it holds {what}", what=what),
            say(
                "Since torch 2.6, `torch.load` accepts only tensors and plain values by default, as a pickle can run "
                "any code."
            ),
            say(
                "Load it only if you trust it: dltriage cannot tell that {names} is harmless.",
                names=listing(f"`{name}`" for name in strangers),
            )
            if strangers
            else say(
                "Allow these classes with `add_safe_globals`. Next time, save a `state_dict` and plain numbers, such "
                "as `float(x)`."
            ),
            origins=[site, *entries[-1:], *saves[-1:]],
            patches=[
                changes.make_patch(
                    say("Allow the classes that the file needs"),
                    _allowing(site, refused, found),
                    say("you made this file, or trust it"),
                )
            ]
            if can_patch and site and found
            else [],
            evidence=[Evidence(say("Refused"), say("{names}.", names=listing(f"`{name}`" for name in refused)))],
            side="value",
            grounds=CONTRACT | MEASURED,
        )


def _refused(found: Imports) -> list[str]:
    unpickler = sys.modules["torch"]._weights_only_unpickler
    allowed = {*unpickler._get_allowed_globals(), *unpickler._get_user_allowed_globals()}
    return [name for name in found.keys if name not in allowed]


def _is_own_class(mismatch: CallMismatch, name: str) -> bool:
    value = mismatch.failure.namespace.get(name.removeprefix("__main__."))
    return (
        name.startswith("__main__.") and issubclass(type(value), type) and attribute(value, "__module__") == "__main__"
    )


def _goes_by_another_name(name: str) -> bool:
    """NumPy 2 renamed `core`, and torch allows a function only under the name that it gives itself, unless told."""
    module, _, function = name.rpartition(".")
    if not module.endswith("core.multiarray"):
        return False
    own = sys.modules.get("numpy._core.multiarray") or sys.modules.get("numpy.core.multiarray")
    return getattr(getattr(own, function, None), "__module__", module) != module


def _allowing(site: Step, refused: list[str], found: Imports) -> list[Change]:
    numpy = importlib.import_module("numpy")
    names = [*refused, *(f"numpy.dtypes.{type(numpy.dtype(code)).__name__}" for code in sorted(found.dtypes))]
    texts, lines = [], []
    for name in names:
        text, package = builders.library_name(site, name), name.partition(".")[0]
        if package in ("__main__", "builtins"):
            text = name.partition(".")[2]
        elif text == name and package not in site.scope.globals:
            lines.append(f"import {package if package == 'numpy' else name.rpartition('.')[0]}")
        texts.append(f"({text}, {builders.quoted(name)})" if _goes_by_another_name(name) else text)
    allow = builders.library_name(site, "torch.serialization.add_safe_globals")
    return [changes.insert_before(site.source, site.node, *dict.fromkeys(lines), f"{allow}([{', '.join(texts)}])")]
