"""Damage logs at random and time a 50 MB one: `python -m benchmarks.fuzz_logs [SECONDS] [SEED]`."""

import random
import sys
import time

from dltriage.messages import UserError
from dltriage.render.text import render_text
from tests.logs.support import SAMPLES
from tests.logs.test_forms import damaged, explained, gist

NOISE = {
    "training output": b"epoch 3 step 1200 loss 0.2513 lr 3e-05\n",
    "warnings on every line": b"step 7 UserWarning: this is slow\n",
}


def fuzz(seconds, seed):
    draw, count, slowest, deadline = random.Random(seed), 0, 0.0, time.monotonic() + seconds
    while (start := time.monotonic()) < deadline:
        data = damaged(draw)
        try:
            render_text(explained(data))
        except UserError:
            pass
        except Exception:
            print(f"input {count} of seed {seed}: {data[-2000:]!r}")
            raise
        count, slowest = count + 1, max(slowest, time.monotonic() - start)
    print(f"{count} damaged logs, no crash; the slowest took {slowest:.2f} s")


def time_long_logs():
    log = SAMPLES[0].read_bytes()
    for name, line in NOISE.items():
        for megabytes in (5, 50):
            data = line * (megabytes * 10**6 // len(line)) + log
            start = time.monotonic()
            assert gist(explained(data)) == gist(explained(log))
            print(f"{megabytes} MB of {name}: {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    time_long_logs()
    fuzz(float(sys.argv[1]) if sys.argv[1:] else 180, int(sys.argv[2]) if sys.argv[2:] else 0)
