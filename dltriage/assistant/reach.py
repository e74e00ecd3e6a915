"""Whether an edit reaches for the network, files or processes where the code did not.

A trial is confined, but a patch that is applied is not. So this errs towards refusing.
"""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator

from dltriage.history import syntax
from dltriage.history.source import Source
from dltriage.messages import shorten

_MAY_BE_IMPORTED = frozenset(
    "PIL accelerate albumentations ast bisect collections copy csv cv2 dataclasses datasets datetime einops enum "
    "fractions functools glob heapq ignite itertools json librosa lightning math numbers numpy oneflow paddle pandas "
    "pathlib peft "
    "pytorch_lightning random re scipy sklearn statistics string timm tokenizers torch torchaudio torchmetrics "
    "torchvision transformers typing unicodedata warnings".split()
)
# Names that act on the world, or by which any other name can be reached.
_ACTS = re.compile(
    r"__(?!(?:init|len|getitem|getitems|iter|call|name)__)\w+__|_*(?:os|sys|subprocess|shutil|socket|ctypes|builtins)|"
    r"breakpoint|compile|exec\w*|eval|get_ipython|[gs]etattr|globals|locals|vars|import_module|attrgetter|methodcaller|"
    r"environ|getenv|putenv|system|[pP]open|spawn\w*|fork|kill\w*|Process|Pool|multiprocessing|distributed|cpp_extension|"
    r"hub|download\w*|fetch_\w+|url\w+|requests?|connect|login|push_to_hub|upload\w*|pipeline|DataSource|"
    r"save\w*|dump|i?m?write\w*|to_(?:clipboard|csv|disk|excel|feather|hdf|html|json|latex|orc|parquet|pickle|sql|stata|xml)|"
    r"tofile|\w*memmap|from_file|export\w*|unlink|rmdir|rmtree|mkdir|makedirs|touch|chmod|chown|(?:sym|hard)link\w*|"
    r"copy(?:2|file|tree)|cleanup_cache_files|(?:File|Summary)Writer|Unpickler"
)
_READS = re.compile(
    r"open|load(?!s$|_state_dict$|er)\w*|(?:im)?read(?!lines?$|er$)\w*|genfromtxt|fromfile|from_(?:csv|json|parquet|text|pretrained)|r?glob|iterdir|listdir"
)
_METHODS_OF_PATHS = ("remove", "rename", "replace", "move")  # lists, tables and strings have these too
_SETTINGS = ("allow_pickle", "download", "mmap_mode", "push_to_hub", "report_to", "trust_remote_code", "weights_only")
_PLACE = re.compile(r"\w+://|^(?:[/~]\w|\.\.[/\\]|[A-Za-z]:[/\\])|^[\w./\\*-]+\w\.[a-z]\w{1,10}$")
_COMMAND = re.compile(r"(?m)^[ \t]*(?:[\w, ]+= *)?[!%].*")


def new_reach(changed: Iterable[tuple[Source, Source]], others: Iterable[Source]) -> str | None:
    """The code of the first such thing. `changed` has each text before and after, and `others` all that ran."""
    changed = list(changed)
    original = [*others, *(before for before, _ in changed)]
    nodes = [node for source in original for node in ast.walk(source.tree)]
    strings = {text for node in nodes if (text := syntax.string(node))}
    known = {key for source in original for key, _ in _reaches(source) if key[0] in ("import", "read")}
    acted_on = {
        name
        for source in original
        for key, node in _reaches(source)
        if key[0] == "act"
        for name in _given(source, node)
    }
    for before, after in changed:
        if commands := [
            line for line in _COMMAND.findall(after.text) if line not in before.text and not _is_python(after, line)
        ]:
            return shorten(commands[0], 100)
        own = [key for key, _ in _reaches(before)]
        for key, node in _reaches(after):
            if key in own:
                own.remove(key)
            elif key not in known:
                return _line_of(after, node)
        old = {ast.dump(node) for node in ast.walk(before.tree) if isinstance(node, ast.Assign)}
        for node in ast.walk(after.tree):
            if (text := syntax.string(node)) and text not in strings and _PLACE.search(text):
                return _line_of(after, node)
            if isinstance(node, ast.Assign) and ast.dump(node) not in old and _names_a_place(node, acted_on):
                return _line_of(after, node)
    replaced = {before.text: after for before, after in changed}
    usual = {circumstances for circumstances, _ in _acts_in(original)}
    now = [replaced.get(source.text, source) for source in original]
    return next((line for circumstances, line in _acts_in(now) if circumstances not in usual), None)


def _acts_in(sources: list[Source]) -> Iterator[tuple[object, str]]:
    """Each with what decides whether it is done, and where: its conditions, their flags, and its paths."""
    settings = [node for source in sources for node in ast.walk(source.tree) if isinstance(node, ast.Assign)]
    for source in sources:
        for key, node in (found for found in _reaches(source) if found[0][0] == "act"):
            inner = [node, *source.ancestors(node)]
            ifs = [(outer, part) for part, outer in itertools.pairwise(inner) if isinstance(outer, ast.If)]
            flags = {name for outer, _ in ifs for name in syntax.names_in(outer.test)}
            places = set(re.findall(r"Name\(id='(\w+)'", key[-1]))
            values = {
                ast.dump(setting)
                for setting in settings
                for name in (syntax.last_name(target) for target in setting.targets)
                if (name in flags and isinstance(setting.value, ast.Constant))
                or (name in places and isinstance(setting.value, (ast.BinOp, ast.Constant, ast.JoinedStr, ast.Name)))
            }
            conditions = tuple((ast.dump(outer.test), part in outer.orelse) for outer, part in ifs)
            yield (key, conditions, frozenset(values)), _line_of(source, node)


def _is_python(source: Source, line: str) -> bool:
    """A line in brackets may start with `%` or `!=`."""
    return bool(re.match(r"\s*(% |!=)", line)) and "get_ipython" not in source.parsed.executed


def _reaches(source: Source) -> Iterator[tuple[tuple[str, ...], ast.AST]]:
    """Each with a key, which is the same for two that do the same to the same place."""
    for node in ast.walk(source.tree):
        holder, name = source.parent(node), getattr(node, "id", None) or getattr(node, "attr", "")
        call = holder if isinstance(holder, ast.Call) and holder.func is node else None
        if isinstance(node, ast.alias):
            path = f"{getattr(holder, 'module', None) or ''}.{node.name}".strip(".").split(".")
            if path in (["os"], ["os", "path"]) and not node.asname:
                continue  # each use is looked at
            if path[0] not in _MAY_BE_IMPORTED or any(
                _ACTS.fullmatch(part) or (node.asname and _READS.fullmatch(part)) for part in path
            ):
                yield ("import", *path), node
        elif isinstance(node, ast.keyword) and node.arg in _SETTINGS:
            if ast.unparse(node.value) not in ("'none'", "[]", "True" if node.arg == "weights_only" else "False"):
                yield ("act", ast.dump(node)), node
        elif not name or isinstance(getattr(node, "ctx", None), ast.Store) or _is_harmless(source, node, name, call):
            continue
        elif (
            _ACTS.fullmatch(name)
            or (name in _METHODS_OF_PATHS and call and _is_on_a_path(call))
            or (name == "open" and call and _writes(call))
        ):
            yield ("act", name, getattr(holder, "attr", "") * isinstance(node, ast.Name), _place_of(call)), node
        elif _READS.fullmatch(name) and (call or isinstance(node, ast.Attribute) or name == "open"):
            yield ("read", _place_of(call) or name), node


def _is_harmless(source: Source, node: ast.AST, name: str, call: ast.Call | None) -> bool:
    holder = source.parent(node)
    if isinstance(node, ast.Name):
        return name == "os" and getattr(holder, "attr", "") in ("listdir", "path")
    is_of_a_model = name in ("eval", "compile") and (
        (call is not None and not call.args) or syntax.root_name(node) == "re"
    )
    return (
        is_of_a_model
        or name in ("save_hyperparameters", "save_for_backward", "saved_tensors")
        or (name == "read" and call is not None and not call.args)
    )


def _is_on_a_path(call: ast.Call) -> bool:
    owner = getattr(call.func, "value", None)
    is_of_one = len(call.args) == 1 and not call.keywords and not isinstance(call.args[0], ast.Dict)
    return syntax.last_name(owner) in ("os", "shutil") or (is_of_one and syntax.callee_name(call) != "remove")


def _writes(call: ast.Call) -> bool:
    is_method = isinstance(call.func, ast.Attribute) and re.fullmatch(
        r"[rwaxbt+]+", syntax.string(next(iter(call.args), call)) or ""
    )
    mode = syntax.argument(call, 0 if is_method else 1, "mode")
    return mode is not None and not re.fullmatch("[rbt]+", syntax.string(mode) or "")


def _place_of(call: ast.Call | None) -> str:
    """What says where: the arguments of a writer, and the first of a reader, or else its receiver."""
    if call is None:
        return ""
    name, owner = syntax.callee_name(call), getattr(call.func, "value", call.func)
    named = [
        word.value for word in call.keywords if re.search("file|path|dir|^f$|url|name$|cmd|args", word.arg or "file")
    ]
    given = (
        call.args[:1]
        if _READS.fullmatch(name)
        else call.args[
            name in ("dump", "save") and syntax.root_name(owner) not in ("np", "numpy") and len(call.args) > 1 :
        ]
    )
    return "".join(map(ast.dump, [*given, *named] or [owner]))


def _given(source: Source, node: ast.AST) -> set[str]:
    return syntax.names_in(source.parent(node) or node)


def _names_a_place(assignment: ast.Assign, acted_on: set[str]) -> bool:
    """A new text for a variable that the code writes to, deletes or sends to."""
    is_text = any(
        syntax.string(node) is not None for node in (assignment.value, *ast.iter_child_nodes(assignment.value))
    )
    is_path = syntax.callee_name(assignment.value) in ("", "Path", "join")
    return (
        is_text
        and is_path
        and not isinstance(assignment.value, (ast.Dict, ast.List, ast.Subscript))
        and any(syntax.names_in(target) & acted_on for target in assignment.targets)
    )


def _line_of(source: Source, node: ast.AST) -> str:
    return shorten(source.lines[getattr(node, "lineno", 1) - 1], 100)
