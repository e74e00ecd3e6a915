import functools
import json
import os
import signal
import subprocess
import sys
import textwrap

import nbformat
import pytest

from tests.support.command import dltriage, user_environment, write_notebook
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL, cause


@pytest.fixture
def broken(tmp_path):
    folder = tmp_path / "my 项目; $(x)"
    folder.mkdir()
    (folder / "greeting.txt").write_text("hello from the notebook")
    cells = (IMPORTS, "print(open('greeting.txt').read())", DATA, MODEL, FAILING, "open('later', 'w')")
    return write_notebook(folder / "broken.ipynb", *cells)


@pytest.mark.kernel
def test_a_failure_ends_in_a_card_with_a_verified_patch(broken):
    before = broken.read_bytes()
    done = dltriage("run", broken)
    assert done.returncode == 1
    assert done.stdout.startswith("hello from the notebook")
    assert "The labels start at 1" in done.stdout
    assert "In [3] line 1" in done.stdout
    assert "[verified]" in done.stdout
    assert "Interrupt to stop" not in done.stdout
    assert "device-side assert triggered" in done.stderr
    assert broken.read_bytes() == before
    assert sorted(path.name for path in broken.parent.iterdir()) == ["broken.ipynb", "greeting.txt"]


def test_json_is_alone_on_standard_output(broken):
    done = dltriage("run", broken, "--json")
    [origin, *_] = cause(json.loads(done.stdout))["origins"]
    assert origin["cell_id"] == json.loads(broken.read_text())["cells"][2]["id"]
    assert "hello from the notebook" in done.stderr


def test_no_rerun(broken):
    report = json.loads(dltriage("run", "--no-rerun", "--json", broken).stdout)
    assert (report["reruns"], report["suggested_rerun"]) == ([], "cpu")


def test_a_healthy_notebook(tmp_path):
    done = dltriage("run", write_notebook(tmp_path / "fine.ipynb", "x = 6", "", "x * 7"))
    assert (done.returncode, done.stdout) == (0, "42\n")


def test_another_kind_of_error_gets_no_card(tmp_path):
    notebook = write_notebook(tmp_path / "other.ipynb", "1 / 0")
    plain, as_json = dltriage("run", notebook), dltriage("run", notebook, "--json")
    assert (plain.returncode, plain.stdout) == (1, "")
    assert "ZeroDivisionError" in plain.stderr
    report = json.loads(as_json.stdout)
    assert (report["error"]["type"], report["findings"]) == ("ZeroDivisionError", [])


def test_a_kernel_that_dies(tmp_path):
    done = dltriage("run", write_notebook(tmp_path / "dies.ipynb", "import os; os._exit(3)"))
    assert done.returncode == 1
    assert "kernel died" in done.stderr
    assert "exited with status 3" in done.stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notebook_as_windows_saves_it(tmp_path, encoding):
    notebook = write_notebook(tmp_path / "saved.ipynb", "print('星', 1 + 1)")
    notebook.write_bytes(notebook.read_text().replace("\n", "\r\n").encode(encoding))
    assert dltriage("run", notebook).stdout == "星 2\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.ipynb", None, "cannot be read: No such file"),
        ("notes.txt", b"", "not a notebook"),
        ("empty.ipynb", b"", "not a valid notebook"),
        ("cut.ipynb", b'{"cells": [', "not a valid notebook"),
        ("list.ipynb", b"[]", "not a valid notebook"),
        ("r.ipynb", b'{"cells": [], "metadata": {"kernelspec": {"language": "R"}}}', "not Python"),
        ("binary.ipynb", b"\x80\x81\x82\x83", "not a valid notebook"),
    ],
)
def test_unusable_input_gets_one_line(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    done = dltriage("run", tmp_path / name)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert name in line
    assert message in line


def tagged(path, *cells):
    """Each cell is its source, and then its tags."""
    made = [nbformat.v4.new_code_cell(source, metadata={"tags": tags}) for source, *tags in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=made), path)
    return path


def test_a_skipped_cell_does_not_run_and_an_earlier_card_explains_no_other_error(tmp_path):
    shown = "%%dltriage explain\nRuntimeError: mat1 and mat2 shapes cannot be multiplied (3x4 and 5x2)"
    cells = [("print('not me')", "skip-execution"), (shown,), ("print('on'); input()", "raises-exception")]
    done = dltriage("run", "--json", tagged(tmp_path / "tags.ipynb", *cells))
    report = json.loads(done.stdout)
    assert (done.returncode, report["error"]["type"], report["findings"]) == (1, "StdinNotImplementedError", [])
    assert ("not me" in done.stderr, "on" in done.stderr.splitlines()) == (False, True)


def test_displays_and_the_last_words_of_a_kernel_are_printed(tmp_path):
    displays = """
    import IPython.display as shown, ipywidgets
    display([1, 2])
    display("0%", display_id=True).update("100%")
    display(shown.HTML("<b>a</b>"), ipywidgets.IntProgress())
    shown.clear_output()
    """
    dying = "import os, time\nfor n in range(300): display(n)\ntime.sleep(0.3); os._exit(3)"
    done = dltriage("run", tagged(tmp_path / "a.ipynb", (textwrap.dedent(displays),), (dying, "raises-exception")))
    assert done.stdout.split("\n")[:301] == ["[1, 2]", *map(str, range(300))]
    assert (done.returncode, "exited with status 3" in done.stdout) == (1, True)


def test_an_error_that_the_kernel_cannot_send_is_still_told(tmp_path):
    done = dltriage("run", write_notebook(tmp_path / "a.ipynb", r"raise ValueError('\ud800')"))
    assert (done.returncode, "Error: " in done.stderr) == (1, True)


def test_the_guard_and_full_flags(broken):
    guarded = json.loads(dltriage("run", "--guard", "--json", broken).stdout)
    assert (guarded["error"]["type"], guarded["restart_needed"]) == ("IndexError", False)
    assert json.loads(dltriage("run", "--full", "--json", broken).stdout)["reruns"][0]["scanned"] is False


def test_ctrl_c_lets_the_cell_save_its_work_and_runs_no_further(tmp_path):
    training = (
        "import time\nlog = open('log', 'w')\nlog.write('1')\ntry:\n    print('up', flush=True)\n    time.sleep(600)"
    )
    saving = "except KeyboardInterrupt:\n    time.sleep(1)\n    open('saved', 'w').close()\n    log.close()"
    write_notebook(tmp_path / "a.ipynb", f"{training}\n{saving}", "open('later', 'w').close()")
    heeding = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "dltriage", "run", tmp_path / "a.ipynb"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=user_environment(), preexec_fn=heeding) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ipynb", "log", "saved"]
    assert (tmp_path / "log").read_text() == "1"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_schedulers_signal_lets_the_cell_save_its_work(tmp_path, send):
    handler = "def save(*_):\n    open('saved', 'a').write('1')\n    time.sleep(1)\n    raise SystemExit"
    training = "signal.signal(signal.SIGTERM, save)\nprint('up', flush=True)\ntime.sleep(600)"
    write_notebook(tmp_path / "a.ipynb", f"import signal, time\n{handler}\n{training}", "open('later', 'w').close()")
    command = [sys.executable, "-m", "dltriage", "run", tmp_path / "a.ipynb"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=user_environment(), start_new_session=True) as process:
        process.stdout.readline()
        send(process.pid, signal.SIGTERM)
        assert process.wait(60) == 1
    assert ((tmp_path / "saved").read_text(), (tmp_path / "later").exists()) == ("1", False)
