"""Read and compare randomly damaged checkpoints: `python -m benchmarks.fuzz_checkpoints [SECONDS] [SEED]`."""

import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from dltriage.checkpoints.reading import read_checkpoint
from tests.checkpoints.samples import mutated, survives, write_samples

HANG = 5  # seconds for one small file


def hung(*_):
    raise RuntimeError("it hangs")


def main(seconds=60, seed=0):
    signal.signal(signal.SIGALRM, hung)
    counts, slowest, chance = Counter(), 0.0, random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        samples = [
            (name, file, path, file.read_bytes(), read_checkpoint(path))
            for name, (file, path) in write_samples(Path(folder)).items()
        ]
        memory, end = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.monotonic() + seconds
        while (start := time.monotonic()) < end and counts["failed"] < 10:
            name, file, path, data, original = chance.choice(samples)
            file.write_bytes(mutated(data, chance))
            signal.alarm(HANG)
            try:
                counts["read" if survives(path, original) else "refused"] += 1
            except Exception:
                print(f"Case {counts.total()} of seed {seed}, from {name}:\n{traceback.format_exc(-3)}")
                counts["failed"] += 1
            signal.alarm(0)
            slowest = max(slowest, time.monotonic() - start)
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
    print(f"{counts.total()} files: {dict(counts)}. Slowest: {slowest:.2f} s. Peak memory grew by {grown:.0f} MiB.")
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
