"""How the libraries that run on every system (see `native_code`) open files from C, C++ or Rust."""

from __future__ import annotations

import functools
import os
import re
import sys
import urllib.parse
from collections.abc import Callable
from typing import Any

from dltriage.messages import say
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import called_by_user, wrap_when_imported

_ATTACH = 24
_REMOTE = re.compile(r"(?!file:)\w+://")
_IF_SHARED = (1, "shared", "r")
# module, function, the path's position and keyword, and the mode: a fixed one, or its position, keyword and default.
_PATHS: list[tuple[str, str, int, str, str | tuple[int, str, str]]] = [
    ("torch.serialization", "save", 1, "f", "w"),
    ("torch.serialization", "load", 0, "f", "r"),
    ("torch", "from_file", 0, "filename", _IF_SHARED),
    ("torch", "UntypedStorage.from_file", 0, "filename", _IF_SHARED),
    ("torch.profiler.profiler", "_KinetoProfile.export_chrome_trace", 1, "path", "w"),
    ("torch.profiler.profiler", "_add_execution_trace_observer", 0, "output_file_name", "w"),
    ("torchvision.io.image", "write_file", 0, "filename", "w"),
    ("torchvision.io.image", "read_file", 0, "path", "r"),
    ("torchaudio", "save", 0, "uri", "w"),
    ("torch.jit._serialization", "save", 1, "f", "w"),
    ("torch.jit._serialization", "load", 0, "f", "r"),
    ("safetensors", "serialize_file", 1, "filename", "w"),
    ("safetensors", "safe_open", 0, "filename", "r"),
    ("tokenizers", "Tokenizer.save", 1, "path", "w"),
    ("tokenizers", "Tokenizer.from_file", 0, "path", "r"),
    ("tokenizers.models", "Model.save", 1, "folder", "w"),
    ("pyarrow", "OSFile", 0, "path", (1, "mode", "r")),
    ("pyarrow", "memory_map", 0, "path", (1, "mode", "r")),
    ("pyarrow", "create_memory_map", 0, "path", "w"),
    ("pyarrow", "input_stream", 0, "source", "r"),
    ("pyarrow", "output_stream", 0, "source", "w"),
    ("pyarrow.ipc", "RecordBatchFileWriter.__init__", 1, "sink", "w"),
    ("pyarrow.ipc", "RecordBatchStreamWriter.__init__", 1, "sink", "w"),
    ("pyarrow.csv", "CSVWriter", 0, "sink", "w"),
    ("pyarrow.ipc", "open_file", 0, "source", "r"),
    ("pyarrow.csv", "write_csv", 1, "output_file", "w"),
    ("pyarrow.csv", "read_csv", 0, "input_file", "r"),
    ("pyarrow.feather", "write_feather", 1, "dest", "w"),
    ("pyarrow.feather", "read_table", 0, "source", "r"),
    ("pyarrow.dataset", "write_dataset", 1, "base_dir", "w"),
    ("pyarrow.parquet.core", "ParquetWriter.__init__", 1, "where", "w"),
    ("pyarrow.parquet.core", "read_table", 0, "source", "r"),
    ("scipy.io", "mmwrite", 0, "target", "w"),
    ("h5py", "File.__init__", 1, "name", (2, "mode", "r")),
    ("h5py", "ExternalLink.__init__", 1, "filename", "a"),
    ("soundfile", "SoundFile.__init__", 1, "file", (2, "mode", "r")),
]


def install() -> None:
    for module, name, position, keyword, mode in _PATHS:
        wrap_when_imported(module, name, functools.partial(redirected, position, keyword, mode))
    wrap_when_imported("sqlite3.dbapi2", "connect", _connect)
    wrap_when_imported("sqlite3", "connect", _connect)


def redirected(
    position: int, keyword: str, mode: str | tuple[int, str, str], original: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if not isinstance(mode, str):
        mode = str(args[mode[0]] if len(args) > mode[0] else kwargs.get(mode[1], mode[2]))
        mode = {"True": "a", "False": "r"}.get(mode, mode)
    given = kwargs.get(keyword, args[position] if len(args) > position else None)
    if isinstance(given, str) and _REMOTE.match(given) and refusals.is_offline:
        raise refusals.refuse(refusals.no_connection_to(given.partition("://")[2].partition("/")[0].rpartition("@")[2]))
    if keyword in kwargs:
        kwargs[keyword] = overlay.redirect(kwargs[keyword], mode)
    elif len(args) > position:
        args = (*args[:position], overlay.redirect(args[position], mode), *args[position + 1 :])
    return original(*args, **kwargs)


def _connect(original: Any, database: Any, *args: Any, **kwargs: Any) -> Any:
    path, query = os.fsdecode(database), ""
    if is_uri := kwargs.get("uri") and path.startswith("file:"):
        parts = urllib.parse.urlsplit(path)
        path, query = urllib.parse.unquote(parts.path), parts.query
    if path not in ("", ":memory:") and "mode=memory" not in query and not path.startswith(overlay.scratch):
        for companion in ("-wal", "-journal"):  # they hold rows that are not in the main file yet
            if os.path.exists(path + companion):
                overlay.redirect(path + companion, "a")
        path = overlay.redirect(path, "a")
        database = f"file:{urllib.parse.quote(path)}?{query}" if is_uri else path
    if len(args) < 5:
        kwargs.setdefault("factory", _forgiving_connection())
    return original(database, *args, **kwargs)


def refuse_other_databases() -> None:
    """Those that do not pass through `connect`. `ATTACH` and `VACUUM INTO` name their files inside the SQL."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect" and not re.search("^$|:memory:|mode=memory", path := os.fsdecode(arguments[0])):
            if overlay.scratch not in urllib.parse.unquote(os.path.abspath(path)):
                refusals.refuse_native_call("sqlite3.Connection")

    def authorize(action: int, file: str | None, *_: object) -> int:
        if action != _ATTACH or file in ("", ":memory:"):
            return 0
        refusals.refuse(say("On this system a rerun cannot attach a database without changing yours."))
        return 1

    def connect(original: Any, *args: Any, **kwargs: Any) -> Any:
        connection = original(*args, **kwargs)
        connection.set_authorizer(authorize)
        return connection

    sys.addaudithook(audit)
    for module in ("sqlite3.dbapi2", "sqlite3"):
        wrap_when_imported(module, "connect", connect)


@functools.cache
def _forgiving_connection() -> type:
    """The real run has already made its tables and rows. Making them again must not stop the rerun."""
    import sqlite3

    def forgiving(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any, *args: Any) -> Any:
            try:
                return method(self, *args)
            except sqlite3.DatabaseError as error:
                if ("already exists" in str(error) or "UNIQUE constraint" in str(error)) and called_by_user():
                    return self if isinstance(self, sqlite3.Cursor) else self.cursor()
                raise

        return call

    def subclass(base: type, **more: Any) -> type:
        methods = {name: forgiving(getattr(base, name)) for name in ("execute", "executemany", "executescript")}
        return type(base.__name__, (base,), {**methods, **more})

    cursor = subclass(sqlite3.Cursor)
    return subclass(sqlite3.Connection, cursor=lambda self, factory=cursor: sqlite3.Connection.cursor(self, factory))
