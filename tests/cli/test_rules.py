import json
import textwrap

from dltriage.causes.catalogue import built_in_rules
from tests.support.command import ROOT, dltriage, user_environment, write_notebook


def test_the_list_has_a_line_for_each_rule():
    names = [line.split()[0] for line in dltriage("rules").stdout.splitlines()]
    assert names == sorted(rule.name for rule in built_in_rules())


def test_one_page():
    [entry] = json.loads(dltriage("rules", "mask-255", "--json").stdout)
    assert "void pixels" in entry["page"]
    assert entry["page"] in dltriage("rules", "mask-255").stdout


def test_a_misspelt_rule():
    done = dltriage("rules", "label-ofset")
    assert done.returncode == 2
    assert "label-offset" in done.stderr


def test_the_catalogue_in_the_docs_is_current():
    generated = dltriage("rules", "--markdown").stdout
    assert (ROOT / "docs" / "rules.md").read_text() == generated, "run: dltriage rules --markdown > docs/rules.md"


def test_another_package_adds_a_rule(tmp_path):
    """The rule is the example in the docs. A broken entry beside it costs one line."""
    example = (ROOT / "docs" / "extending.md").read_text().partition("```python\n")[2].partition("```")[0]
    (tmp_path / "lab_rules.py").write_text(example)
    (metadata := tmp_path / "lab_rules-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-rules\nVersion: 1\n")
    entries = """
        [dltriage.rules]
        shard = lab_rules:MissingShard
        broken = lab_rules:Nothing"""
    (metadata / "entry_points.txt").write_text(textwrap.dedent(entries))
    options = {"env": user_environment(PYTHONPATH=str(tmp_path))}

    listed = dltriage("rules", **options)
    assert "missing-shard" in listed.stdout
    assert "lab_rules:Nothing was not loaded" in listed.stderr
    notebook = write_notebook(tmp_path / "n.ipynb", "import torch", "torch.load('shard-7.pt')")
    [finding] = json.loads(dltriage("run", notebook, "--json", **options).stdout)["findings"]
    assert (finding["rule"], finding["origins"][0]["cell"]) == ("missing-shard", 2)
