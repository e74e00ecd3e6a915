import contextlib
import functools
import gzip
import io
import json
import pickle
import tarfile
import warnings
import zipfile

import numpy
import pytest
import safetensors.torch
import torch
from torch import nn

from dltriage.checkpoints.reading import read_checkpoint
from dltriage.checkpoints.source import Source
from dltriage.messages import UserError
from tests.checkpoints.samples import FLUID, PADDLE, TORCH, V2, described, listed, network, saved, zipped

LEGACY = {"_use_new_zipfile_serialization": False}


@pytest.mark.parametrize("options", [{}, LEGACY, {"pickle_protocol": 5}, {**LEGACY, "pickle_protocol": 4}])
def test_a_whole_model_gives_the_keys_of_its_state_dict(tmp_path, options):
    model = network()
    model.register_buffer("cache", torch.zeros(9), persistent=False)
    model.append(model[0])
    model.loose = torch.zeros(7)
    model[0].__dict__["owner"] = model
    path = saved(tmp_path / "model.pth.tar", model, **options)
    assert list(listed(path).items()) == list(described(model.state_dict()).items())
    assert "whole pickled model, of class `Sequential`" in read_checkpoint(path).notes[0]


def test_unusual_tensors(tmp_path):
    tagged = torch.zeros(2, 5)
    tagged.note = "an attribute"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        state = {
            "parameter": nn.Parameter(torch.zeros(3)),
            "tagged": tagged,
            "view": torch.zeros(4, 6).t()[:2],
            "meta": torch.zeros(8, 2, device="meta"),
            "coo": torch.eye(3).to_sparse(),
            "csr": torch.eye(4).double().to_sparse_csr(),
            "quantized": torch.quantize_per_tensor(torch.zeros(5), 0.1, 0, torch.qint8),
        }
        assert listed(saved(tmp_path / "w.pt", state)) == described(state)
        torch.jit.trace(network().eval(), torch.zeros(2, 3)).save(tmp_path / "traced.pt")
    assert listed(tmp_path / "traced.pt") == described(network().state_dict())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("save", [torch.save, functools.partial(torch.save, **LEGACY), safetensors.torch.save_file])
def test_every_dtype_that_can_be_saved(tmp_path, save):
    found, expected = {}, {}
    for dtype in {value for value in vars(torch).values() if isinstance(value, torch.dtype)}:
        make = torch._empty_affine_quantized if str(dtype).startswith("torch.q") else torch.empty
        with contextlib.suppress(KeyError, RuntimeError, TypeError):
            save(state := {str(dtype): make((2, 4), dtype=dtype)}, tmp_path / "w")
            expected |= described(state)
            found |= listed(tmp_path / "w")
    assert found == expected
    assert len(found) > 10


@pytest.mark.filterwarnings("ignore")
def test_tensors_without_a_fixed_shape_are_named(tmp_path):
    rows = [torch.ones(2), torch.ones(3)]
    state = {"plain": rows[0], "lazy": nn.parameter.UninitializedParameter()}
    state |= {
        layout: torch.nested.nested_tensor(rows, layout=getattr(torch, layout)) for layout in ("strided", "jagged")
    }
    found = read_checkpoint(saved(tmp_path / "w.pt", state))
    assert (list(found.parts), list(found.parts[()])) == ([()], ["plain"])
    assert found.notes == ["Left out, as they have no fixed shape: `lazy`, `strided` and `jagged`."]


def test_zip64(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile(saved(tmp_path / "w.pt", state := network().state_dict())) as archive:
        path = zipped(tmp_path / "large.pt", {name: archive.read(name) for name in archive.namelist()[::-1]})
    assert b"PK\x06\x06" in path.read_bytes()
    assert listed(path) == described(state)


@pytest.mark.parametrize("save", [numpy.savez, numpy.savez_compressed])
def test_npz(tmp_path, save):
    state = {"block/层": numpy.ones((4, 3), "float16").T, "step": numpy.array(1, "int64"), "mask": numpy.ones(0, bool)}
    save(tmp_path / "w.npz", **state, swapped=numpy.ones(2, ">f4"), objects=numpy.array([None]))
    assert listed(tmp_path / "w.npz") == described(state) | {"swapped": ((2,), "float32"), "objects": ((1,), None)}


def test_paddles_bfloat16_and_static_tensors(tmp_path):
    class Static:
        def __reduce__(self):
            return eval, ("data", {"data": numpy.ones(3, "float32")})

    state = {"w": numpy.ones(2, "uint16"), "s": Static(), "StructuredToParameterName@@": {"w": "linear_0.w_0"}}
    (tmp_path / "w.pdparams").write_bytes(pickle.dumps(state, 4))
    assert listed(tmp_path / "w.pdparams") == {"w": ((2,), "bfloat16"), "s": ((3,), "float32")}


def test_a_training_checkpoint_is_listed_without_its_optimizer():
    found = read_checkpoint(TORCH / "training.ckpt")
    assert list(found.parts) == [("nets", 0, "state_dict")]
    assert found.notes == ['The optimizer\'s state under `["optimizer"]` is left out.']
    assert listed(TORCH / "adam.pt", ("state", 0))["exp_avg"] == ((4, 3), "float32")


def test_a_tensor_under_an_odd_key_is_not_lost(tmp_path):
    assert listed(saved(tmp_path / "w.pt", {(1, 2): torch.zeros(3)})) == {"<key 0>": ((3,), "float32")}


@pytest.mark.parametrize("protocol", range(6))
def test_numpy_arrays_in_every_protocol(tmp_path, protocol):
    state = {"w": numpy.ones((40, 30), "float16"), "mask": numpy.ones(2, bool), "step": numpy.array(1, "int64")}
    (tmp_path / "w").write_bytes(pickle.dumps(state, protocol))
    assert listed(tmp_path / "w") == described(state)


@pytest.mark.parametrize(("name", "under"), [("after", ()), ("protocol_2", ()), ("nested", ("model",))])
def test_pdparams(name, under):
    shapes = {name: shape for name, (shape, _) in listed(PADDLE / f"{name}.pdparams", under).items()}
    assert shapes == {"0.weight": (3, 4), "0.bias": (4,), "1.weight": (4, 2), "1.bias": (2,)}


def test_an_array_that_paddle_cut_up_is_one_tensor(tmp_path):
    pieces = {"w@@.0": numpy.zeros(4, "float32"), "w@@.1": numpy.zeros(2, "float32")}
    table = {"w": {"OriginShape": (2, 3), "slices": list(pieces)}}
    (tmp_path / "w").write_bytes(pickle.dumps({**pieces, "UnpackBigParamInfor@@": table}, 2))
    assert listed(tmp_path / "w") == {"w": ((2, 3), "float32")}


def test_old_paddle_folders_and_tars(tmp_path):
    assert listed(V2 / "before")["___fc_layer_2__.w0"] == ((32,), "float32")
    assert listed(V2 / "before.tar")["___fc_layer_2__.w0"] == ((16, 2), "float32")
    assert listed(FLUID / "before" / "fc_2.w_0") == {"fc_2.w_0": ((16, 2), "float32")}
    (tmp_path / "v2.tgz").write_bytes(gzip.compress((V2 / "before.tar").read_bytes()))
    assert listed(tmp_path / "v2.tgz") == listed(V2 / "before.tar")


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_of_a_folder_with_a_long_name(tmp_path, format):
    with tarfile.open(tmp_path / "pass.tar", "w", format=format) as archive:
        archive.add(FLUID / "before", "x" * 120)
    assert listed(tmp_path / "pass.tar") == listed(FLUID / "before")


@pytest.fixture
def sharded(tmp_path):
    from huggingface_hub import save_torch_state_dict

    save_torch_state_dict(network().state_dict(), tmp_path, max_shard_size=60)
    (tmp_path / "config.json").write_text("{}")
    saved(tmp_path / "training_args.bin", {"lr": 1})
    assert len(list(tmp_path.glob("model-*.safetensors"))) > 1
    return tmp_path


def test_a_sharded_hugging_face_folder(sharded):
    assert listed(sharded) == listed(sharded / "model.safetensors.index.json") == described(network().state_dict())


def test_a_shard_that_is_missing_or_cut_is_named(sharded):
    shard = min(sharded.glob("model-*"))
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(UserError, match=f"{shard.name}: It is truncated"):
        read_checkpoint(sharded)
    shard.unlink()
    with pytest.raises(UserError, match=f"shard `{shard.name}` is missing"):
        read_checkpoint(sharded)


@pytest.mark.parametrize(
    ("shard", "cause"),
    [("../w.pt", "not a file in its folder"), ("index.json", "is text"), ("w.pt", "does not hold it")],
)
def test_a_wrong_index(tmp_path, shard, cause):
    saved(tmp_path / "w.pt", {"other": torch.zeros(1)})
    (tmp_path / "index.json").write_text(json.dumps({"weight_map": {"w": shard}}))
    with pytest.raises(UserError, match=cause):
        read_checkpoint(tmp_path / "index.json")


def test_a_folder_with_one_checkpoint_or_several(tmp_path):
    saved(tmp_path / "best.pt", {"w": torch.zeros(1)})
    assert list(listed(tmp_path)) == ["w"]
    saved(tmp_path / "last.pt", {"w": torch.zeros(1)})
    with pytest.raises(UserError, match=r"Name one of `best\.pt` and `last\.pt`"):
        read_checkpoint(tmp_path)


def test_the_values_are_not_read(tmp_path, monkeypatch):
    state = {"w": torch.zeros(512, 512)}
    saved(tmp_path / "zip", state)
    saved(tmp_path / "legacy", state, **LEGACY)
    saved(tmp_path / "array", {"w": state["w"].numpy()})
    safetensors.torch.save_file(state, tmp_path / "safetensors")
    (tmp_path / "pdparams").write_bytes(pickle.dumps({"w": state["w"].numpy()}, 4))
    counts = []

    class Counted(io.FileIO):
        def readinto(self, buffer):
            counts.append(super().readinto(buffer))
            return counts[-1]

    def source(file, size, budget):
        return Source(files.enter_context(io.BufferedReader(Counted(file.name), 4096)), size, budget)

    monkeypatch.setattr("dltriage.checkpoints.reading.Source", source)
    with contextlib.ExitStack() as files:
        for path in tmp_path.iterdir():
            counts.clear()
            assert listed(path) == described(state)
            assert 0 < sum(counts) < 20_000, path.name
