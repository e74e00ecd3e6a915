"""The order, the confidence and the patches of a card follow from the grounds alone."""

import itertools
import random

import pytest

from dltriage import Rule, engine
from dltriage.causes.catalogue import built_in_rules
from dltriage.judge.hypothesis import (
    CONTRACT,
    CONTRADICTED,
    FITS,
    MEASURED,
    NO_GROUNDS,
    RESTATES,
    STEP,
    TELLTALE,
    Proposal,
    hypothesis,
)
from dltriage.judge.ranking import after_rerun, after_trials, choose
from dltriage.report import Finding, Patch
from tests.support.in_process import failure_of

IMPORTS = "import torch\nfrom torch import nn\nfrom torch.nn.functional import cross_entropy"
LOSS = "cross_entropy(head(torch.ones(len(y), 2)), y)"
HEAD = "head = nn.Linear(2, 3)"
UNCALLED = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.middle, self.last = nn.Linear(2, 8), nn.Linear(8, 4), nn.Linear(4, 1)
    def forward(self, x):
        return self.last(self.first(x))
Net()(torch.ones(3, 2))"""
# Cells, and each finding's rule and confidence.
NOTEBOOKS = {
    "raw labels from 1": (["y = torch.tensor([1, 2, 3] * 4)", HEAD, LOSS], [("label-offset", "confirmed")]),
    "labels from 1 that were computed": (
        ["a, b = torch.tensor([0, 1, 2] * 4), torch.ones(12).long()\ny = a + b", HEAD, LOSS],
        [("label-offset", "likely"), ("further-upstream", "possible")],
    ),
    "more classes than outputs": (
        ["y = torch.tensor([0, 1, 2, 3, 4] * 4)", HEAD, LOSS],
        [("value-at-fault", "likely"), ("head-too-small", "likely")],
    ),
    "two codes": (
        ["y = torch.tensor([0, 4] * 4)", "head = nn.Linear(2, 2)", LOSS],
        [("label-gaps", "likely"), ("size-at-fault", "possible")],
    ),
    "a wider input": ([HEAD, "head(torch.ones(3, 5))"], [("value-at-fault", "likely"), ("layer-size", "likely")]),
    "a wider input after training": (
        [HEAD, "head(torch.ones(3, 2)).sum().backward()", "head(torch.ones(3, 5))"],
        [("layer-size", "likely")],
    ),
    "a layer that is never called": ([UNCALLED], [("further-upstream", "likely")]),
}


def proposal(rule, side, grounds, patch=None, question="", **options):
    patches = [Patch(rule, [], patch)] if patch else []
    found = hypothesis(rule, rule, patches=patches, side=side, grounds=grounds, question=question)
    return Proposal(found, **{"group": "cause"} | options)


def card(*proposals, **options):
    return [choice.finding for choice in choose(proposals, **options)]


def summary(findings):
    return [(finding.rule, finding.confidence) for finding in findings]


VALUE, SIZE = proposal("value", "value", NO_GROUNDS, question="Meant?"), proposal("size", "requirement", NO_GROUNDS)


@pytest.mark.parametrize(
    ("grounds", "others", "confidence"),
    [
        (TELLTALE | MEASURED, [SIZE], "confirmed"),
        (CONTRACT | MEASURED, [], "confirmed"),
        (TELLTALE | MEASURED, [], "likely"),
        (TELLTALE, [SIZE], "likely"),
        (FITS | STEP | MEASURED, [proposal("size", "requirement", CONTRADICTED)], "likely"),
        (NO_GROUNDS, [], "possible"),
    ],
)
def test_confirmed_takes_measured_values_a_telltale_and_a_look_at_the_other_side(grounds, others, confidence):
    [finding] = card(proposal("ours", "value", grounds, "safe"), *others)
    assert finding.confidence == confidence
    assert finding.patches[0].safety == ("safe" if confidence == "confirmed" else "review")


def test_a_patch_that_only_makes_the_numbers_fit_waits_for_its_trial():
    proposals = (proposal("grow", "requirement", FITS | MEASURED, "review"), VALUE, SIZE)
    first, second = choose(proposals)
    assert summary([first.finding, second.finding]) == [("grow", "likely"), ("value", "possible")]
    assert (first.finding.question, second.finding.question) == ("Meant?", "")
    assert (first.finding.patches, first.needs_trial) == ([], True)
    assert card(*proposals, will_be_tried=True)[0].patches


def test_an_earlier_cause_explains_the_mistake_that_it_looks_like():
    lookalike = proposal("shift", "value", TELLTALE | STEP | MEASURED, "review")
    for order in itertools.permutations([lookalike, proposal("column", "upstream", TELLTALE), VALUE, SIZE]):
        assert summary(card(*order)) == [("column", "likely")]


def test_another_package_keeps_its_confidence_and_its_rank():
    ours = proposal("ours", "value", CONTRACT | MEASURED)
    floor = proposal("floor", None, RESTATES)

    def theirs(**options):
        return Proposal(Finding("theirs", "possible", "Theirs"), **options)

    assert summary(card(theirs(), ours)) == [("ours", "confirmed"), ("theirs", "possible")]
    assert summary(card(theirs(group="cause", rank=60), ours)) == [("theirs", "possible")]
    assert summary(card(theirs(group="cause", rank=40), ours)) == [("ours", "confirmed")]
    assert summary(card(theirs(group="cause", rank=40), floor)) == [("theirs", "possible")]


def tried(rule, confidence, *verdicts, **fields):
    return Finding(
        rule, confidence, rule, patches=[Patch(verdict, [], verdict=verdict) for verdict in verdicts], **fields
    )


def test_trials_take_out_what_hides_or_fails_and_put_what_mends_first():
    [finding] = after_trials([tried("one", "confirmed", "hides", "unsure", "fails", "mends")])
    assert ([patch.verdict for patch in finding.patches], finding.confidence) == (["mends", "unsure"], "confirmed")
    assert summary(after_trials([tried("one", "confirmed", "hides")])) == [("one", "likely")]


def test_a_cause_whose_remedy_hides_leaves_only_its_warning():
    grow = tried("grow", "likely", "hides", question="Meant?", ruled_out=["An output stays unused."])
    [finding] = after_trials([grow, tried("value", "possible")])
    assert (finding.rule, finding.question, finding.ruled_out) == ("value", "", ["An output stays unused."])


@pytest.mark.parametrize(
    ("own", "rival", "leader"),
    [
        ((), ("likely", "mends"), "first"),
        (("fails",), ("likely", "mends"), "second"),
        (("fails",), ("possible",), "first"),
        (("unsure",), ("likely", "mends"), "first"),
    ],
)
def test_who_leads_after_the_trials(own, rival, leader):
    findings = after_trials([tried("first", "likely", *own, question="Meant?"), tried("second", *rival)])
    assert [(finding.rule == leader, finding.question) for finding in findings] == [(True, "Meant?"), (False, "")]


def test_a_rerun_that_sees_less_leaves_the_first_card_standing():
    first = [tried("one", "confirmed", "unsure")]
    assert after_rerun(first, [tried("one", "likely")]) is first
    assert after_rerun(first, [tried("other", "likely")]) is not first


def test_no_built_in_rule_ranks_itself():
    assert {(rule.rank, rule.group) for rule in built_in_rules()} == {(Rule.rank, "cause")}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_order_of_asking_decides_nothing(name, monkeypatch):
    monkeypatch.setenv("DLTRIAGE_DEBUG", "1")
    cells, expected = NOTEBOOKS[name]
    failure, shuffler = failure_of(IMPORTS, *cells), random.Random(0)
    report = engine.diagnose(failure)
    assert summary(report.findings) == expected
    assert bool(report.findings[0].question) == (len(expected) == 2)
    if len(expected) == 2:
        assert (report.findings[0].patches, report.suggested_rerun) == ([], "cpu")
    rules = engine.rules_for("torch")
    monkeypatch.setattr(engine, "rules_for", lambda *_, **__: shuffler.sample(rules, len(rules)))
    for _ in range(3):
        assert engine.diagnose(failure) == report


def test_a_likely_cause_shows_the_steps_that_made_each_side():
    cells, _ = NOTEBOOKS["labels from 1 that were computed"]
    rows = {row.label: row.value for row in engine.diagnose(failure_of(IMPORTS, *cells)).findings[0].evidence}
    assert "`y = a + b`" in rows["Made by"]
    assert "`In [3]` line 1" in rows["Sized by"]


def test_what_a_losing_rule_lacks_does_not_reach_the_card(monkeypatch):
    class Loser(Rule):
        name, group = "loser", "cause"

        def check(self, case):
            case.lack("everything")
            case.rerun_device = "cuda"
            return hypothesis(self.name, "A guess", grounds=RESTATES)

    failure = failure_of(IMPORTS, "torch.ones(2, 3).t().view(6)")
    report, rules = engine.diagnose(failure), engine.rules_for("torch")
    monkeypatch.setattr(engine, "rules_for", lambda *_, **__: [Loser, *rules, Loser])
    assert (engine.diagnose(failure), report.suggested_rerun) == (report, None)
