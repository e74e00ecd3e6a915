"""Secrets in Python: the strings that reach a telling name, however they are written."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dltriage.history import syntax
from dltriage.history.magics import parse_cell, parse_python
from dltriage.render.secret_forms import is_secret, is_telling_number, known_forms, may_be_secret_name, secrets_in_text

_SIGNS_IN = re.compile(
    r"(?i)(?:^|_)(?:log_?in|sign_?in|authenticate|unlock|set_?(?:token|password))$|[a-z]Auth$|^auth$|^SecretStr$"
)
_CONNECTS = re.compile(r"(?i)connect(?!ed)|client$|^(?:ftp|smtp|imap)")
_SERVER = re.compile(r"(?!(?:https?|s3|gs|hf|file)://)[\w+]+://")  # then come a user and a password
_LOOKS_UP = ("get", "getenv", "pop", "setdefault")
_NAMES_A_PAIR = re.compile(r"(?i)(?:^|_)(?:auth|login)$")
_NAMES_A_USER = re.compile(r"(?i)user(?:_?name)?$|login$|account$|mail$")
_MAY_BE_A_PASSWORD = re.compile(r"(?!(?:training|validation|testing)$)[^\s./\\]{6,}")
_TAKES_WORDS = re.compile(
    r"add_argument|[gs]etattr|get|getenv|join|joinpath|load|load_dataset|pipeline|pop|print|replace|select|setdefault|"
    r"sub|Path|from_pretrained"
)
_PASSES_ON = re.compile(r"[lr]?strip|(?:b64)?(?:en|de)code|format|join|str|bytes|dedent|quote\w*|Field|field")
_TOKEN = re.compile(
    r"""(?P<quote>"{3}|'{3}|["'])(?:\\.|(?!(?P=quote))[^\\])*(?P<end>(?P=quote))?|#[^\n]*|[()\[\]{}]""",
    re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
LONGEST_FRAGMENT = 5000


def secrets_in_code(texts: Iterable[str], doubts: bool) -> set[str]:
    """Cells, files or single lines of them. They are read together, as one may use a name that another binds."""
    texts = list(dict.fromkeys(texts))
    texts += [line for text in texts for line in _commented_out(text)]
    reader = _Reader([node for text in texts for tree in _trees(text) for node in ast.walk(tree)], doubts)
    found = {secret for text in texts for secret in _beside_the_tree(text, doubts)}
    for name, node in reader.named_values():
        if may_be_secret_name(name):
            values = list(reader.strings(node))
            found.update(value for value in values if is_secret(name, value, doubts))
            if isinstance(node, ast.BoolOp) and name != "key" and "environ" in ast.dump(node):
                found.update(value for value in values if doubts and len(value) > 3)  # it stands in for a secret
            if is_secret(name, reader.text_of(node), doubts) and isinstance(node, ast.BinOp):
                found.update([*values, reader.text_of(node)])
    found.update(reader.words_after_a_name() if doubts else ())
    for node in reader.nodes:
        if isinstance(node, (ast.Constant, ast.JoinedStr, ast.BinOp, ast.Call)) and (text := reader.text_of(node)):
            for secret in _in_string(text, doubts):
                found.update([secret, *(part for part in reader.strings(node) if len(part) > 3 and part in secret)])
    found.update([spelled for text in texts for spelled, value in _escaped(text) if value in found])
    pieces = (piece for text in texts for piece in _joined_pieces(text))
    found.update([piece for piece in pieces if len(piece) > 3 and any(piece in secret for secret in found)])
    # The word before a header's secret is none.
    found = {re.sub(r"^(?:Bearer|Basic|Token)(?: +|$)", "", secret) for secret in found}
    return {secret for secret in found if any(map(str.isalnum, secret))}


def names_of_values(tree: ast.AST) -> dict[ast.AST, str]:
    """The variable, parameter or entry that each is given to."""
    return {node: name for name, node in reversed(list(_Reader(list(ast.walk(tree)), False).named_values()))}


def without_comments(code: str) -> str:
    """Whatever lines of Python it is given. A comment may say anything, and no failure needs it."""
    return _TOKEN.sub(lambda token: "" if token[0][0] == "#" else token[0], code)


def _commented_out(text: str) -> list[str]:
    return [token[0].lstrip("# ") for token in _TOKEN.finditer(text) if re.match(r"#.*[(=].*[\"']", token[0])]


def _escaped(text: str) -> Iterator[tuple[str, str]]:
    """Each literal with a backslash, as it is typed and as its value."""
    for token in _TOKEN.finditer(text):
        if token["end"] and "\\" in token[0] and (tree := parse_python(token[0])):
            yield token[0][len(token["end"]) : -len(token["end"])], text_in(getattr(tree.body[0], "value", tree))


def _joined_pieces(text: str) -> Iterator[str]:
    """Literals that stand side by side are one in the tree, but are quoted apart."""
    strings = (token for token in _TOKEN.finditer(text) if token["quote"])
    for one, other in itertools.pairwise(strings):
        if re.fullmatch(r"[\s\\]*[rbf]?", text[one.end() : other.start()]):
            yield from (one[0].strip("\"'"), other[0].strip("\"'"))


@functools.lru_cache(maxsize=4096)
def _in_string(text: str, doubts: bool) -> tuple[str, ...]:
    return tuple(secrets_in_text(text, doubts))


@functools.lru_cache(maxsize=1024)
def _beside_the_tree(text: str, doubts: bool) -> tuple[str, ...]:
    """In comments, magics and shell lines. A cell such as `%%writefile` or `%%bash` may hold any language."""
    comments = [token[0] for token in _TOKEN.finditer(text) if token[0][0] == "#"]
    is_foreign = text.lstrip().startswith("%%") and not re.match(r"\s*%%(time|capture|writefile.*\.py\b)", text)
    parts = [text] if is_foreign else [*comments, *re.findall(r"(?m)^[ \t]*[%!].*", text)]
    return (*known_forms(text), *(secret for part in parts for secret in secrets_in_text(part, doubts)))


@functools.lru_cache(maxsize=1024)
def _trees(text: str) -> tuple[ast.Module, ...]:
    text = re.sub(r"\A\s*%%writefile.*", "", text)
    whole = parse_python(text) or (parse_cell(text).tree if re.search(r"(?m)^\s*[%!]|= *[%!]", text) else None)
    if whole and whole.body:
        return (whole,)
    lines = (line.strip() for line in text.split("\n") if len(line) <= LONGEST_FRAGMENT and re.search("[\"']", line))
    return tuple(tree for line in lines if (tree := _completed(line)))


def _completed(line: str) -> ast.Module | None:
    """A line from the middle of a statement, or one that was cut, with what its tokens show to be missing."""
    before, after = "", ""
    for token in _TOKEN.finditer(line := line.removesuffix("…").removesuffix("\\")):
        if token[0] in _CLOSERS:
            after = _CLOSERS[token[0]] + after
        elif token[0] in _CLOSERS.values():
            before, after = (before, after[1:]) if after else ({")": "_(", "]": "[", "}": "{"}[token[0]] + before, "")
        elif token["quote"] and not token["end"]:
            after = token["quote"] + after
        elif token[0][0] == "#":
            line = line[: token.start()]
    forms = ("{}", "{} pass", "{}: pass", "_({})", "{{{}}}", "def _({}): pass", "with {} pass", "if _: pass\n{} pass")
    texts = (form.format(before + line + filler + after) for filler in ("", " _") for form in forms)
    return next(filter(None, map(parse_python, texts)), None)


class _Reader:
    def __init__(self, nodes: list[ast.AST], doubts: bool) -> None:
        self.nodes, self._doubts = nodes, doubts
        self._functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
        members = ((kind, node) for kind in nodes if isinstance(kind, ast.ClassDef) for node in kind.body)
        self._functions |= {
            kind.name: node for kind, node in members if isinstance(node, ast.FunctionDef) and node.name == "__init__"
        }
        self._bound: dict[str, list[ast.AST]] = defaultdict(list)
        for target, value in (pair for node in nodes for pair in _assignments(node)):
            if isinstance(target, ast.Name):
                self._bound[target.id].append(value)
        self._fields: dict[str, list[ast.AST]] = defaultdict(list)  # of classes, objects and dictionaries
        for name, value in self.named_values():
            self._fields[name].append(value)

    def named_values(self) -> Iterator[tuple[str, ast.AST]]:
        for node in self.nodes:
            yield from ((_name_of(target), value) for target, value in _assignments(node))
            if isinstance(node, ast.keyword):
                is_pair = node.arg == "auth" and isinstance(node.value, (ast.Tuple, ast.List)) and node.value.elts
                yield ("password", node.value.elts[-1]) if is_pair else (node.arg or "", node.value)  # type: ignore[attr-defined]
            elif isinstance(node, ast.Dict):
                yield from zip((syntax.string(key) or "" for key in node.keys), node.values, strict=True)
            elif isinstance(node, ast.arguments):
                names = [item.arg for item in (*node.posonlyargs, *node.args)][::-1]
                yield from zip(names, node.defaults[::-1], strict=False)
                pairs = zip(node.kwonlyargs, node.kw_defaults, strict=True)
                yield from ((item.arg, value) for item, value in pairs if value)
            elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
                yield _name_of(node.left), node.comparators[0]
            elif isinstance(node, ast.FunctionDef) and may_be_secret_name(node.name):
                yield from ((node.name, end.value) for end in node.body if isinstance(end, ast.Return) and end.value)
            elif isinstance(node, (ast.List, ast.Tuple)):
                for flag, value in zip(node.elts, node.elts[1:], strict=False):
                    if (name := syntax.string(flag) or "").lower().startswith(("--", "authorization", "x-")):
                        yield name, value
            elif isinstance(node, ast.Call):
                yield from self._arguments(node)

    def words_after_a_name(self) -> set[str]:
        """Whatever the callee, a password follows a user's name, and names no variable or entry."""
        suspects: set[ast.AST] = set()
        for call in (node for node in self.nodes if isinstance(node, ast.Call)):
            for before, value in itertools.pairwise(call.args):
                is_named = self.text_of(before) or _NAMES_A_USER.search(_name_of(before))
                if is_named and not _TAKES_WORDS.fullmatch(syntax.callee_name(call)):
                    suspects.update([value, *self._bound.get(value.id, [])] if isinstance(value, ast.Name) else [value])
        others = {*self._bound, *(_name_of(node) for node in self.nodes if isinstance(node, ast.Subscript))}
        others |= {text_in(key) for node in self.nodes if isinstance(node, ast.Dict) for key in node.keys if key}
        return {word for word in set(map(text_in, suspects)) - others if _MAY_BE_A_PASSWORD.fullmatch(word)}

    def _arguments(self, call: ast.Call) -> Iterator[tuple[str, ast.AST]]:
        callee, starred = syntax.callee_name(call), getattr(next(iter(call.args), None), "value", None)
        if len(call.args) == 1 and isinstance(call.args[0], ast.Starred):
            spread = getattr(next(iter(self._bound.get(syntax.last_name(starred), [])[-1:]), None), "elts", [])
            call = ast.Call(call.func, spread, call.keywords)
        if _SIGNS_IN.search(callee):
            yield from (("password", value) for value in call.args[len(call.args) > 1 :])
            yield from (("password", word.value) for word in call.keywords if may_be_secret_name(word.arg or ""))
        elif own := self._functions.get(callee):
            names = [name for name in syntax.positional_parameters(own) if name not in ("self", "cls")]
            yield from zip(names, call.args, strict=False)
        elif callee == "setattr" and len(call.args) == 3:
            yield syntax.string(call.args[1]) or "", call.args[2]
        if _CONNECTS.search(callee):  # after the host, any of them may be the password
            yield from (("password" if self._doubts else "pass", value) for value in call.args[1:])
        if len(call.args) > 2 and _SERVER.match(self.text_of(call.args[0])) and self.text_of(call.args[1]):
            yield "password", call.args[2]
        if call.args and (name := syntax.string(call.args[0])):
            is_setter = callee in _LOOKS_UP or callee.startswith(("set", "put", "add_header", "config", "option"))
            yield from ((name, value) for value in call.args[1:2] if is_setter)
            yield from ((name, word.value) for word in call.keywords if word.arg == "default")

    def strings(self, node: ast.AST, seen: frozenset[str] = frozenset()) -> Iterator[str]:
        """The literals that its value may be made of. A name to look up, a prompt or a path to read is none."""
        parts: list[ast.AST] = []
        if isinstance(node, ast.Constant):
            digits = str(node.value) if type(node.value) is int and node.value < 10**30 else ""
            yield from filter(None, [digits if len(digits) > 4 or is_telling_number(digits) else text_in(node)])
        elif isinstance(node, ast.Name) and node.id not in seen and len(seen) < 3:
            parts, seen = self._bound.get(node.id, [])[-5:], seen | {node.id}
        elif isinstance(node, (ast.Attribute, ast.Subscript)) and (field := _name_of(node)):
            is_new = f".{field}" not in seen and len(seen) < 3
            parts, seen = self._fields.get(field, [])[-5:] * is_new, seen | {f".{field}"}
        elif isinstance(node, ast.Call) and syntax.callee_name(node) in _LOOKS_UP:
            parts = [*node.args[1:], *(word.value for word in node.keywords if word.arg == "default")]
            fields = self._fields.get(text_in(node.args[0]), []) if node.args else []
            parts += [value for value in fields[-5:] if isinstance(value, ast.Constant)]
        elif isinstance(node, ast.Call) and _PASSES_ON.fullmatch(callee := syntax.callee_name(node)):
            is_path = callee == "join" and len(node.args) > 1
            is_codec = callee in ("encode", "decode")
            parts = [] if is_path else [getattr(node.func, "value", node.func), *node.args[: 0 if is_codec else 1]]
            parts += [word.value for word in node.keywords if word.arg == "default"]
        elif isinstance(node, ast.Dict) and len(node.values) == 1:  # among several, a key tells which is the secret
            parts = list(node.values)
        elif isinstance(node, ast.IfExp):
            parts = [node.body, node.orelse]
        elif isinstance(node, ast.FormattedValue):
            parts = [node.value]
        elif isinstance(node, (ast.BinOp, ast.BoolOp, ast.JoinedStr, ast.List, ast.Tuple, ast.Set)):
            is_path = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
            parts = [] if is_path else list(ast.iter_child_nodes(node))
        for part in parts:
            yield from self.strings(part, seen)

    def text_of(self, node: ast.AST, depth: int = 0) -> str:
        """The string that it makes, with `{}` for what is not known. Empty if it makes none."""
        if depth > 12:
            return ""

        def inner(part: ast.AST) -> str:
            return self.text_of(part, depth + 1 + 3 * isinstance(part, ast.Name))

        if isinstance(node, ast.Name):
            return "".join(map(inner, self._bound.get(node.id, [])[-1:]))
        if isinstance(node, ast.JoinedStr):
            return "".join(
                inner(part.value if isinstance(part, ast.FormattedValue) else part) or "{}" for part in node.values
            )
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            left, right = inner(node.left), inner(node.right)
            return (left or "{}") + (right or "{}") if left or right else ""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            return _filled(inner(node.left), "%s", map(inner, getattr(node.right, "elts", [node.right])))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "format":
            return _filled(inner(node.func.value), "{}", map(inner, node.args))
        if isinstance(node, ast.Call) and syntax.callee_name(node).startswith("quote"):
            return "".join(map(inner, node.args[:1]))
        return text_in(node)


def text_in(node: ast.AST) -> str:
    value = node.value if isinstance(node, ast.Constant) else None
    return value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def _filled(template: str, slot: str, values: Iterator[str]) -> str:
    return re.sub(re.escape(slot), lambda _: next(values, "") or "{}", template)


def _assignments(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr)) and node.value:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            yield from _paired(target, node.value)
    elif isinstance(node, (ast.For, ast.comprehension)) and isinstance(node.target, ast.Tuple):
        for item in getattr(node.iter, "elts", ()):
            yield from _paired(node.target, item)


def _paired(target: ast.AST, value: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    if isinstance(target, (ast.Tuple, ast.List)) and isinstance(value, (ast.Tuple, ast.List)):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _paired(*pair)
    elif _NAMES_A_PAIR.search(_name_of(target)) and isinstance(value, (ast.List, ast.Tuple)) and value.elts:
        yield ast.Attribute(target, "password", ast.Store()), value.elts[-1]  # type: ignore[arg-type]
    else:
        yield target, value


def _name_of(node: ast.AST) -> str:
    return (syntax.string(node.slice) or "") if isinstance(node, ast.Subscript) else syntax.last_name(node)
