import json
import pickle
import shutil
import subprocess
import sys

import numpy
import pytest

from dltriage.cli import main
from tests.checkpoints.samples import FLUID, PADDLE, V2, network, saved


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(["checkpoint", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("pair", "layer"), [(V2, "fc_layer"), (FLUID, "fc")])
def test_the_steps_turn_the_old_folder_into_one_that_fits(tmp_path, run, pair, layer):
    copy = shutil.copytree(pair / "before", tmp_path / "copy")
    status, text, _ = run(copy, pair / "after")
    assert status == 0 and contents(copy) == contents(pair / "before")
    assert f"`{layer}_2` became `{layer}_1`" in text
    assert f"could be any of A's `{layer}_0` and `{layer}_1`" in text and "assumes that" in text
    for verb, name, *rest in map(str.split, text.partition("in this order:\n")[2].splitlines()):
        if verb == "delete":
            (copy / name).unlink()
        else:
            assert not (copy / rest[-1]).exists()
            (copy / name).rename(copy / rest[-1])
    assert json.loads(run(copy, pair / "after", "--json")[1])["changes"] == []


def test_a_tar_needs_its_protobufs_changed_too(run):
    text = run(V2 / "before.tar", V2 / "after.tar")[1]
    assert "rename ___fc_layer_2__.w0 to ___fc_layer_1__.w0" in text and "`.protobuf`" in text


def test_a_listing(run):
    path = PADDLE / "nested.pdparams"
    assert run(path)[1].splitlines()[:4] == [
        f"{path}  (format: pickle, tensors: 4, values: 26)",
        "",
        'Under ["model"]:',
        "  0.weight  (3, 4)  float32",
    ]


def test_the_json_keys(run):
    def tensor(name, under):
        return {"under": under, "name": name, "shape": [2], "dtype": "float32"}

    before, nested = PADDLE / "before.pdparams", PADDLE / "nested.pdparams"
    alone, both = json.loads(run(before, "--json")[1]), json.loads(run(before, nested, "--json")[1])
    assert list(alone) == list(both) == ["checkpoints", "changes", "notes"]
    [listed] = alone["checkpoints"]
    assert listed | {"tensors": 4} == {"path": str(before), "format": "pdparams", "tensors": 4}
    assert (listed["tensors"][-1], alone["changes"]) == (tensor("2.bias", []), None)
    assert both["changes"][-1] == {"kind": "renamed", "a": tensor("2.bias", []), "b": tensor("1.bias", ["model"])}


def test_a_prefix_is_one_sentence_and_only_real_changes_get_a_row(tmp_path, run):
    wrapped = {f"module.{key}": value for key, value in network().state_dict().items()}
    wrapped["module.0.bias"] = wrapped["module.0.bias"][:3]
    text = run(saved(tmp_path / "a", wrapped), saved(tmp_path / "b", network().state_dict()))[1]
    assert [line.split() for line in text.splitlines() if line.startswith("module.")] == [
        ["module.0.bias", "(3,)", "0.bias", "(4,)", "resized"]
    ]


def test_unusable_input_is_one_line(tmp_path, run):
    status, output, error = run(V2 / "before", tmp_path / "no\n\x1b[2Jfile", "--json")
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert "no\\n\\x1b[2Jfile: It cannot be read: No such file" in error


def test_names_cannot_steer_the_terminal(tmp_path, run):
    name = "\x1b]0;title\x07\u202e\nforged"
    (tmp_path / "a").write_bytes(pickle.dumps({name: {name: numpy.zeros(1)}}))
    for text in (run(tmp_path / "a")[1], run(tmp_path / "a", V2 / "after")[1], run(V2 / "after", tmp_path / "a")[1]):
        assert all(line.isprintable() and not line.startswith("forged") for line in text.split("\n"))


def test_it_imports_no_framework(tmp_path):
    code = """if True:
        import sys
        from dltriage.cli import main
        status = main(["checkpoint", *sys.argv[1:]])
        sys.exit(status or " ".join({"torch", "numpy", "safetensors", "paddle"} & set(sys.modules)) or 0)"""
    paths = [saved(tmp_path / "model.pt", network()), PADDLE / "after.pdparams"]
    done = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
