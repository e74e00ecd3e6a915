from pathlib import Path

import dltriage

LOGS = sorted(Path(__file__).parent.glob("*/*.log"))
SAMPLES = [path for path in LOGS if path.parent.name == "samples"]


def traceback(code, error, library="torch/nn/modules/linear.py"):
    return (
        f'Traceback (most recent call last):\n  File "/my project/train.py", line 7, in forward\n    {code}\n'
        f'  File "/v/site-packages/{library}", line 9, in forward\n    return run(input)\n{error}\n'
    )


def finding_of(text):
    return next(iter(dltriage.explain(text).to_dict()["findings"]), {})
