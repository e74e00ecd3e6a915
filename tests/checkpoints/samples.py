"""A real file of each kind, and ways to damage one."""

import gzip
import io
import json
import pickle
import pickletools
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy
import safetensors.torch
import torch
from torch import nn

from dltriage.checkpoints.advice import advice
from dltriage.checkpoints.comparison import compare
from dltriage.checkpoints.reading import read_checkpoint
from dltriage.messages import UserError

FILES = Path(__file__).parent / "files"
V2, FLUID, PADDLE = FILES / "paddle_v2_synthetic", FILES / "paddle_fluid_1_8", FILES / "paddle_3"
TORCH = FILES / "torch_2"
_OPCODES = [opcode.code.encode("latin-1") for opcode in pickletools.opcodes]
_EXTREMES = [b"\xff" * 4, b"\xff" * 8, bytes(4), bytes(8), b"\xff\xff\xff\x7f", b"-1", b"9" * 30, b"[]", b"null", b"\n"]


def network():
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Sequential(nn.ReLU(), nn.Linear(4, 2)))


def described(state):
    return {name: (tuple(value.shape), str(value.dtype).removeprefix("torch.")) for name, value in state.items()}


def listed(path, under=()):
    return {name: (tensor.shape, tensor.dtype) for name, tensor in read_checkpoint(path).parts[under].items()}


def saved(path, content, **options):
    torch.save(content, path, **options)
    return path


def zipped(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return path


def write_samples(folder):
    """By name, the file to damage and the path to read."""
    torch.manual_seed(0)
    model = network()
    state = model.state_dict()
    shutil.copy(TORCH / "training.ckpt", folder / "zip")
    saved(folder / "model", model, pickle_protocol=4)
    saved(folder / "legacy", state, _use_new_zipfile_serialization=False)
    with zipfile.ZipFile(folder / "zip") as archive:
        zipped(folder / "deflated", {name: archive.read(name) for name in archive.namelist()}, zipfile.ZIP_DEFLATED)
    safetensors.torch.save_file(state, folder / "safetensors")
    (folder / "index").write_text(json.dumps({"weight_map": dict.fromkeys(state, "shard")}))
    shutil.copy(folder / "safetensors", folder / "shard")
    (folder / "text-pickle").write_bytes(pickle.dumps({key: value.numpy() for key, value in state.items()}, 0))
    arrays = {key: io.BytesIO() for key in state}
    for key, file in arrays.items():
        numpy.save(file, state[key].numpy())
    zipped(folder / "npz", {f"{key}.npy": file.getvalue() for key, file in arrays.items()}, zipfile.ZIP_DEFLATED)
    shutil.copy(PADDLE / "before.pdparams", folder / "pdparams")
    shutil.copy(V2 / "before.tar", folder / "tar")
    (folder / "gzip").write_bytes(gzip.compress((V2 / "before.tar").read_bytes(), mtime=0))
    with tarfile.open(folder / "fluid-tar", "w", format=tarfile.PAX_FORMAT) as archive:
        archive.add(FLUID / "after", "x" * 120)
    samples = {path.name: (path, path) for path in sorted(folder.iterdir()) if path.name != "shard"}
    for name, source, member in (("v2", V2, "___fc_layer_2__.w0"), ("fluid", FLUID, "fc_2.w_0")):
        shutil.copytree(source / "before", folder / name)
        samples[name] = (folder / name / member, folder / name)
    return samples


def mutated(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 1, 2, 4, 12])):
        # Headers sit at either end.
        at = random.choice([random.randrange(len(data) + 1), random.randrange(40), len(data) - random.randrange(120)])
        at, other = max(0, at), random.randrange(len(data) + 1)
        piece = random.choice(
            [random.randbytes(1), random.choice(_OPCODES), random.choice(_EXTREMES), data[other : other + 30], b""]
        )
        data[at : at + random.choice([len(piece), len(piece), len(piece), 0, 1, 8])] = piece
    return bytes(data[: random.randrange(len(data) + 1)] if random.random() < 0.05 else data)


def survives(path, original):
    """Whether the file was read. Anything but a result or a `UserError` escapes."""
    try:
        found = read_checkpoint(path)
    except UserError:
        return False
    assert not any(difference.changes for difference in compare(found, found))
    advice(original, found, compare(original, found))
    advice(found, original, compare(found, original))
    return True
