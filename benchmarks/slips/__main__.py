"""Make slips in a folder of healthy notebooks, or score dltriage on them: `python -m benchmarks.slips`.

located     one of the first three origins is the line of the slip
restored    with the first patch, the model gets the same inputs and the loss the same targets, for as many steps
exact       with the first patch, the code is the healthy notebook's
distorted   the patched notebook runs, and trains on something else. A changed number is never counted here.
broken      the patched notebook raises
misplaced   the finding is confirmed, and is neither located nor restored, and the slip is no changed number
"""

import argparse
import ast
import functools
import json
import os
import queue
import random
import re
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.score import save_card
from benchmarks.slips.kinds import KINDS
from tests.support.command import ROOT
from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.scoring import cells_of

HERE = Path(__file__).parent
MEASURES = ("located", "restored", "exact", "distorted", "broken", "misplaced")
TRIES = 3
LONGEST_CELL = 30
# Whether an error came from a deep-learning library, or speaks of a tensor.
IS_OURS = """(lambda error, traceback: isinstance(error, RuntimeError) or "ensor" in str(error) or any(
    f"/{name}/" in traceback.extract_tb(error.__traceback__)[-1].filename
    for name in ("torch", "transformers", "lightning", "ignite", "accelerate", "simulator")
))(__import__("sys").last_value, __import__("traceback"))"""


def slips_of(name, cells, kind):
    """None in a cell that writes files: that stands in for a download."""
    for index, cell in enumerate(cells):
        lines, tree = cell.split("\n"), ast.parse(cell)
        if re.search(r"\.to_(csv|parquet|json)\(|np\.save|\.write(_text|lines)?\(|(?<!torch)\.save\(", cell):
            if not re.search(r"backward|Trainer|Module\)", cell):
                continue
        for node, text in (found for parent in ast.walk(tree) for found in kind(parent, tree)):
            line = lines[node.lineno - 1]
            new = line[: node.col_offset] + text + line[node.end_col_offset :]
            slip = {"notebook": name, "slip": kind.__name__, "cell": index, "line": node.lineno, "text": new}
            if node.lineno == node.end_lineno and code_of(with_slip(cells, slip)[index]) not in (None, code_of(cell)):
                yield slip


def code_of(cell):
    try:
        return ast.dump(ast.parse(cell))
    except SyntaxError:
        return None


def with_slip(cells, slip):
    lines = cells[slip["cell"]].split("\n")
    lines[slip["line"] - 1] = slip["text"]
    return [*cells[: slip["cell"]], "\n".join(lines), *cells[slip["cell"] + 1 :]]


@functools.cache
def outcome_of(cells):
    """What the cells trained on, or their error."""
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        for cell in ((HERE / "witness.py").read_text(), *cells):
            try:
                result = kernel.run(cell, timeout=LONGEST_CELL)
            except queue.Empty:
                return {"error": "it does not end"}
            if result.error:
                return {"error": f"{result.error}: {result.message.strip()[:90]}", "is_ours": kernel.value(IS_OURS)}
        return {"trained_on": kernel.value("_witness.summary()")}


def first_crash(candidates, notebooks):
    for slip in candidates:
        if (outcome := outcome_of(tuple(with_slip(notebooks[slip["notebook"]], slip)))).get("is_ours"):
            return {**slip, "error": outcome["error"]}
    return None


def make(args, notebooks, pool):
    """Each notebook and kind gets one chance, so that no kind crowds out the others."""
    chance, made = random.Random(args.seed), []
    for name, outcome in zip(list(notebooks), pool.map(outcome_of, map(tuple, list(notebooks.values()))), strict=True):
        if "error" in outcome:
            print(f"{name} is left out, as it fails without a slip: {outcome['error']}")
            del notebooks[name]
    kinds = [kind for kind in KINDS if re.search(args.only, kind.__name__)]
    found = [list(slips_of(name, cells, kind)) for name, cells in notebooks.items() for kind in kinds]
    groups = [chance.sample(slips, min(TRIES, len(slips))) for slips in found if slips]
    chance.shuffle(groups)
    for slip in filter(None, pool.map(functools.partial(first_crash, notebooks=notebooks), groups)):
        made.append(slip)
        args.slips.write_text("[\n" + ",\n".join(map(json.dumps, made)) + "\n]\n")
        if len(made) == args.count:
            break
    pool.shutdown(cancel_futures=True)
    print(len(made), "slips:", dict(Counter(slip["slip"] for slip in made)))


def report_on(cells, healthy):
    """With the seconds that the suggested rerun took."""
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.run("%load_ext dltriage")
        for index, cell in (*enumerate(healthy), *enumerate(cells)):
            if (last := kernel.run(cell, cell_id=f"cell-{index}")).error:
                break
        report, start, seconds = kernel.report(), time.perf_counter(), None
        if report.get("suggested_rerun"):
            last = kernel.run(f"%dltriage rerun {report['suggested_rerun']}")
            report, seconds = kernel.report(), time.perf_counter() - start
        if "Error in callback" in last.text or (seconds and (last.error or "Traceback" in last.text)):
            print("dltriage raised:", last.error, last.message, last.text[-1500:])
        return report, seconds


def marks_of(slip, notebooks, is_edited):
    healthy = notebooks[slip["notebook"]]
    cells = with_slip(healthy, slip)
    report, seconds = report_on(cells, healthy if is_edited else [])
    finding, verdict = (report.get("findings") or [{}])[0], "none"
    places = [(origin["cell_id"], origin["line"]) for origin in finding.get("origins", [])[:3]]
    lines = range(slip["line"], slip["line"] + slip["text"].count("\n") + 1)
    located, is_exact = any((f"cell-{slip['cell']}", line) in places for line in lines), False
    for patch in finding.get("patches", [])[:1]:
        edits = {edit["before"].strip(): edit["after"] for edit in patch["edits"] if not edit["path"]}
        patched = [edits.get(cell.strip(), cell) for cell in cells]
        is_exact = [*map(code_of, patched)] == [*map(code_of, healthy)]
        outcome, wanted = ({}, {}) if is_exact else (outcome_of(tuple(patched)), outcome_of(tuple(healthy)))
        verdict = "broken" if "error" in outcome else "restored" if outcome == wanted else "distorted"
    is_number = slip["slip"] == "change_number"
    return {
        "located": located,
        "restored": verdict == "restored",
        "exact": is_exact,
        "distorted": verdict == "distorted" and not is_number,
        "broken": verdict == "broken",
        "misplaced": finding.get("confidence") == "confirmed" and not (located or verdict == "restored" or is_number),
        "note": f"{finding.get('rule', 'no finding')} ({finding.get('confidence')})",
        "seconds": seconds,
        "report": report,
    }


def score(args, notebooks, pool):
    named = {
        f"{at} {slip['notebook']} {slip['slip']}": slip for at, slip in enumerate(json.loads(args.slips.read_text()))
    }
    named = dict([pair for pair in named.items() if re.search(args.only, pair[0])][: args.count])
    scorer, scored = functools.partial(marks_of, notebooks=notebooks, is_edited=args.edited), []
    for name, marks in zip(named, pool.map(scorer, named.values()), strict=True):
        scored.append(marks)
        shown = " ".join(measure if marks[measure] else "-" * len(measure) for measure in MEASURES)
        print(f"{name:48} {shown} {marks['seconds'] or 0:5.1f} s  {marks['note']}", flush=True)
        if args.cards:
            save_card(marks["report"], args.cards / name.split()[0])
    print(", ".join(f"{name} {sum(marks[name] for marks in scored)}/{len(scored)}" for name in MEASURES))
    if len(times := [marks["seconds"] for marks in scored if marks["seconds"]]) > 1:
        slowest = statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(f"{len(times)} reruns: median {statistics.median(times):.1f} s, 95th percentile {slowest:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verb", choices=["make", "score"])
    parser.add_argument("slips", type=Path, help="the JSON file that holds them")
    parser.add_argument("--folder", type=Path, default=HERE / "notebooks", help="of notebooks in percent format")
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--edited", action="store_true", help="the healthy notebook ran first, and the slip is an edit")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="what a slip's kind, or its number or notebook, matches"
    )
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="how many slips run at once")
    parser.add_argument("--cards", type=Path, metavar="DIR", help="save each last card there, as text and as JSON")
    args = parser.parse_args()
    # The kernels work elsewhere, and must not find another checkout's dltriage.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    notebooks = {path.stem: cells_of(path.read_text()) for path in sorted(args.folder.glob("*.py"))}
    with ProcessPoolExecutor(args.workers) as pool:
        {"make": make, "score": score}[args.verb](args, notebooks, pool)


if __name__ == "__main__":
    main()
