"""What may be a secret although nothing names it one: a password has no form, but it has to be handed to somebody."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterable

from dltriage.history import syntax
from dltriage.history.magics import parse_cell, parse_python

# Libraries that compute, draw or read files. Their few ways to sign in have telling names.
_SIGNS_IN_NOWHERE = frozenset(
    "PIL accelerate albumentations argparse collections copy csv cv2 dataclasses datasets einops evaluate functools "
    "glob ignite io itertools json lightning math matplotlib numpy oneflow os paddle pandas pathlib peft pickle "
    "pytorch_lightning random re scipy seaborn shutil sklearn string tempfile time timm tokenizers torch torchaudio "
    "torchmetrics torchvision tqdm transformers typing warnings gzip h5py librosa logging networkx pyarrow soundfile "
    "sys torch_geometric wave".split()
)
_COMMAND = re.compile(
    r"(?m)^[ \t]*(?:\w+ *= *)?(?:!|%(?:env|set_env|sx|system|sql) )\s*(?P<program>\S+?)[ =]+(?P<words>(?:.*\\\n)*.*)"
)
_COMMAND_IN_A_STRING = re.compile(r"""\b(?:system|popen|getoutput)\(\s*f?(["'])\S+ (.+?)\1""")
_NEEDS_NO_LOGIN = re.compile(r"cat|cd|cp|df|du|free|head|ls|mkdir|mv|nvidia-smi|rm|tail|wc")
_NOTE_OF_A_LOGIN = re.compile(
    r"(?i)# *(.*(?:\b(?:account|cred\w*|key|log ?in|pass(?:word|wd)?|pin|pwd?|secret|user(?:name)?)\b *[:=/]"
    r"|\blog ?in\b|password|密码|账号|\w@\w).*)"
)
_NOTE = re.compile(r'#.*|"""(?s:.*?)"""')
_ODD_WORD = re.compile(r"(?<![\w./-])(?=[a-zA-Z]*[\d!@$%*])(?=\d*[a-zA-Z])[a-zA-Z\d!@$%*]{9,}(?![\w/-])")
_FILE = re.compile(r"[\w./\\-]+\.[a-z]\w{0,7}")
SHORTEST = 4


def doubtful_in(cell: str, others: Iterable[str]) -> set[str]:
    """The words of commands, notes of a login, and strings that reach a library of which we know nothing."""
    commands = re.sub(r"(?m)^(?!%%)", "!", cell) if re.match(r"\s*%%(bash|sh|script)\b", cell) else cell
    found = {
        line.removesuffix("\\").removeprefix("!")
        for command in _COMMAND.finditer(commands)
        if not _NEEDS_NO_LOGIN.fullmatch(command["program"]) or re.search("[|;&]", command["words"])
        for line in command["words"].split("\n")
    }
    found.update(match[1] for match in _COMMAND_IN_A_STRING.findall(cell))
    found.update(_NOTE_OF_A_LOGIN.findall(cell))
    found.update(word for note in _NOTE.findall(cell) for word in _ODD_WORD.findall(note))
    texts = list(dict.fromkeys([*others, cell]))
    imported = {name for text in texts if "import" in text for name in _foreign_imports(text)}
    nodes = [node for text in texts for node in ast.walk(_tree(text))] if imported else []
    foreign = _made_with(imported, nodes)
    calls = [node for node in nodes if isinstance(node, ast.Call) and _names_in(node.func) & foreign]
    given: list[ast.AST] = [part for call in calls for part in (*call.args, *(word.value for word in call.keywords))]
    names = {name for part in given for name in _names_in(part, looks_into_calls=False)}
    given += [node.value for node in nodes if isinstance(node, ast.Assign) and _targets_of(node) & names]
    fields = {_field_of(node) for part in given for node in _parts(part)} - {""}
    given += [value for node in nodes if fields for name, value in _fields_in(node) if name in fields]
    found.update(text for part in given for text in _strings_in(part) if not _FILE.fullmatch(text))
    return {text.strip() for text in found if len(text.strip()) >= SHORTEST and "\n" not in text}


@functools.lru_cache(maxsize=2048)
def _tree(text: str) -> ast.Module:
    return parse_python(text) or parse_cell(text).tree


@functools.lru_cache(maxsize=2048)
def _foreign_imports(text: str) -> list[str]:
    return [
        (item.asname or item.name).partition(".")[0]
        for node in ast.walk(_tree(text))
        if isinstance(node, (ast.Import, ast.ImportFrom))
        for item in node.names
        if (getattr(node, "module", None) or item.name).partition(".")[0] not in _SIGNS_IN_NOWHERE
    ]


def _made_with(imported: set[str], nodes: list[ast.AST]) -> set[str]:
    """With the functions and objects that use them."""
    found = set(imported)
    for node in nodes * 2:
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)) and _names_in(node) & found:
            found.add(node.name)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and _names_in(node.value.func) & found:
            found |= _targets_of(node)
        elif isinstance(node, ast.withitem) and node.optional_vars and _names_in(node.context_expr) & found:
            found |= _names_in(node.optional_vars)
    return found


def _field_of(node: ast.AST) -> str:
    return (syntax.string(node.slice) or "") if isinstance(node, ast.Subscript) else getattr(node, "attr", "")


def _fields_in(node: ast.AST) -> list[tuple[str, ast.AST]]:
    if isinstance(node, ast.keyword):
        return [(node.arg or "", node.value)]
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return [(_field_of(target) or syntax.last_name(target), node.value)]
    return []


def _targets_of(node: ast.Assign) -> set[str]:
    return {name for target in node.targets for name in _names_in(target)}


def _names_in(node: ast.AST, looks_into_calls: bool = True) -> set[str]:
    return {part.id for part in (ast.walk(node) if looks_into_calls else _parts(node)) if isinstance(part, ast.Name)}


def _strings_in(node: ast.AST) -> list[str]:
    return [part.value for part in _parts(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _parts(node: ast.AST) -> list[ast.AST]:
    """Those that go into its value as they are."""
    if isinstance(node, ast.Call):
        return []
    inner = [node.value] if isinstance(node, ast.Subscript) else getattr(node, "values", ast.iter_child_nodes(node))
    return [node, *(found for part in inner for found in _parts(part))]
