"""A card with patches of a test's own choosing, which the real judge then tries."""

LABELS = "import torch\nlabels = torch.tensor([1, 2, 3] * 4)"
STEP = "head = torch.nn.Linear(2, 3)\ntorch.nn.functional.cross_entropy(head(torch.randn(12, 2)), labels).backward()"
MENDING, HIDING, FAILING = (LABELS + ending for ending in (" - 1", ".clamp(max=2)", ".minus(1)"))


def offering(*texts, cell, question=""):
    """A cell that offers each text for `In [cell]`, untried. With a question, each is the patch of its own cause."""
    return f"""
import dataclasses, dltriage
from dltriage.report import Edit, Patch
report = dltriage.last()
patches = [Patch("Change the labels", [Edit({cell}, None, None, {LABELS!r}, text)]) for text in {texts!r}]
groups = [[patch] for patch in patches] if {question!r} else [patches]
report.findings = [dataclasses.replace(report.findings[0], patches=own, question={question!r}) for own in groups]
report.suggested_rerun = None
%dltriage
""".strip()
