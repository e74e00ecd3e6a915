"""From a failure to a checked notebook on disk."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dltriage.export.code import Piece, pieces_of, variables_read_by, with_file_writers
from dltriage.export.commands import NOTHING, senders_in
from dltriage.export.data import MOST_ROWS, DataFile, has_few_records, read_data
from dltriage.export.documents import loaded, most_records_in
from dltriage.export.draft import Draft
from dltriage.export.literals import Literal, literals_in_file
from dltriage.export.made_up import is_a_samples
from dltriage.export.modules import is_from_an_index, own_modules, packages_for
from dltriage.export.notebook import notebook_text
from dltriage.export.open_files import safe_to_open
from dltriage.export.paths import Paths
from dltriage.export.saved_datasets import is_part_of_a_dataset, read_dataset
from dltriage.export.saved_models import is_part_of_a_model
from dltriage.export.shrinking import Shrinker
from dltriage.export.stand_ins import StandIn, is_settings_file, is_tokenizer_file, stand_in_for
from dltriage.export.strings import blanks_for, doubtful_strings
from dltriage.export.trial import Outcome, Trials
from dltriage.export.writing import refuse_the_running_notebook, write_notebook
from dltriage.libraries.pytorch import cuda_in_use
from dltriage.messages import UserError, listing, say
from dltriage.render.card import device_in_words
from dltriage.render.privacy import scrubbed, secrets_for
from dltriage.render.secret_forms import suspects_in_text
from dltriage.report import MARK, Report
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
        refuse_the_running_notebook(path)
        return path


@dataclass
class Exported:
    path: str
    told: list[str]


def export(runner: Runner, report: Report, wish: Wish, limits: Limits, progress: Progress) -> Exported:
    path, trials = wish.chosen_path(), Trials(runner, limits, progress)
    draft, outcome = _first_that_fails(runner, trials, wish)
    draft, outcome, reasons = _kept_inside(draft, outcome, trials)
    draft, outcome = _without_servers(replace(draft, may_connect="network" in limits.allowed), outcome, trials)
    if reproduces := outcome.is_same_error:
        shrinker = Shrinker(draft, outcome, trials, min(SHRINKING_SECONDS, limits.seconds))
        shrinker.shrink(wish.made_up_data)
        untried = shrinker.leave_out_strings(limits.seconds / 2)
        draft = _with_secrets_of_rows(shrinker.draft)
    else:
        untried = blanks_for(doubtful_strings(draft, "".join(finding.headline for finding in report.findings[:1])))
    draft = replace(draft, blanks=draft.blanks | untried)
    if reproduces:
        names = _too_much(draft, wish)
        draft = replace(draft.without_files(set(names)), missing=[*draft.missing, *names])
        outcome = trials.run(draft, say("Checking the notebook in an empty folder"))
        if not outcome.is_same_error:  # then nothing shows that it needs the strings that have stayed
            every = blanks_for(list(dict.fromkeys([*draft.blanks, *doubtful_strings(draft, "")])))
            untried |= {string: blank for string, blank in every.items() if string not in draft.blanks}
            draft = replace(draft, blanks=draft.blanks | untried)
    if not outcome.is_same_error:  # a model's labels may have been needed only by rows that are gone
        draft = replace(draft, stand_ins=[_without_words(found, draft) for found in draft.stand_ins])
    copied = [found for found in draft.stand_ins if found.settings is not None and not found.name.endswith(".py")]
    outcome = replace(outcome, problem=scrubbed(outcome.problem, draft.blanks))
    if wish.made_up_data and not outcome.is_same_error:
        code = draft.all_code
        samples = {name for name in draft.file_names if is_a_samples(name, code)}
        missing = (name if Path(name).name in code else f"*{Path(name).suffix}" for name in (*draft.missing, *samples))
        draft = replace(draft.without_files(samples), missing=sorted(set(missing)))
    if not outcome.is_same_error and (draft.data or copied):  # what passes for settings may be data too
        listed = listing(f"`{name}`" for name in (*(file.name for file in draft.data), *(file.name for file in copied)))
        draft = replace(draft, data=[], stand_ins=[found for found in draft.stand_ins if found not in copied])
        left = {literal.value for literal in draft.literals}
        gone = {value for value in draft.blanks if value not in left}
        blanks = {value: blank for value, blank in draft.blanks.items() if value not in gone}
        draft = replace(draft, blanks=blanks, secrets=draft.secrets | gone)  # the head may still quote them
        untried = {value: blank for value, blank in untried.items() if value not in gone}
        reasons.append(say("Left out, as the error did not come back with their rows either: {names}.", names=listed))
    told = [_verdict(outcome, runner.device), *reasons, *_contents(draft, outcome), *_removals(draft, len(untried))]
    if reproduces and untried and not outcome.is_same_error:
        told.append(say("Allow more time with `%dltriage repro --timeout SECONDS`."))
    own = outcome.report if outcome.is_same_error else None
    if wish.made_up_data and not own:  # the original's words quote real values, but for an assert's
        message = report.error.message * runner.failure.is_device_assert
        report = replace(report, error=replace(report.error, message=message), findings=[])
    write_notebook(path, notebook_text(draft, os.path.basename(path), report, own, told, cuda_in_use()), wish.overwrite)
    return Exported(path, told)


def _kept_inside(draft: Draft, outcome: Outcome, trials: Trials) -> tuple[Draft, Outcome, list[str]]:
    """Without the statements that still change a file outside its folder: its lock cannot see them all."""
    reasons, doing = [], say("Looking for the files that it changes")

    def escapes(count: int) -> bool:
        start = replace(draft, pieces=draft.pieces[: count + 1], waits_for_gpu=False)
        return bool(trials.run(start, doing).files_changed)

    while outcome.files_changed:
        name = os.path.basename(outcome.files_changed[0])
        at = bisect.bisect_left(range(len(draft.pieces) - 1), True, key=escapes)
        if at == len(draft.pieces) - 1:
            raise UserError(
                say(
                    "Nothing was written: the failing statement changes `{name}`, by a path that cannot be moved into "
                    "the notebook's own folder.",
                    name=name,
                )
            )
        draft = replace(draft, pieces=[*draft.pieces[:at], *draft.pieces[at + 1 :]])
        outcome = trials.run(draft, doing)
        reasons = [say("Statements that change files outside the notebook's own folder are left out.")]
    return draft, outcome, reasons


def _without_servers(draft: Draft, outcome: Outcome, trials: Trials) -> tuple[Draft, Outcome]:
    """The check sends nothing, but the notebook would: its few rows could replace the real ones on a server."""
    while callees := set(outcome.reaching_out) - draft.muted:
        draft = replace(draft, muted=draft.muted | callees)
        outcome = trials.run(draft, say("Running it in an empty folder"))
    return draft, outcome


def _without_words(found: StandIn, draft: Draft) -> StandIn:
    words = [word for word in dict.fromkeys(draft.models_words) if word not in draft.all_code]
    return replace(found, model=found.model and found.model.without(blanks_for(words), draft.all_code))


def _too_much(draft: Draft, wish: Wish) -> list[str]:
    """The files that still hold many rows, or real ones where the user wants none."""
    kept = set(doubtful_strings(draft, "")) - draft.blanks.keys()  # what was taken for a title may be a row
    real = [file.name for file in draft.data if not file.made_up >= set(file.columns) or kept & set(file.phrases)]
    rows = {file.name: len(file.rows) for file in draft.data}
    rows |= {file.name: most_records_in(loaded(file.name, file.settings)) for file in draft.stand_ins if file.settings}
    return [name for name, count in rows.items() if count > MOST_ROWS or (wish.made_up_data and name in real)]


def _first_that_fails(runner: Runner, trials: Trials, wish: Wish) -> tuple[Draft, Outcome]:
    """If none does, the first, with the reason."""
    first: tuple[Draft, Outcome] | None = None
    for draft in _drafts(runner):
        outcome = trials.run(draft, say("Running it in an empty folder"))
        if not outcome.is_same_error:
            here = trials.run(draft, say("Looking for the files that it reads"), in_place=True)
            if files := sorted({*here.files_read, *draft.paths.named_files}):
                draft = _with_files(draft, files, wish)
                outcome = trials.run(draft, say("Running it in an empty folder"))
            places = (draft.paths.place_of(os.path.dirname(file)) for file in here.files_changed)
            if (folders := sorted({*filter(None, places)} - {"."})) and not outcome.is_same_error:
                draft = replace(draft, folders=folders[:MOST_FILES])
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
    code += own_modules(code, runner.files).values()
    settings = [_setting(name) for name in variables_read_by(code) if name not in Paths(code).variables]
    pieces, code = [*settings, *pieces], [*(piece.text for piece in settings), *code]
    cells = [execution.source.text for execution in runner.history.executions]
    secrets = secrets_for([*cells, *code], [(runner.error or runner.failure.error).message], doubts=False)
    # A variable may hold a whole document of settings, with keys under any name.
    documents = (value for name in variables_read_by(code) if '"' in (value := os.environ[name]))
    secrets |= {secret for text in documents for secret in suspects_in_text(text)}
    framework, waits = runner.failure.framework, runner.failure.is_device_assert
    return Draft(
        pieces, Paths(code), framework, waits, files_at_failure=runner.files, secrets=secrets, muted=senders_in(code)
    )


def _setting(name: str) -> Piece:
    """It stays, or the notebook would get the real address of a server. A reader's own token for the Hub does win."""
    if name.startswith(("HF_", "HUGGING")):
        return Piece(-2, f"os.environ.setdefault({name!r}, {os.environ[name]!r})", frozenset(), False)
    return Piece(-2, f"os.environ[{name!r}] = {os.environ[name]!r}", frozenset(), True)


def _with_files(draft: Draft, files: list[str], wish: Wish) -> Draft:
    own = [file for file in files if not is_part_of_a_dataset(file)][:MOST_FILES]
    with safe_to_open([file for file in own if not is_part_of_a_model(file)]) as copies:
        return _with_contents(draft, files, {file: copies.get(file, file) for file in own}, wish)


def _with_contents(draft: Draft, files: list[str], readable: dict[str, str | None], wish: Wish) -> Draft:
    data, stand_ins, missing = [], {}, []
    settings = (stand_in_for(path, file, True) for file, path in readable.items() if path and is_settings_file(path))
    if strings := [
        literal.value for found in settings if found for literal in _settings_of(found)
    ]:  # they name paths too
        draft = replace(draft, paths=Paths([*draft.code, *draft.modules.values(), repr(strings)]))
    saved = {os.path.dirname(file): file for file in files if is_part_of_a_dataset(file)}
    for folder, file in saved.items():
        name = draft.paths.place_of(file)
        if name and (found := read_dataset(folder, os.path.dirname(name) or ".")):
            data.append(found)
        else:
            missing.append(os.path.dirname(name or "") or os.path.basename(folder))
    for file, path in readable.items():
        name = draft.paths.place_of(file)
        if name in draft.modules or (file.endswith(".py") and file not in draft.paths.named_files):
            continue
        has_rows = not is_part_of_a_model(file) and not is_tokenizer_file(file) and not file.endswith(".py")
        may_read = name and path and has_rows and (wish.made_up_data or not has_few_records(path))
        if name and path and may_read and (found := read_data(path, name)):
            data.append(found)
        elif name and path and (stand_in := stand_in_for(path, name, may_copy=not wish.made_up_data)):
            stand_ins[stand_in.name] = stand_in
        else:
            missing.append(name or os.path.basename(file))
    secrets = draft.secrets | _secrets_in(data, list(stand_ins.values()))
    return replace(draft, data=data, stand_ins=list(stand_ins.values()), missing=missing, secrets=secrets)


def _settings_of(file: StandIn) -> list[Literal]:
    return [literal for literal in literals_in_file(file.name, file.settings or "") if not literal.is_key]


def _secrets_in(data: list[DataFile], stand_ins: list[StandIn]) -> frozenset[str]:
    """Each value is read as if code gave it to the name of its setting or its column."""
    named = [(literal.name, literal.value) for file in stand_ins for literal in _settings_of(file)]
    named += [(Path(file.name).stem, row["line"]) for file in data if file.kind == "lines" for row in file.rows[:1]]
    code = [repr({name: value}) for name, value in named]
    code += [file.settings or "" for file in stand_ins if file.name.endswith(".py")]
    code += [file.cell for file in stand_ins if file.model]
    return secrets_for(code, [], doubts=False)


def _with_secrets_of_rows(draft: Draft) -> Draft:
    """Only once they are few: a corpus may well hold thousands of things that look like one."""
    rows = [repr(row) for file in draft.data if len(file.rows) <= MOST_ROWS for row in file.rows]
    return replace(draft, secrets=draft.secrets | secrets_for(rows, [], doubts=False))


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
        columns = listing((f"`{column}`" for column in file.columns if column not in file.made_up), 12)
        if file.made_up and not columns:
            yield say("`{name}` is embedded as {count} made-up rows. Small whole numbers may be your own.", **slots)
        else:
            yield say("{count} of the {total} rows of `{name}` are embedded, with {columns}.", columns=columns, **slots)
    yield from dict.fromkeys(stand_in.told for stand_in in draft.stand_ins)
    if modules := draft.modules:
        yield say("Your own modules are inlined: {names}.", names=listing(f"`{name}`" for name in modules))
    if private := [name for name in packages_for([*draft.code, *modules.values()]) if not is_from_an_index(name)]:
        yield say(
            "It needs these packages, which you installed from a folder or a URL, and does not install them: {names}.",
            names=listing(f"`{name}`" for name in private),
        )
    if not draft.data and not draft.stand_ins:
        yield say("No data file is embedded.")


def _removals(draft: Draft, untried: int) -> Iterator[str]:
    """What was done, and no more: a string that the error needs stays, unless it is recognised as a secret."""
    if any(f"{NOTHING}()" in cell for cell in draft.cells()) and draft.muted:
        yield say("Calls that reach a server are replaced by `{mock}`.", mock=f"{NOTHING}()")
    if any(MARK in cell for cell in draft.cells()):
        yield say("What was recognised as a secret is replaced by `{mark}`.", mark=MARK)
    if tried := len(draft.blanks) - untried:
        yield say(
            "Strings and long numbers that the error does not need are replaced by `removed_N` or another number, "
            "or left out: {count} of them.",
            count=tried,
        )
    if untried:
        yield say(
            "Strings and long numbers that could not be tried are replaced by `removed_N` or another number, "
            "or left out: {count} of them.",
            count=untried,
        )
