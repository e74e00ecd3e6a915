"""From a failure to a checked notebook on disk."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dltriage.messages import UserError, listing, say
from dltriage.probes.pytorch import cuda_in_use
from dltriage.render.card import device_in_words
from dltriage.render.privacy import MARK
from dltriage.report import Report
from dltriage.repro.code import Piece, pieces_of, with_file_writers
from dltriage.repro.data import DataFile, read_data
from dltriage.repro.draft import Draft
from dltriage.repro.modules import own_modules
from dltriage.repro.notebook import notebook_text
from dltriage.repro.paths import Paths
from dltriage.repro.saved_datasets import is_part_of_a_dataset, read_dataset
from dltriage.repro.shrinking import MOST_ROWS, Shrinker
from dltriage.repro.stand_ins import is_part_of_a_model, is_tokenizer_file, stand_in_for
from dltriage.repro.trial import Outcome, Trials
from dltriage.rerun.process import Progress
from dltriage.rerun.runner import Limits, Runner

SHRINKING_SECONDS = 30.0
MOST_FILES = 200
SEEDS = 4


@dataclass(frozen=True)
class Wish:
    path: str | None = None
    made_up_data: bool = False
    overwrite: bool = False

    def chosen_path(self) -> str:
        """Raises UserError before any work is done."""
        if self.path is None:
            names = (f"repro{f'-{number}' * (number > 1)}.ipynb" for number in itertools.count(1))
            return next(name for name in names if not os.path.lexists(name))
        path = os.path.expanduser(self.path)
        if not path.lower().endswith(".ipynb"):
            raise UserError(say("{path} has to end in .ipynb.", path=path))
        if not os.path.isdir(os.path.dirname(path) or "."):
            raise UserError(say("{path} cannot be written: its folder does not exist.", path=path))
        if os.path.lexists(path) and not self.overwrite:
            raise UserError(say("{path} exists. Choose another name, or add `--overwrite`.", path=path))
        return path


@dataclass
class Exported:
    path: str
    told: list[str]


def export(runner: Runner, report: Report, wish: Wish, limits: Limits, progress: Progress) -> Exported:
    path, trials = wish.chosen_path(), Trials(runner, limits, progress)
    draft, outcome = _first_that_fails(runner, trials, wish)
    if outcome.is_same_error:
        shrinker = Shrinker(draft, outcome, trials, min(SHRINKING_SECONDS, limits.seconds))
        shrinker.shrink(wish.made_up_data)
        draft, outcome = shrinker.draft, shrinker.outcome
    withheld = [file for file in draft.data if not outcome.is_same_error or _is_too_much(file, wish)]
    names, reasons = [file.name for file in withheld], []
    draft = replace(draft, data=[file for file in draft.data if file.name not in names])
    if outcome.is_same_error:
        draft = replace(draft, missing=[*draft.missing, *names])
        outcome = trials.run(draft, say("Checking the notebook in an empty folder"))
    elif names:
        listed = listing(f"`{name}`" for name in names)
        reasons.append(say("Left out, as the error did not come back with their rows either: {names}.", names=listed))
    told = [_verdict(outcome, runner.device), *reasons, *_contents(draft, outcome)]
    own = outcome.report if outcome.is_same_error else None
    text = notebook_text(draft, os.path.basename(path), report, own, told, cuda_in_use())
    try:
        with open(path, "w" if wish.overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(say("{path} cannot be written: {reason}.", path=path, reason=error.strerror)) from None
    return Exported(path, told)


def _is_too_much(file: DataFile, wish: Wish) -> bool:
    return len(file.rows) > MOST_ROWS or (wish.made_up_data and not file.made_up >= set(file.columns))


def _first_that_fails(runner: Runner, trials: Trials, wish: Wish) -> tuple[Draft, Outcome]:
    """If none does, the first, with the reason."""
    first: tuple[Draft, Outcome] | None = None
    for draft in _drafts(runner):
        outcome = trials.run(draft, say("Running it in an empty folder"))
        if not outcome.is_same_error:
            read = trials.run(draft, say("Looking for the files that it reads"), in_place=True).files_read
            if files := sorted({*read, *draft.paths.named_files}):
                draft = _with_files(draft, files, wish)
                outcome = trials.run(draft, say("Running it in an empty folder"))
        first = first or (draft, outcome)
        for seed in range(1, SEEDS):
            if outcome.is_same_error or not outcome.ran_clean:
                break
            outcome = trials.run(draft := replace(draft, seed=seed), say("Trying other random numbers"))
        if outcome.is_same_error:
            return draft, outcome
        if outcome.timed_out:
            break
    assert first is not None
    return first


def _drafts(runner: Runner) -> Iterator[Draft]:
    """What the failure is seen to need; then everything that ran, for what only the random numbers or files show."""
    planner = runner.planner()
    root = runner.failing_statement(planner)
    needed = planner.from_source_alone([root])
    needed = planner.from_source_alone(list(with_file_writers(planner.flow, needed, root)))
    everything = {root, *needed, *(found for found in planner.flow.statements[: root.order] if found.finished)}
    for statements in (needed, *[everything] * (everything != needed)):
        yield _draft(runner, pieces_of(sorted(statements, key=lambda found: found.order), root))


def _draft(runner: Runner, pieces: list[Piece]) -> Draft:
    arguments, code = runner.history.arguments, [piece.text for piece in pieces]
    if arguments:
        name = os.path.basename(arguments[0])
        text = f"import sys\nsys.argv, __file__ = {[name, *arguments[1:]]!r}, {name!r}"
        pieces, code = [Piece(-1, text, frozenset(), True), *pieces], [f"{arguments[1:]!r}", *code]
    paths = Paths([*code, *own_modules(code).values()])
    return Draft(pieces, paths, runner.incident.framework, runner.incident.is_device_assert)


def _with_files(draft: Draft, files: list[str], wish: Wish) -> Draft:
    data, stand_ins, missing = [], {}, []
    saved = {os.path.dirname(file): file for file in files if is_part_of_a_dataset(file)}
    for folder, file in saved.items():
        name = draft.paths.place_of(file)
        if name and (found := read_dataset(folder, os.path.dirname(name) or ".")):
            data.append(found)
        else:
            missing.append(os.path.dirname(name or "") or os.path.basename(folder))
    for file in [file for file in files if not is_part_of_a_dataset(file)][:MOST_FILES]:
        name = draft.paths.place_of(file)
        if name in draft.modules or (file.endswith(".py") and file not in draft.paths.named_files):
            continue
        has_rows = name and not is_part_of_a_model(file) and not is_tokenizer_file(file) and not file.endswith(".py")
        if name and has_rows and (found := read_data(file, name)):
            data.append(found)
        elif name and (stand_in := stand_in_for(file, name, may_copy=not wish.made_up_data)):
            stand_ins[stand_in.name] = stand_in
        else:
            missing.append(name or os.path.basename(file))
    return replace(draft, data=data, stand_ins=list(stand_ins.values()), missing=missing)


def _verdict(outcome: Outcome, device: str) -> str:
    if not outcome.is_same_error:
        return say("It did not reproduce the error when it was checked. {problem}", problem=outcome.problem)
    if outcome.is_scanned:
        return say(
            "Checked: it reproduces the error in an empty folder, in a scan on the CPU without float arithmetic."
        )
    return say("Checked: it reproduces the error in an empty folder, on the {device}.", device=device_in_words(device))


def _contents(draft: Draft, outcome: Outcome) -> Iterator[str]:
    if draft.missing and not outcome.is_same_error:
        yield say(
            "Missing, as it could not be embedded: {names}.", names=listing(f"`{name}`" for name in draft.missing)
        )
    for file in draft.data:
        slots = {"count": len(file.rows), "total": file.total, "name": file.name}
        columns = listing((f"`{column}`" for column in file.columns), 12)
        if file.made_up:
            yield say("`{name}` is embedded as {count} made-up rows. Small whole numbers may be your own.", **slots)
        else:
            yield say("{count} of the {total} rows of `{name}` are embedded, with {columns}.", columns=columns, **slots)
    yield from dict.fromkeys(stand_in.told for stand_in in draft.stand_ins)
    if modules := draft.modules:
        yield say("Your own modules are inlined: {names}.", names=listing(f"`{name}`" for name in modules))
    if not draft.data and not draft.stand_ins:
        yield say("No data file is embedded.")
    if any(MARK in cell for cell in draft.cells()):
        yield say("Secrets were replaced by `{mark}`.", mark=MARK)
