"""What `--fix` leaves for the user to decide."""

from dltriage.cli.fixing import fix
from dltriage.report import Edit
from tests.render.support import two_causes


def test_it_writes_only_a_patch_that_mends_and_that_concerns_nobody_else(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {"net.py": "size = 5\n", "train.py": "import net", "evaluate.py": "import net"}.items():
        (tmp_path / name).write_text(text)
    report = two_causes()
    [patch] = report.findings[0].patches
    patch.edits = [Edit(None, None, str(tmp_path / "net.py"), "size = 5\n", "size = 4\n", folder=str(tmp_path))]

    def outcome(reason):
        fix(report, "train.py", as_json=False)
        return reason in capsys.readouterr().err, (tmp_path / "net.py").read_text()

    assert outcome("Can a review have 0 stars?") == (True, "size = 5\n")
    report.findings[0].question = ""
    assert outcome("net.py is also used by evaluate.py") == (True, "size = 5\n")
    (tmp_path / "evaluate.py").unlink()
    patch.verdict, patch.verified = "unsure", None
    assert outcome("not verified") == (True, "size = 5\n")
    patch.verdict, patch.verified = "mends", True
    assert outcome("written to net.py") == (True, "size = 4\n")
