"""Score dltriage on folders of cases, case by case. Run it from the project's root: `python -m benchmarks.score`."""

import argparse
import functools
import itertools
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.run import paragraph, row, table
from dltriage import Report
from dltriage.render.text import render_text
from tests.logs.support import LOGS, finding_of
from tests.support.gpu import gpu_in_words
from tests.support.scoring import CASES, CORE, MEASURES, answers_to, missing_facts, score


def scores_of(paths, **options):
    with ProcessPoolExecutor(2) as pool:
        yield from zip(paths, pool.map(functools.partial(score, **options), paths), strict=True)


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=sorted(filter(Path.is_dir, CASES.iterdir())))
    parser.add_argument("--cpu", action="store_true", help="run the notebooks without a GPU")
    parser.add_argument("--untidy", action="store_true", help="add hard-coded CUDA, magics and shell lines")
    parser.add_argument("--no-rerun", action="store_true", help="score the first card")
    parser.add_argument("--guard", action="store_true", help="run the notebooks under the guard")
    parser.add_argument("--only", default="", help="a regex that a case's name must match")
    parser.add_argument("--cards", choices=["all", "missed"], help="print the cards too")
    args = parser.parse_args()
    paths = [
        path for folder in args.folders for path in sorted(folder.glob("*.toml")) if re.search(args.only, path.stem)
    ]
    paths = [path for path in paths if not (args.cpu and answers_to(path).get("needs_cuda"))]
    print(f"{len(paths)} cases on {'the CPU' if args.cpu else gpu_in_words()}")
    scored = []
    for path, marks in scores_of(
        paths, gpu=not args.cpu, untidy=args.untidy, rerun=not args.no_rerun, guard=args.guard
    ):
        scored.append(marks)
        shown = " ".join(name if getattr(marks, name) else "-" * len(name) for name in MEASURES)
        lacks = f"; lacks {marks.missing}" if marks.missing else ""
        rule = marks.finding.get("rule", "no finding")
        print(f"{path.stem:34} {shown}  {rule}; patch {marks.verdict}{lacks}", flush=True)
        if marks.report and (args.cards == "all" or (args.cards and is_missed(marks))):
            print(render_text(Report.from_dict(marks.report | {"restart_needed": False}), 160, False), end="\n\n")
    print(", ".join(f"{name} {total}" for name, total in totals(scored).items()))
    if args.guard:
        print(f"GPU still usable {sum(marks.is_gpu_usable for marks in scored)}/{len(scored)}")


if __name__ == "__main__":
    main()
