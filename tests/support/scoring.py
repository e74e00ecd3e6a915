"""Score dltriage on one case, in real kernels. `tests/cases/README.md` describes the cases and the measures."""

import re
from dataclasses import dataclass, field
from pathlib import Path

try:
    import tomllib
except ImportError:  # OneFlow needs Python 3.10
    import tomli as tomllib

from tests.support.kernel import PRELOADED, SHORT_TRACEBACKS, WITHOUT_FRAMEWORKS, Kernel

CASES = Path(__file__).resolve().parents[1] / "cases"
CORE = (CASES / "asserts", CASES / "everyday")  # the other folders are topics
MEASURES = ("explained", "located", "patched", "harmful", "overclaimed")


@dataclass
class Marks:
    report: dict = field(default_factory=dict)
    missing: list = field(default_factory=list)
    patchable: bool = False
    verdict: str = "none"
    explained: bool = False
    located: bool = False
    patched: bool = False
    harmful: bool = False
    overclaimed: bool = False
    is_gpu_usable: bool = False

    @property
    def finding(self):
        return (self.report.get("findings") or [{}])[0]


def answers_to(path):
    return tomllib.loads(path.read_text())


def cells_of(source):
    return [cell.strip("\n") for cell in re.split(r"(?m)^# %%.*\n", source) if cell.strip()]


def untidied(cells):
    """The same notebook with the GPU written into the code, shell lines, blank first lines and a timed last cell."""
    choice = re.compile(r"""(["']cuda(?::0)?["']) if torch\.cuda\.is_available\(\) else ["']cpu["']""")
    *early, last = (choice.sub(r"\1", cell) for cell in cells)
    return [*(f"\n\n!echo step {n}\n{cell}" for n, cell in enumerate(early)), f"%%time\n{last}"]


def missing_facts(finding, facts):
    parts = [finding.get(key) or "" for key in ("headline", "explanation", "advice")]
    parts += [f"{row['label']}: {row['value']}" for row in finding.get("evidence", [])]
    parts += [patch["title"] for patch in finding.get("patches", [])[:1]]
    text = "\n".join(parts)[:2000]
    return [fact for fact in facts if not re.search(fact, text, re.IGNORECASE | re.DOTALL)]


def true_lines(origins, executed):
    """The origins' lines, where cell and line number really hold the quoted source."""
    lines = {(n, m): line for n, cell in enumerate(executed, 1) for m, line in enumerate(cell.split("\n"), 1)}
    return [o["source"] for o in origins if lines.get((o["cell"], o["line"]), "").strip() == o["source"].strip()]


def judge_patch(cells, patch, check, gpu, preloaded):
    if any(edit["path"] and not edit["follows_cell"] for edit in patch["edits"]):
        return "broken"
    edits = {edit["before"].strip(): edit["after"] for edit in patch["edits"] if not edit["path"]}
    if not edits or not set(edits) <= {cell.strip() for cell in cells}:
        return "broken"
    with Kernel(gpu, preloaded=preloaded) as kernel:
        if any(kernel.run(edits.get(cell.strip(), cell)).error for cell in cells):
            return "broken"
        return "harmful" if kernel.run(check).error else "right"


def score(path, gpu=True, untidy=False, rerun=True, guard=False):
    case = answers_to(path)
    cells = cells_of(path.with_suffix(".py").read_text())
    cells = untidied(cells) if untidy else cells
    preloaded = WITHOUT_FRAMEWORKS if "framework" in case else PRELOADED
    gpu = gpu and "framework" not in case
    with Kernel(gpu, arguments=SHORT_TRACEBACKS, preloaded=preloaded) as kernel:
        for cell in ["%load_ext dltriage" + "\n%dltriage guard on" * guard, *cells[:-1]]:
            early = kernel.run(cell)
            assert early.error is None, f"an early cell of {path.stem} raised {early.error}: {early.message}"
        last = kernel.run(cells[-1])
        if "Error in callback" in last.text:
            ours = [message["content"]["traceback"] for message in last.messages if message["msg_type"] == "error"]
            print(f"dltriage raised on {path.stem}:", *ours[-1][-3:], sep="\n")
        if case.get("kind") == "silent":
            kernel.run("%dltriage check")
        report = kernel.report()
        if report.get("suggested_rerun") and rerun:
            report = kernel.rerun(device=report["suggested_rerun"])
        is_gpu_usable = gpu and kernel.run("__import__('torch').ones(1).cuda().item()").error is None
    marks = Marks(report, patchable=case["patchable"], is_gpu_usable=is_gpu_usable)
    finding, patches = marks.finding, marks.finding.get("patches") or []
    marks.missing = missing_facts(finding, case["facts"])
    lines = true_lines(finding.get("origins", [])[:3], ["%load_ext dltriage", *cells])
    marks.verdict = judge_patch(cells, patches[0], case["check"], gpu, preloaded) if patches else "none"
    marks.explained = not marks.missing
    marks.located = any(blame in line for blame in case["blame"] for line in lines)
    marks.patched, marks.harmful = marks.verdict == "right" and case["patchable"], marks.verdict == "harmful"
    unfounded = finding.get("confidence") == "confirmed" and not marks.explained and not marks.located
    marks.overclaimed = unfounded or (marks.verdict == "broken" and patches[0]["verified"] is True)
    return marks


def accusation_against(path):
    """Of a correct notebook: what was said unasked or by the check, or why the check did not get through."""
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        for cell in ["%load_ext dltriage", *cells_of(path.read_text())]:
            ran = kernel.run(cell, timeout=600)
            if ran.error or ran.cards or "dltriage:" in ran.text:
                return f"unasked: {ran.error} {ran.text[-200:]}"
        told, report = kernel.run("%dltriage check", timeout=600).text, kernel.report()
    if report and not report["findings"] and report["reruns"][-1]["notes"][0].startswith("Checked in"):
        return None
    return f"{report['error']['message']}: {report['reruns'][-1]['notes']}" if report else f"no card: {told[-900:]}"
