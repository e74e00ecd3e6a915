"""Cells that many tests share, and what they ask of a report."""

import psutil

IMPORTS = """
import random
import numpy as np, torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
"""
# Labels 1 to 3 for a head with three outputs.
DATA = """
stars = np.array([1, 2, 3] * 4)
labels = torch.tensor(stars)
features = torch.ones(12, 2)
"""
MODEL = "model = nn.Linear(2, 3).cuda()"
FAULT = "F.cross_entropy(model(features.cuda()), labels.cuda())"
FAILING = f"loss = {FAULT}\nprint(loss.item())"


def fail(kernel, *cells):
    """Run cells of which the last dies of a device-side assert."""
    kernel.cells(*cells[:-1])
    result = kernel.cell(cells[-1])
    assert kernel.report().get("restart_needed"), f"no assert was seen: {result.error}: {result.message}"
    return result


def cause(report, rule="label-offset", confidence="confirmed"):
    """The first finding of a rerun that reproduced the failure."""
    rerun = report["reruns"][-1]
    assert rerun["outcome"] == "reproduced", rerun
    finding = report["findings"][0]
    assert (finding["rule"], finding["confidence"]) == (rule, confidence), finding
    return finding


def evidence(finding, label):
    [value] = [row["value"] for row in finding["evidence"] if row["label"] == label]
    return value


def notes(report):
    return " ".join(report["reruns"][-1]["notes"])


def assert_nothing_left(kernel):
    assert [child for child in kernel.children() if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(kernel.temporary.glob("dltriage-*")) == []
