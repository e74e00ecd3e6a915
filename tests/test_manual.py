"""The manual's links lead somewhere, its first example works, and it names every setting."""

import re

import pytest

from dltriage.shell.settings import DLTriage
from tests.support.command import ROOT
from tests.support.kernel import Kernel
from tests.support.notebook import cause

PAGES = sorted(
    [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md", ROOT / "notebooks" / "README.md"]
)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_setting_is_in_the_table():
    table = (ROOT / "docs" / "usage.md").read_text("utf-8").partition("## Settings")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)`", table)) == set(DLTriage.class_trait_names(config=True))


@pytest.mark.kernel
@pytest.mark.parametrize("gpu", [False, True])
def test_the_first_example(gpu):
    first, failing, *_ = re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs" / "getting-started.md").read_text("utf-8")
    )
    with Kernel(gpu) as kernel:
        kernel.cells(first)
        assert len(kernel.run(failing).cards) == 1
        finding = cause(kernel.rerun()) if gpu else kernel.report()["findings"][0]
    assert finding["rule"] == "label-offset"
