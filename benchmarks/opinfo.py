"""Triage every call that PyTorch's own test suite lists as failing, each typed into a cell as a user would."""

import argparse
import collections
import contextlib
import faulthandler
import io
import itertools
import os
import sys
import tempfile
import traceback
import warnings
from dataclasses import dataclass

import torch
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import dltriage
from dltriage.render.text import render_text

HANG_SECONDS = 120


@dataclass
class Cell:
    """Variables that already exist, and the statements that fail with them."""

    variables: dict
    code: str


class Variables(dict):
    def written(self, value):
        """Plain values stand in the call. Anything else gets a name."""
        if type(value) in (int, bool, str, type(None), torch.dtype):
            return repr(value)
        if type(value) in (list, tuple) and len(value) < 10:
            items = ", ".join(map(self.written, value))
            return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
        name = next((name for name, held in self.items() if held is value), None)
        name = name or ("xyzuvw"[len(self)] if len(self) < 6 else f"x{len(self)}")
        self[name] = value
        return name

    def arguments(self, positional, keywords):
        named = (f"{name}={self.written(value)}" for name, value in keywords.items())
        return ", ".join(itertools.chain(map(self.written, positional), named))


def operator_cells():
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        for failing in info.error_inputs("cpu") if info.error_inputs_func else ():
            sample, variables = failing.sample_input, Variables()
            function, positional = f"torch.{info.name}", (sample.input, *sample.args)
            if _resolved(function) is None and hasattr(torch.Tensor, info.name):
                function, positional = f"{variables.written(sample.input)}.{info.name}", sample.args
            call = f"{function}({variables.arguments(positional, sample.kwargs)})"
            if function.startswith("torch.") and _resolved(function) is None:
                variables["operator"], call = info.op, call.replace(function, "operator", 1)
            yield Cell(variables, f"result = {call}")


def _resolved(dotted):
    found = torch
    for name in dotted.split(".")[1:]:
        found = getattr(found, name, None)
    return found


def layer_cells():
    from torch.testing._internal.common_modules import module_db

    for info in module_db:
        make = info.module_error_inputs_func
        for failing in (
            make(info, device="cpu", dtype=torch.float32, requires_grad=False, training=True) if make else ()
        ):
            built, called = failing.module_error_input.constructor_input, failing.module_error_input.forward_input
            variables = Variables()
            code = f"layer = torch.nn.{info.module_cls.__name__}({variables.arguments(built.args, built.kwargs)})"
            if called:
                code += f"\nresult = layer({variables.arguments(called.args, called.kwargs)})"
            yield Cell(variables, code)


def triage_all(cells):
    """For each cell: the error that it raised, an error of dltriage's own, and the card's report."""
    settings = {"HistoryManager": {"hist_file": ":memory:"}, "DLTriage": {"journal": False, "widgets": False}}
    shell = InteractiveShell.instance(config=Config(settings))
    shown = []
    shell.showtraceback = lambda *_, **__: shown.append(sys.exc_info()[1])
    shell.run_cell("import torch\n%load_ext dltriage", store_history=True)
    for cell in cells:
        shell.user_ns.update(cell.variables)
        before, shown[:] = dltriage.last(), []
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        with contextlib.redirect_stdout(io.StringIO()):
            error = shell.run_cell(cell.code, store_history=True).error_in_exec
        faulthandler.cancel_dump_traceback_later()
        for name in (*cell.variables, "layer", "result"):
            shell.user_ns.pop(name, None)
        ours = next((other for other in shown if other is not error), None)
        yield cell, error, ours, None if dltriage.last() is before else dltriage.last()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", action="store_true", help="print the cards too")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth call")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    cells = itertools.islice(itertools.chain(operator_cells(), layer_cells()), 0, None, args.every)
    counts, rules = collections.Counter(), collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DLTRIAGE_DEBUG="1", IPYTHONDIR=folder)
        for cell, error, ours, report in triage_all(cells):
            counts.update(calls=1, failed=error is not None, cards=report is not None, crashes=ours is not None)
            if ours:
                print(cell.code, "".join(traceback.format_exception(ours)), sep="\n")
            if report:
                rules[f"{report.findings[0].rule}, {report.findings[0].confidence}"] += 1
            if report and args.cards:
                print(f"{cell.code}\n{report.error.message}\n{render_text(report, 160, False)}\n")
    for rule, count in rules.most_common():
        print(f"{count:5} {rule}")
    print(f"torch {torch.__version__}:", ", ".join(f"{count} {name}" for name, count in counts.items()))
    return bool(counts["crashes"])


if __name__ == "__main__":
    sys.exit(main())
