"""Open a checkpoint of any kind. Its first bytes decide the format: a `.pth.tar` is seldom a tar."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from dltriage.checkpoints import paddle_files, tars
from dltriage.checkpoints.contents import Checkpoint, Tensors, by_name
from dltriage.checkpoints.foreign import what_it_is
from dltriage.checkpoints.json_headers import read_index, read_safetensors
from dltriage.checkpoints.numpy_files import is_npz, read_npz
from dltriage.checkpoints.paddle_files import HEAD, Parameters
from dltriage.checkpoints.pickle_files import read_pickle, read_torch_zip
from dltriage.checkpoints.source import Budget, Inflated, Source, Unreadable, damaged
from dltriage.checkpoints.zips import LOCAL_HEADER, open_zip
from dltriage.messages import UserError, listing, say, shorten

# What Hugging Face's libraries and PaddleNLP load from a folder, by preference.
_USUAL = [
    name + index
    for name in (
        "model.safetensors pytorch_model.bin adapter_model.safetensors adapter_model.bin "
        "diffusion_pytorch_model.safetensors diffusion_pytorch_model.bin model_state.pdparams"
    ).split()
    for index in ("", ".index.json")
]
_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt", ".pdparams", ".npz", ".tar", ".tar.gz", ".tgz")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp[0-9]|\}q|ccollections\n|ccopy_reg\n|L119547037146038801333356L")


def read_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """Raises `UserError`, with the file and the cause, for anything that is not a checkpoint with tensors in it."""
    budget, where = Budget(), Path(path)
    with _blaming(where):
        found = _folder(where, budget) if where.is_dir() else _file(where, budget)
        if not found.parts:
            raise Unreadable(say("It is a {format} file, but holds no tensors.", format=found.format))
    return found


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        try:
            yield
        except EOFError:
            raise Unreadable(say("It is truncated: its compressed data ends early. Copy or save it again.")) from None
        except (zlib.error, gzip.BadGzipFile):
            raise damaged(say("its compressed data cannot be unpacked")) from None
        except OSError as error:
            raise Unreadable(say("It cannot be read: {reason}.", reason=error.strerror or error)) from None
    except Unreadable as error:
        raise UserError(say("{path}: {reason}", path=path, reason=error)) from None


@contextlib.contextmanager
def _opened(path: Path, budget: Budget) -> Iterator[Source]:
    with _blaming(path):
        about = path.stat()
        if not stat.S_ISREG(about.st_mode):  # opening a pipe would wait for ever
            raise Unreadable(say("It is not a regular file."))
        budget.step(20)
        with path.open("rb") as file:
            yield Source(file, about.st_size, budget)


def _file(path: Path, budget: Budget, is_shard: bool = False) -> Checkpoint:
    with _opened(path, budget) as source:
        head = source.read(HEAD)
        source.seek(0)
        # A safetensors file starts with a length, which can look like any other format's mark.
        if head[4:9] == b"\0\0\0\0{":
            return read_safetensors(source)
        if tars.is_tar(head):
            return _tar(source)
        if head.startswith(LOCAL_HEADER):
            archive = open_zip(source)
            return read_npz(source, archive) if is_npz(archive) else read_torch_zip(source, archive)
        if _PICKLE.match(head):
            return read_pickle(source)
        if head.startswith(b"\x1f\x8b"):
            return _gzipped(path, source)
        if head.lstrip().startswith(b"{") and not is_shard:
            return _sharded(path.parent, read_index(source), budget)
        if paddle_files.is_parameter(head):
            (parameters := Parameters(budget)).add(path.name, head, source.size)
            if found := parameters.checkpoint():
                return found
        raise Unreadable(what_it_is(head, path.name))


def _gzipped(path: Path, packed: Source) -> Checkpoint:
    with gzip.open(path) as file:
        source = Inflated(file, packed.size, packed.budget)
        if not tars.is_tar(source.read(HEAD)):
            raise Unreadable(say("It is compressed with gzip, and is not a tar. Unpack it first."))
        source.seek(0)
        return _tar(source)


def _tar(source: Source) -> Checkpoint:
    parameters = Parameters(source.budget)
    for path, size in tars.members(source):
        name = path.rpartition("/")[2]
        if not name.startswith("._"):  # macOS adds one beside each file
            parameters.add(name, source.take(min(size, 4 * HEAD if name.endswith(".protobuf") else HEAD)), size)
    if found := parameters.checkpoint(is_tar=True):
        return found
    if "sys_info" in parameters.others:
        raise Unreadable(say("It is in the tar format of the first PyTorch releases. Load it and save it again."))
    raise Unreadable(
        say("It is a tar without Paddle parameters: it holds {names}. Unpack it first.", names=_few(parameters.others))
    )


def _folder(path: Path, budget: Budget) -> Checkpoint:
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    usual = [name for name in _USUAL if name in names][:1]
    candidates = usual or [name for name in names if name.endswith(".index.json")]
    if not candidates:
        parameters = Parameters(budget)
        for name in (name for name in names if (path / name).is_file()):
            with _opened(path / name, budget) as source:
                head = source.read(HEAD)
            parameters.add(name, head, source.size)
        if found := parameters.checkpoint():
            return found
        candidates = [name for name in parameters.others if name.endswith(_SUFFIXES)]
    if len(candidates) > 1:
        raise Unreadable(say("It holds several checkpoints. Name one of {names}.", names=_few(candidates)))
    if not candidates:
        raise Unreadable(say("There is no checkpoint directly in this folder. It holds {names}.", names=_few(names)))
    found = _file(path / candidates[0], budget)
    found.notes.insert(0, say("The folder's weights are read from `{name}`.", name=candidates[0]))
    return found


def _sharded(folder: Path, shard_of: dict[str, str], budget: Budget) -> Checkpoint:
    shards: dict[str, Checkpoint] = {}
    tensors: Tensors = {}
    for name, shard in shard_of.items():
        if shard not in shards:
            if PurePath(shard).anchor or ".." in PurePath(shard).parts or not shard.isprintable():
                raise damaged(say("the shard `{shard}` is not a file in its folder", shard=shorten(shard)))
            if not os.path.exists(folder / shard):
                raise Unreadable(say("Its shard `{shard}` is missing.", shard=shorten(shard)))
            shards[shard] = _file(folder / shard, budget, is_shard=True)
        if (tensor := shards[shard].parts.get((), {}).get(name)) is None:
            raise Unreadable(
                say("It lists `{name}` in `{shard}`, which does not hold it.", name=shorten(name), shard=shorten(shard))
            )
        tensors[name] = tensor
    if not tensors:
        raise Unreadable(say("It is an index that lists no tensors."))
    return Checkpoint(next(iter(shards.values())).format, {(): by_name(tensors)}, is_ordered=False)


def _few(names: list[str]) -> str:
    return listing((f"`{shorten(name)}`" for name in names), 4) or say("nothing")
