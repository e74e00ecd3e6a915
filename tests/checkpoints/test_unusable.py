"""Foreign and hostile files."""

import bz2
import gzip
import os
import pickle
import sys
import tarfile
import zipfile

import pytest
import torch
from torch import nn

from dltriage.checkpoints.reading import read_checkpoint
from dltriage.messages import UserError
from tests.checkpoints.samples import FLUID, listed, saved, zipped
from tests.checkpoints.test_pickles import MakesAFolder


def safetensors_with(header):
    return len(header).to_bytes(8, "little") + header


CAUSES = [
    (b"", "empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    (b"\n<!DOCTYPE html><title>Quota exceeded</title>", "web page"),
    (b"epoch,loss\n1,0.5\n", "It is text"),
    (b'{"hidden_size": 8}', "not the index"),
    (b"GGUF\3\0\0\0", "GGUF format"),
    (bytes(4096), "nothing but zeros"),
    (bytes(range(1, 99)), "starts with 01 02 03"),
    (bz2.compress(b"x"), "bzip2"),
    (gzip.compress(b"x", mtime=0), "is not a tar"),
    (pickle.dumps({"epoch": 1}), "holds no tensors"),
    (b"\x80\x02}\xff", "makes no sense at byte 3"),
    (b"\x80\x04\x8e" + b"\xff" * 8, "truncated"),
    (b"\x80\x02Nr\xff\xff\xff\xff.", "holds no tensors"),
    (b"\xff\xff\xff\xff\0\0\0\0{", "truncated"),
    (safetensors_with(b'{"w":' + b"[" * 100_000), "not valid JSON"),
    (safetensors_with(b'{"w":{"dtype":"F32","shape":[-1],"data_offsets":[0,0]}}'), "impossible shape"),
    ((FLUID / "after" / "fc_1.w_0").read_bytes() * 2, "joins several tensors"),
]


@pytest.mark.parametrize(("data", "cause"), CAUSES, ids=[cause for _, cause in CAUSES])
def test_the_cause_is_named(tmp_path, data, cause):
    (tmp_path / "w.pt").write_bytes(data)
    with pytest.raises(UserError, match=rf"w\.pt: .*{cause}"):
        read_checkpoint(tmp_path / "w.pt")


def test_other_archives_say_what_they_hold(tmp_path):
    with pytest.raises(UserError, match=r"not from `torch\.save`: it holds `a\.csv`"):
        read_checkpoint(zipped(tmp_path / "w.zip", {"a.csv": b""}))
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as archive:
        archive.add(saved(tmp_path / "w.pt", torch.zeros(1)), "w.pt")
    with pytest.raises(UserError, match=r"it holds `w\.pt`\. Unpack it first"):
        read_checkpoint(tmp_path / "model.tar.gz")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="not a regular file"):
        read_checkpoint(tmp_path / "pipe")


@pytest.mark.parametrize("is_zip", [True, False])
def test_nothing_in_a_pickle_is_called(tmp_path, is_zip):
    content = {"hook": MakesAFolder(str(tmp_path / "made")), "w": torch.zeros(2)}
    assert list(listed(saved(tmp_path / "w.pt", content, _use_new_zipfile_serialization=is_zip))) == ["w"]
    assert not (tmp_path / "made").exists()


def test_nothing_in_a_pickle_is_imported(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "w").write_bytes(b"\x80\x02cplanted\nrun\n)R.")
    with pytest.raises(UserError, match="no tensors"):
        read_checkpoint(tmp_path / "w")
    assert "planted" not in sys.modules


@pytest.mark.parametrize("value", [b"N" + b"2\x86" * 200, b"N" + b"\x85" * 50_000], ids=["doubled", "deep"])
def test_a_tuple_that_could_never_be_hashed(tmp_path, value):
    """It is both key and value here. Python's own reader would take for ever on one, and overflow on the other."""
    (tmp_path / "w").write_bytes(b"\x80\x02}" + value + b"2s.")
    with pytest.raises(UserError, match="no tensors"):
        read_checkpoint(tmp_path / "w")


def test_a_model_that_doubles_at_each_level(tmp_path, monkeypatch):
    monkeypatch.setattr("dltriage.checkpoints.source.MOST_STEPS", 50_000)
    model = nn.ReLU()
    for _ in range(40):
        model = nn.Sequential(model, model)
    with pytest.raises(UserError, match="structure is too large"):
        read_checkpoint(saved(tmp_path / "w.pt", model))


def test_what_is_nested_too_deeply_is_mentioned(tmp_path):
    inner = torch.zeros(1)
    for _ in range(70):
        inner = [inner]
    found = read_checkpoint(saved(tmp_path / "w.pt", {"w": torch.zeros(1), "deep": inner}))
    assert found.notes == ["Whatever is nested more than 64 levels deep is left out."]


def test_decompression_bombs_are_refused_before_they_are_unpacked(tmp_path):
    claim = b"\x80\x04\x8e" + (2**40).to_bytes(8, "little") + bytes(10_000)
    zipped(tmp_path / "zip", {"w/data.pkl": claim}, zipfile.ZIP_DEFLATED)
    header = tarfile.TarInfo("w")
    header.size = 2**32
    (tmp_path / "tar").write_bytes(gzip.compress(header.tobuf() + bytes(10_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="claims to unpack to more than 64"):
            read_checkpoint(path)
