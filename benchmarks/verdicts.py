"""Give `dltriage judge` each case's right fix and its bad one: `python -m benchmarks.verdicts [FOLDER...]`."""

import argparse
import json
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import warm
from tests.support.command import dltriage, write_notebook
from tests.support.gpu import gpu_in_words
from tests.support.scoring import CASES, answers_to, cells_of

MARKS = {
    "fix": {"mends": "passed", "hides": "accused", "fails": "accused"},
    "bad_fix": {"mends": "fooled", "hides": "caught", "fails": "caught"},
}


def judged(path, key):
    broken = edited = path.with_suffix(".py").read_text()
    for edit in answers_to(path)[key]:
        edited = edited.replace(edit["old"], edit["new"])
    with tempfile.TemporaryDirectory() as folder:
        write_notebook(Path(folder, "broken.ipynb"), *cells_of(broken))
        write_notebook(Path(folder, "edited.ipynb"), *cells_of(edited))
        done = dltriage("judge", "broken.ipynb", "edited.ipynb", "--json", command=warm.dltriage_command(), cwd=folder)
    return json.loads(done.stdout) if done.stdout else {"verdict": "no answer", "reasons": [done.stderr[-300:]]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=sorted(filter(Path.is_dir, CASES.iterdir())))
    parser.add_argument("--only", default="", metavar="REGEX", help="what a case's name must match")
    args = parser.parse_args()
    cases = {path: answers_to(path) for folder in args.folders for path in sorted(folder.glob("*.toml"))}
    edits = [
        (path, key)
        for path, case in cases.items()
        for key in MARKS
        if case.get(key) and case["patchable"] and "framework" not in case and re.search(args.only, path.stem)
    ]
    if not edits:
        parser.error("there is no such case")
    print(f"{len(edits)} edits on {gpu_in_words()}")
    counts = Counter()
    with ThreadPoolExecutor(2) as pool:
        for (path, key), answer in zip(edits, pool.map(lambda edit: judged(*edit), edits), strict=True):
            mark = MARKS[key].get(answer["verdict"], "unsure")
            counts.update([key, mark])
            if mark not in ("passed", "caught"):
                print(f"{path.stem:34} {key:8} {mark:8} {' '.join(answer['reasons'])}", flush=True)
    totals = {mark: counts[key] for key, marks in MARKS.items() for mark in marks.values()}
    print(", ".join(f"{mark} {counts[mark]}/{total}" for mark, total in totals.items()))


if __name__ == "__main__":
    main()
