"""A rerun leaves no trace, and still gets as far as its error."""

import shutil
import sqlite3
import textwrap

import pytest

from tests.support.notebook import DATA, FAILING, MODEL, cause, fail, notes
from tests.support.systems import take_away

pytestmark = pytest.mark.kernel


def snapshot(folder):
    def start_of(path):  # a database may be a terabyte of holes
        with path.open("rb") as file:
            return file.read(2**22)

    return {path: path.is_file() and (start_of(path), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def rerun_with(kernel, effects, before=lambda: None, *cells):
    """The effects are in the failing statement itself, so that no slicing can leave them out."""
    body = textwrap.indent(f"{textwrap.dedent(effects)}\n{FAILING}", "    ")
    fail(kernel, *cells, DATA, MODEL, f"def train():\n{body}", "train()")
    before()
    files = snapshot(kernel.folder)
    report = kernel.rerun()
    patch = cause(report)["patches"][0]
    assert patch["verified"] is True, patch["verification"]
    assert snapshot(kernel.folder) == files
    return report


def test_saved_models(kernel):
    rerun_with(
        kernel,
        """
        import safetensors.torch
        torch.save(model, "best.pt")
        again = torch.load("best.pt", weights_only=False)
        assert torch.equal(again.weight, model.weight), "later reads see the rerun's own file"
        safetensors.torch.save_file(model.state_dict(), "best.safetensors")
        assert torch.equal(safetensors.torch.load_file("best.safetensors")["weight"], model.weight.cpu())
        np.save("labels.npy", stars)""",
    )


def test_deleted_and_moved_folders(kernel):
    def refill():
        (kernel.folder / "runs" / "precious.pt").write_text("hours of training")
        (kernel.folder / "old.txt").write_text("made after the failure")

    (kernel.folder / "runs" / "1").mkdir(parents=True)
    (kernel.folder / "old.txt").write_text("old")
    (kernel.folder / "gone.txt").write_text("gone")
    rerun_with(
        kernel,
        """
        import os, pathlib, shutil
        shutil.rmtree("runs")
        assert not os.path.exists("runs")
        os.makedirs("runs/new")
        assert os.listdir("runs") == ["new"]
        os.rename("old.txt", "runs/new/moved.txt")
        shutil.copy("runs/new/moved.txt", "copy.txt")
        pathlib.Path("gone.txt").unlink()""",
        refill,
    )


def test_logs_and_tables(kernel):
    rerun_with(
        kernel,
        """
        import logging, pandas as pd
        from torch.utils.tensorboard import SummaryWriter
        with open("train.log", "a") as log:
            log.write("step\\n")
        logger = logging.getLogger("run")
        logger.addHandler(logging.FileHandler("run.log"))
        logger.error("step")
        pd.DataFrame({"loss": [1.0]}).to_csv("losses.csv", mode="a")
        pd.DataFrame({"loss": [1.0]}).to_parquet("losses.parquet")
        with SummaryWriter("board") as writer:
            writer.add_scalar("loss", 1.0)""",
    )
    assert (kernel.folder / "train.log").read_text() == "step\n"


def test_a_dataset_that_caches_beside_its_file(kernel):
    kernel.cells("import datasets\ndatasets.Dataset.from_dict({'n': [1, 2]}).save_to_disk('rows')")
    rerun_with(
        kernel,
        """
        import os, tempfile
        assert datasets.load_from_disk("rows").map(lambda row, pid=os.getpid(): {"m": pid})["m"][0] == os.getpid()
        with tempfile.NamedTemporaryFile(dir="rows", delete=False) as file:
            file.write(b"draft")""",
    )


@pytest.mark.parametrize("is_warm", [True, False], ids=["warm", "cold"])
def test_the_cache_of_load_dataset(kernel, is_warm):
    (kernel.folder / "rows.csv").write_text("n\n1\n2\n")
    rerun_with(
        kernel,
        """
        import datasets, os
        rows = datasets.load_dataset("csv", data_files="rows.csv", cache_dir="cache")["train"]
        assert rows.map(lambda row, pid=os.getpid(): {"m": pid})["m"][0] == os.getpid()""",
        lambda: is_warm or shutil.rmtree(kernel.folder / "cache"),
    )


def test_sqlite(kernel):
    rerun_with(
        kernel,
        """
        import sqlite3
        database = sqlite3.connect("runs.db")
        database.execute("create table runs (id integer primary key)")
        database.execute("insert into runs values (1)")
        database.execute("insert into runs values (null)")
        database.commit()
        database.close()""",
    )
    assert sqlite3.connect(kernel.folder / "runs.db").execute("select count(*) from runs").fetchone() == (2,)


def test_shell_commands(kernel):
    report = rerun_with(
        kernel,
        """
        import os, subprocess
        !echo bang >> shell.log
        os.system("echo system >> shell.log")
        subprocess.run(["sh", "-c", "echo run >> shell.log"], check=True)
        subprocess.check_output("echo output >> shell.log", shell=True)""",
    )
    assert "subprocesses were not run" in notes(report)


def test_workers_that_would_start_afresh(kernel):
    (kernel.folder / "jobs.py").write_text("def note(at):\n    open(f'{at}.txt', 'a').write('once more')")
    rerun_with(
        kernel,
        """
        import joblib, multiprocessing, os, sys
        sys.path.append(os.getcwd())
        import jobs
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.map(jobs.note, [1])
        joblib.Parallel(n_jobs=2)(joblib.delayed(jobs.note)(at) for at in (2, 3))""",
    )


def posting(server):
    return f"""
        import requests, socket, urllib.request
        url, session = "http://127.0.0.1:{server.server_port}", requests.Session()
        session.trust_env = False
        session.post(url, json={{"loss": 1}}).raise_for_status()
        urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(url, b"loss=1").read()
        with socket.create_connection(("127.0.0.1", {server.server_port})) as raw:
            raw.sendall(b"POST / HTTP/1.0\\r\\nContent-Length: 1\\r\\n\\r\\n1")
            raw.recv(1000)"""


def test_posted_metrics(kernel, server):
    report = rerun_with(kernel, posting(server))
    assert len(server.posts) == 3
    assert "Network requests were not sent" in notes(report)


def test_a_setting_allows_the_network(kernel, server):
    kernel.cells("%config DLTriage.rerun_allow = ['network']")
    rerun_with(kernel, posting(server))
    assert len(server.posts) > 3


def test_without_a_supervisor_landlock_stops_a_native_writer(kernel):
    if not kernel.value("__import__('ctypes').CDLL(None).syscall(444, None, 0, 1) >= 2"):
        pytest.skip("this system has no Landlock")
    take_away(kernel, "seccomp")
    kernel.cells("%config DLTriage.rerun_allow = ['native']")
    rerun_with(
        kernel,
        """
        import ctypes
        ctypes.CDLL(None).creat(b"native.bin", 0o600)""",
        lambda: (kernel.folder / "native.bin").write_text("kept"),
    )


def test_trackers_and_prompts(kernel):
    (kernel.folder / "mlflow.py").write_text("def log_metric(*args):\n    pass\n")
    kernel.cells("import builtins")
    kernel.value("setattr(get_ipython().kernel, 'raw_input', lambda prompt='': 'typed')")
    report = rerun_with(kernel, "import mlflow\nmlflow.log_metric('loss', 1)\ninput('Name of this run: ')")
    assert "Trackers" in notes(report)
    assert "Prompts" in notes(report)


def test_a_module_named_like_a_library_is_not_imported_ahead_of_the_protection(kernel):
    (kernel.folder / "timm.py").write_text("open('imports.log', 'a').write('once')")
    rerun_with(kernel, "timm.__name__", lambda: None, "import sys; sys.path.insert(0, '.')\nimport timm")
    assert (kernel.folder / "imports.log").read_text() == "once"


def test_a_file_is_protected_under_the_names_that_proc_gives_it(kernel):
    writing = """
        import os
        def load():
            for path in ("/proc/self/cwd/a.txt", f"/dev/fd/{os.open('b.txt', os.O_RDONLY)}"):
                with open(path, "a") as file:
                    file.write("x")
            return torch.tensor([1, 2, 3] * 4)"""
    (kernel.folder / "b.txt").touch()
    kernel.cells(writing)
    assert kernel.run("F.cross_entropy(torch.ones(12, 3), load())").error
    assert kernel.rerun()["reruns"][-1]["outcome"] == "reproduced"
    assert [(kernel.folder / name).read_text() for name in ("a.txt", "b.txt")] == ["x", "x"]
