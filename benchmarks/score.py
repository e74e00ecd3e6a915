"""Score dltriage on folders of cases, case by case. Run it from the project's root: `python -m benchmarks.score`."""

import argparse
import functools
import importlib.util
import itertools
import json
import os
import queue
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.run import paragraph, row, table
from dltriage import Report
from dltriage.render.text import render_text
from tests.logs.support import LOGS, finding_of
from tests.support.command import ROOT
from tests.support.gpu import gpu_in_words
from tests.support.scoring import CASES, CORE, MEASURES, Marks, answers_to, missing_facts, score


def scores_of(paths, workers=2, scorer=score, **options):
    with ProcessPoolExecutor(workers) as pool:
        yield from zip(paths, pool.map(functools.partial(scorer, **options), paths), strict=True)


def score_or_tell(path, **options):
    """A case that cannot be run is a miss, and does not stop the others."""
    try:
        return score(path, **options)
    except (AssertionError, queue.Empty) as error:
        print(f"{path.stem} could not be scored: {error!r}", flush=True)
        return Marks(patchable=answers_to(path)["patchable"])


def totals(scored):
    out_of = dict.fromkeys(MEASURES, len(scored)) | {"patched": sum(marks.patchable for marks in scored)}
    return {name: f"{sum(getattr(marks, name) for marks in scored)}/{out_of[name]}" for name in MEASURES}


def is_missed(marks):
    is_right = marks.explained and marks.located and marks.patched == marks.patchable
    return not is_right or marks.harmful or marks.overclaimed


def is_log_explained(path):
    return not missing_facts(finding_of(path.read_bytes().decode()), answers_to(path.with_suffix(".toml"))["facts"])


def section(run):
    paragraph(f"""
        Each case runs in a real kernel on **{gpu_in_words()}**. The suggested rerun is done, the first patch is applied
        in a new kernel, and the case's check is run. The logs need no GPU. **The cases and logs are the project's own,
        model-written and model-labelled, and the rules have been adjusted to all of them,** so these scores are no
        estimate for code that dltriage has not seen.
    """)
    folders = [path for path in sorted(CASES.iterdir()) if path.is_dir() and (run.all_cases or path in CORE)]
    paths = [path for folder in folders for path in sorted(folder.glob("*.toml"))[: run.size(None, quick=1)]]
    table("Cases", *map(str.capitalize, MEASURES))
    missed = []
    with run.attempt("cases"):
        for folder, group in itertools.groupby(scores_of(paths), lambda pair: pair[0].parent.name):
            scored = dict(group)
            row(f"`{folder}`", *totals(scored.values()).values())
            missed += [f"`{folder}/{path.stem}`" for path, marks in scored.items() if is_missed(marks)]
    for folder, logs in itertools.groupby(LOGS, lambda path: path.parent.name):
        explained = [is_log_explained(path) for path in logs]
        row(f"Logs, `{folder}`", f"{sum(explained)}/{len(explained)}", *[""] * (len(MEASURES) - 1))
    if missed:
        paragraph(f"Cases with a miss: {', '.join(missed)}.")


def can_run(case, gpu):
    return (gpu or not case.get("needs_cuda")) and importlib.util.find_spec(case.get("framework", "torch"))


def save_card(report, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    card = render_text(Report.from_dict(report | {"restart_needed": False}), 160, False) if report else "No card."
    Path(f"{path}.txt").write_text(card + "\n")
    Path(f"{path}.json").write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=sorted(filter(Path.is_dir, CASES.iterdir())))
    parser.add_argument("--cpu", action="store_true", help="run the notebooks without a GPU")
    parser.add_argument("--untidy", action="store_true", help="add hard-coded CUDA, magics and shell lines")
    parser.add_argument("--no-rerun", action="store_true", help="score the first card")
    parser.add_argument("--guard", action="store_true", help="run the notebooks under the guard")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a case's name must match")
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="how many cases run at once")
    parser.add_argument("--cards", type=Path, metavar="DIR", help="save each last card there, as text and as JSON")
    args = parser.parse_args()
    # The kernels work elsewhere, and must not find another checkout's dltriage.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    paths = [
        path
        for folder in args.folders
        for path in sorted(folder.glob("*.toml"))
        if re.search(args.only, path.stem) and can_run(answers_to(path), not args.cpu)
    ]
    if not paths:
        parser.error("there is no such case")
    print(f"{len(paths)} cases on {'the CPU' if args.cpu else gpu_in_words()}")
    scored, is_named_twice = [], len({path.stem for path in paths}) < len(paths)
    options = {"gpu": not args.cpu, "untidy": args.untidy, "rerun": not args.no_rerun, "guard": args.guard}
    for path, marks in scores_of(paths, args.workers, score_or_tell, **options):
        scored.append(marks)
        shown = " ".join(name if getattr(marks, name) else "-" * len(name) for name in MEASURES)
        lacks = f"; lacks {marks.missing}" if marks.missing else ""
        rule = marks.finding.get("rule", "no finding")
        print(f"{path.stem:34} {shown}  {rule}; patch {marks.verdict}{lacks}", flush=True)
        if args.cards:
            save_card(marks.report, args.cards / (path.parent.name * is_named_twice) / path.stem)
    print(", ".join(f"{name} {total}" for name, total in totals(scored).items()))
    if args.guard:
        print(f"GPU still usable {sum(marks.is_gpu_usable for marks in scored)}/{len(scored)}")


if __name__ == "__main__":
    main()
