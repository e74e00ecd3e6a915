"""What the kernel asks of a rerun's process, and what it gets back."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from dltriage.causes.repairs.leads import Leads, Sightings
from dltriage.history.log import History
from dltriage.history.modules import homes_of_user_modules
from dltriage.history.source import Source
from dltriage.judge.comparison import Blame, Objection
from dltriage.judge.recording import Place, Unit
from dltriage.messages import language
from dltriage.probes.operators import Family
from dltriage.report import Error

BOOT = (
    "import json, sys; start = json.load(open(sys.argv[1])); sys.path[:] = start['path']; "
    "import dltriage.rerun.child.server as server; server.main(start)"
)
SWITCH = "__dltriage_switch__"  # given the numbers of the edits of a statement, it returns the one to run, or -1
EVERY_STATEMENT = (-1, -1)  # as the place of a milestone
KEPT_BATCH = "the kept batch"  # its name among the variables that are handed over
KEPT_WEIGHTS = "the kept weights"  # the kernel's, by the name of their model
# The limit of any other index may be the size of something that the steps build up, which a skim makes smaller.
SET_BY_THE_MODEL = frozenset({"embedding", "label"})
# Where the worker tells how far it has got, and what it found.
Ending = Literal["reproduced", "passed", "different-error", "not-possible"]
# "kept" scans only the batch that the kernel still holds, and "skim" only those of a long pass that hold new values.
# "scan-only" goes on where a scan would ask for real values.
Method = Literal["kept", "skim", "scan", "scan-only", "full"]


@dataclass(frozen=True)
class Check:
    """Of training that has raised nothing. Its failure is the first invariant that breaks."""

    index: int  # of the first statement that trains, in its cell
    follows_training: bool  # other statements have trained before it
    has_met_nan: bool  # in the real run


@dataclass(frozen=True)
class FailureSummary:
    """A failure, without its frames."""

    error: Error
    position: int  # of its execution in the history
    is_device_assert: bool
    families: tuple[Family, ...]  # the operators that the assertion text allows; empty allows all
    place: tuple[str, int] | None
    came_from_worker: bool
    in_loader: bool = False
    framework: str = "torch"
    check: Check | None = None

    @property
    def can_be_scanned(self) -> bool:
        """Whether the fault may lie in integers or in the loading of data."""
        if self.framework != "torch":
            return False
        if self.families:
            return bool({"embedding", "label", "index"} & set(self.families))
        return self.is_device_assert or self.in_loader

    @property
    def can_be_skimmed(self) -> bool:
        return self.in_loader or bool(SET_BY_THE_MODEL & set(self.families or SET_BY_THE_MODEL))

    @property
    def may_be_nan(self) -> bool:
        if not self.is_device_assert:
            return (
                self.check is not None
                or re.search("between 0 and 1|p_in >=|probability|multinomial", self.error.message) is not None
            )
        return not self.families or bool({"probability", "sampling"} & set(self.families))


@dataclass(frozen=True)
class KeptBatch:
    loop_lines: list[str]  # the text of the loop that it came from
    is_intact: bool  # nothing can have changed it since its loader made it


@dataclass
class Action:
    """One top-level statement to run again."""

    position: int
    index: int
    reads: list[str]
    changes: list[str]
    hand_over: list[str] = field(default_factory=list)  # variables to take from the kernel first
    after_gap: bool = False  # code before it is skipped that may have drawn random numbers
    brief: bool = False  # its loops are cut short
    is_suspect: bool = False  # the fault may be in it
    finished: bool = True  # in the real run
    uses_entropy: bool = False


@dataclass
class Milestone:
    """How far the failing statement got. A patch is proved by getting past it."""

    action: tuple[int, int] = (0, 0)  # position and index
    steps: int = 0
    batches: int = 0
    operation: str = ""
    calls: int = 0
    rows: list[Any] = field(default_factory=list)


@dataclass
class Trial:
    """What a recorded run is compared with. The run without the edit, the baseline, has nothing."""

    before: dict[Unit, Source] = field(default_factory=dict)
    baseline: bytes | None = None
    error: Error | None = None  # None where the failure is one that only a GPU raises
    has_trained: bool = False
    blame: Blame = field(default_factory=Blame)


@dataclass
class Sieve:
    """The candidates that are behind the switches in a job's code."""

    numbers: set[int]
    seconds: float
    at_once: int
    tried_before: int
    count: int  # in the whole search


@dataclass
class Job:
    failure: FailureSummary
    history: History
    actions: list[Action]
    definitions: list[tuple[int, int, list[str]]]  # imports and definitions that only the diagnosis needs
    folder: str
    path: list[str]
    environment: dict[str, str]
    gpus: int  # how many the user's code is told that there are
    keeps_autocast: bool
    allowed: frozenset[str]
    device: str = "cpu"
    method: Method = "full"
    kept: KeptBatch | None = None
    files: dict[str, str] = field(default_factory=dict)  # patched files of the user's
    homes: dict[str, str] = field(default_factory=homes_of_user_modules)
    models: dict[str, dict[str, tuple[int, ...]]] = field(default_factory=dict)  # the shapes of the kernel's weights
    contents: dict[str, dict[str, tuple[int, int]]] = field(default_factory=dict)  # of its other rebuilt objects
    must_pass: Milestone | None = None
    trial: Trial | None = None
    is_first_run: bool = False  # no real run came before it, so whatever it raises is the failure
    starts_empty: bool = False  # in a new folder, from which none of the user's modules can be imported
    notes_files: bool = False
    wants_leads: bool = False
    sights: Leads | None = None  # it notes what each expression gives
    sieve: Sieve | None = None
    unset: list[str] = field(default_factory=list)  # variables of the environment
    language: str = field(default_factory=language)

    @property
    def is_diagnosed(self) -> bool:
        """The others run code that has been rewritten."""
        return not (self.trial or self.sights or self.sieve)


@dataclass
class Result:
    verdict: Ending
    report: dict[str, Any] | None = None
    error: Error | None = None
    where: str = ""
    notes: list[str] = field(default_factory=list)
    milestone: Milestone | None = None
    leads: Leads | None = None
    sightings: Sightings | None = None
    answers: dict[int, str | None] = field(default_factory=dict)  # of a sieve: the first losses of each that got past
    got_past: bool = False
    checked: list[str] = field(default_factory=list)  # what a check that found nothing has to say
    is_about_range: bool = False
    recording: bytes | None = None  # of a baseline
    objections: list[Objection] = field(default_factory=list)
    crossings: dict[Place, str] = field(default_factory=dict)  # errors that a GPU would have raised
    left_out: int = 0  # the elements that a scan did not compute with
    skipped: int = 0  # the batches that a skim gave no step
    needs_values: bool = False  # a scan could not tell
    stumbled: list[tuple[int, int]] = field(default_factory=list)  # earlier statements that raised
    first_error: Error | None = None  # of those
    hidden_by: Error | None = None  # what a traceback would end with, in place of `error`
    files_read: list[str] = field(default_factory=list)  # of the user's
    files_changed: list[str] = field(default_factory=list)  # that it would have, outside its scratch folder
    reaching_out: list[str] = field(default_factory=list)  # what it called to reach a server, such as "requests.post"
