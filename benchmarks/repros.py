"""How many cases export a notebook that fails alike elsewhere: `python -m benchmarks.repros [FOLDER...] [--cpu]`."""

import argparse
import functools
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.gpu import gpu_in_words
from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.repro import code_of, export, gist, run_elsewhere
from tests.support.scoring import CORE, answers_to, cells_of


def lines_in(cells):
    return sum(bool(line.strip()) for cell in cells for line in cell.split("\n"))


def measure(path, gpu):
    cells = cells_of(path.with_suffix(".py").read_text())
    with Kernel(gpu, arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", *cells[:-1])
        failed = kernel.run(cells[-1])
        is_assert = kernel.report().get("restart_needed")
        try:
            told, notebook = export(kernel)
        except AssertionError as error:
            return False, False, 1, 1, str(error)
    error, is_last = run_elsewhere(notebook, gpu)
    # With blocking launches an assert is no longer masked as an error of cuBLAS.
    is_same = is_last and (error == gist(failed) or (is_assert and "device-side assert" in error[1]))
    own = code_of(notebook)[3:]
    note = "" if is_same and "Checked" in told else f"{told.strip()} {error} / {gist(failed)}"
    return (
        is_same,
        "Checked" in told,
        lines_in(own) / lines_in(cells),
        lines_in(code_of(notebook)) / lines_in(cells),
        note,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=CORE)
    parser.add_argument("--cpu", action="store_true", help="run the notebooks without a GPU")
    parser.add_argument("--only", default="", help="a regex that a case's name must match")
    args = parser.parse_args()
    paths = [
        path for folder in args.folders for path in sorted(folder.glob("*.toml")) if re.search(args.only, path.stem)
    ]
    answers = {path: answers_to(path) for path in paths}
    paths = [
        path for path, case in answers.items() if "framework" not in case and not (args.cpu and case["needs_cuda"])
    ]
    print(f"{len(paths)} cases on {'the CPU' if args.cpu else gpu_in_words()}")
    rows = []
    with ProcessPoolExecutor(2) as pool:
        for path, row in zip(paths, pool.map(functools.partial(measure, gpu=not args.cpu), paths), strict=True):
            print(f"{path.stem:34} {'same' if row[0] else '----'} {row[2]:.2f} {row[4]}", flush=True)
            rows.append(row)
    same, checked, own, whole, _ = zip(*rows, strict=True)
    print(f"reproduced {sum(same)}/{len(rows)}; wrongly said to {sum(map(bool.__gt__, checked, map(bool, same)))}")
    print(f"median lines against the original: {statistics.median(own):.2f}")
    print(f"the same with the install, switch and folder cells: {statistics.median(whole):.2f}")


if __name__ == "__main__":
    main()
