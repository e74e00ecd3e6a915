"""Take other programs and servers out of the user's code: the notebook's folder does not hold them back."""

from __future__ import annotations

import ast
import re

from dltriage.history import syntax
from dltriage.history.source import Source

_STARTS = re.compile(
    r"os\.(system|popen)|subprocess\.(run|call|check_call|check_output|Popen|getoutput|getstatusoutput)|"
    r"asyncio\.create_subprocess_shell|pty\.spawn|([\w.]+\.)?get_ipython\(\)\.(system|getoutput)"
)
_SENDS = re.compile(
    r"(requests|httpx)\.(post|put|patch|delete)|smtplib\.SMTP(_SSL)?|ftplib\.FTP(_TLS)?|"
    r"(psycopg2?|MySQLdb|pyodbc|oracledb)\.connect"
)
NOTHING = "MagicMock"
_SENDS_NOTHING = {"push_to_hub": "False", "report_to": "[]"}
_TYPED_MAGIC = re.compile(r"(?P<target>[^!%\n]*=[ \t]*)?[!%](?!run\b)(?:.*\\\n)*.*")


def imported_names(code: list[str]) -> dict[str, str]:
    """What each imported name stands for."""
    names = {}
    for node in (node for text in code for node in ast.walk(Source(text).tree)):
        for item in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            module = getattr(node, "module", None)
            names[item.asname or item.name] = f"{module}.{item.name}" if module else item.name
    return names


def without_commands(text: str, imported: dict[str, str]) -> str:
    """A `!` line or a magic inside a block becomes `pass`, and a call runs `true`, which does nothing."""
    source, edits = Source(text), []
    for node in ast.walk(source.tree):
        if isinstance(node, (ast.Expr, ast.Assign)) and syntax.root_name(node.value) == "get_ipython":
            if typed := _TYPED_MAGIC.match(text, source.offsets(node)[0]):
                edits.append((*typed.span(), f"{typed['target']}[]" if typed["target"] else "pass"))
        elif isinstance(node, ast.Call) and (command := syntax.argument(node, 0, "args", "cmd", "command")):
            if _STARTS.fullmatch(_full_name(node, imported)) and source.segment(node).startswith(
                syntax.root_name(node)
            ):
                edits.append(
                    (*source.offsets(command), "'true'" if source.enclosing(node, ast.JoinedStr) else '"true"')
                )
    return edited(text, edits)


def senders_in(code: list[str]) -> frozenset[str]:
    """The callees that plainly send something. A check may never get to one, as under `except RuntimeError`."""
    imported = imported_names(code)
    calls = (node for text in code for node in ast.walk(Source(text).tree) if isinstance(node, ast.Call))
    return frozenset(ast.unparse(call.func) for call in calls if _SENDS.fullmatch(_full_name(call, imported)))


def _full_name(call: ast.Call, imported: dict[str, str]) -> str:
    """`requests.post`, however it was imported."""
    root, dot, rest = ast.unparse(call.func).partition(".")
    return imported.get(root, root) + dot + rest


def without_servers(text: str, callees: frozenset[str]) -> str:
    """A call of one of these gives an object that takes anything. Nothing is pushed to the Hub or to a tracker."""
    source, edits = Source(text), []
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Call) and callees and ast.unparse(node.func) in callees:
            edits.append((*source.offsets(node), f"{NOTHING}()"))
        elif isinstance(node, ast.keyword) and node.arg in _SENDS_NOTHING:
            edits.append((*source.offsets(node.value), _SENDS_NOTHING[node.arg]))
    return edited(text, edits)


def edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    """An edit that lies inside another is left out."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= done:
            pieces += [text[done:start], new]
            done = end
    return "".join([*pieces, text[done:]])
