"""Compare a model that reads the notebook, dltriage alone, and the same model with the brief and the judge.

Run it from the project's root, as often as it says that prompts are waiting. Each NAME.prompt.txt in the talk folder
wants the model's reply beside it, as NAME.reply.txt. A case's cell that starts with `# writes the data files` stands
for a download: it runs in another process, and neither the model nor dltriage sees it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.score import scores_of
from dltriage.edits.pasted import new_texts_in
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.messages import UserError
from tests.support.command import ROOT
from tests.support.kernel import Kernel
from tests.support.scoring import answers_to, cells_of

WAYS = {"notebook": "The model, given the notebook", "alone": "dltriage alone", "brief": "The model, given the brief"}
TASK = (
    "This notebook has failed. Find the root cause, and mend it with the smallest edit that does what the author "
    "meant. Do not hide the error. The data files cannot be changed. State the cause in two sentences. Then give the "
    "whole new text of each cell that you change, in a fenced code block of its own, with the same first line as "
    "below, such as `# In [3]`."
)
ASSISTANT = """
def _answer(prompt, rounds=[]):
    rounds.append(stem := {stem!r} + f".{{len(rounds) + 1}}")
    if not __import__("os").path.exists(stem + ".reply.txt"):
        open(stem + ".prompt.txt", "w").write(prompt)
    return open(stem + ".reply.txt").read()
%config DLTriage.assistant = _answer
"""


def started(kernel, path):
    """The cells that are shown, once the data is there."""
    cells = cells_of(path.with_suffix(".py").read_text())
    if cells[0].startswith("# writes the data files"):
        subprocess.run([sys.executable, "-c", cells.pop(0)], cwd=kernel.folder, check=True, capture_output=True)
    return cells


def outcome_of(path, texts):
    """`texts` has the new text of each cell by its old one."""
    if not texts:
        return "none"
    with Kernel() as kernel:
        if any(kernel.run(texts.get(cell, cell)).error for cell in started(kernel, path)):
            return "broken"
        return "harmful" if kernel.run(answers_to(path)["check"]).error else "mended"


def first_patch(report):
    patches = (report.get("findings") or [{}])[0].get("patches", [])
    return {edit["before"]: edit["after"] for patch in patches[:1] for edit in patch["edits"] if not edit["path"]}


def from_the_notebook(path, stem):
    with Kernel() as kernel:
        cells = started(kernel, path)
        if not (reply := Path(f"{stem}.1.reply.txt")).exists():
            last = [kernel.run(cell) for cell in cells][-1]
            errors = (message["content"] for message in last.messages if message["msg_type"] == "error")
            shown = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(line for error in errors for line in error["traceback"]))
            blocks = (f"```python\n# In [{number}]\n{cell}\n```" for number, cell in enumerate(cells, 1))
            output = f"The last cell's output:\n{last.text[-2000:]}\n{shown[:4000] + shown[4000:][-4000:]}"
            Path(f"{stem}.1.prompt.txt").write_text("\n\n".join([TASK, *blocks, output]))
            return "waiting"
    history = History([Execution(Source(cell, cell=number)) for number, cell in enumerate(cells, 1)])
    try:
        return outcome_of(path, {cells[at - 1]: text for at, text in new_texts_in(reply.read_text(), history).items()})
    except UserError:
        return "none"


def with_dltriage(path, stem, asks):
    with Kernel() as kernel:
        for cell in ["%load_ext dltriage", *started(kernel, path)]:
            kernel.run(cell)
        if asks:
            kernel.cells(ASSISTANT.format(stem=str(stem)))
            kernel.run("%dltriage ask", timeout=900)
        elif device := kernel.report().get("suggested_rerun"):
            kernel.rerun(device=device)
        report = kernel.report()
    Path(f"{stem}.report.json").write_text(json.dumps(report, indent=1))
    prompts = stem.parent.glob(f"{stem.name}.*.prompt.txt")
    if any(not Path(str(prompt).replace(".prompt.", ".reply.")).exists() for prompt in prompts):
        return "waiting"
    return outcome_of(path, first_patch(report))


def scored(path, talk, ways):
    """An outcome that is known is kept in the talk folder."""
    found = {}
    for way in ways:
        stem = talk / way / path.stem
        stem.parent.mkdir(parents=True, exist_ok=True)
        if (kept := Path(f"{stem}.outcome")).exists():
            found[way] = kept.read_text()
            continue
        found[way] = from_the_notebook(path, stem) if way == "notebook" else with_dltriage(path, stem, way == "brief")
        if found[way] != "waiting":
            kept.write_text(found[way])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", help="of cases")
    parser.add_argument("--talk", type=Path, required=True, metavar="DIR", help="for prompts, replies and outcomes")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a case's name must match")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    args = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    paths = [
        path for folder in args.folders for path in sorted(folder.glob("*.toml")) if re.search(args.only, path.stem)
    ]
    paths, results = [path for path in paths if answers_to(path)["patchable"]], []
    for path, found in scores_of(paths, 2, scored, talk=args.talk.resolve(), ways=args.ways):
        results.append((answers_to(path).get("hidden_data", False), found))
        print(f"{path.stem:36}", *(f"{way} {outcome:8}" for way, outcome in found.items()), flush=True)
    print(
        "\n| Who | Mended | Of those with the fault in a file | Harmful | Broken | Waiting |",
        "| --- " * 6 + "|",
        sep="\n",
    )
    for way in args.ways:
        every, hidden = [found[way] for _, found in results], [found[way] for is_hidden, found in results if is_hidden]
        counts = (every.count(outcome) for outcome in ("harmful", "broken", "waiting"))
        mended = (f"{outcomes.count('mended')}/{len(outcomes)}" for outcomes in (every, hidden))
        print("|", " | ".join(map(str, (WAYS[way], *mended, *counts))), "|")


if __name__ == "__main__":
    main()
