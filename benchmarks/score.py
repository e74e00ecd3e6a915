"""Score dltriage on folders of cases. Run it from the project's root: `python -m benchmarks.score`."""

import argparse
import functools
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from dltriage import Report
from dltriage.render.text import render_text
from tests.support.gpu import gpu_in_words
from tests.support.scoring import CASES, MEASURES, answers_to, score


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
    with ProcessPoolExecutor(2) as pool:
        one = functools.partial(score, gpu=not args.cpu, untidy=args.untidy, rerun=not args.no_rerun, guard=args.guard)
        for path, marks in zip(paths, pool.map(one, paths), strict=True):
            scored.append(marks)
            shown = " ".join(name if getattr(marks, name) else "-" * len(name) for name in MEASURES)
            lacks = f"; lacks {marks.missing}" if marks.missing else ""
            print(
                f"{path.stem:34} {shown}  {marks.finding.get('rule', 'no finding')}; patch {marks.verdict}{lacks}",
                flush=True,
            )
            missed = not (marks.explained and marks.located) or marks.patched != marks.patchable or marks.harmful
            if marks.report and (args.cards == "all" or (args.cards and missed)):
                print(render_text(Report.from_dict(marks.report | {"restart_needed": False}), 160, False), end="\n\n")
    totals = dict.fromkeys(MEASURES, len(scored)) | {"patched": sum(marks.patchable for marks in scored)}
    print(", ".join(f"{name} {sum(getattr(marks, name) for marks in scored)}/{totals[name]}" for name in MEASURES))
    if args.guard:
        print(f"GPU still usable {sum(marks.is_gpu_usable for marks in scored)}/{len(scored)}")


if __name__ == "__main__":
    main()
