"""What dltriage found, as plain data. `docs/report.md` describes the JSON form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, TypeVar

FORMAT_VERSION = 1
MIME_TYPE = "application/vnd.dltriage.report+json"

Confidence = Literal["confirmed", "likely", "possible"]
Outcome = Literal["reproduced", "passed", "different-error", "timeout", "cancelled", "not-possible"]
T = TypeVar("T")


@dataclass
class Error:
    type: str
    message: str


@dataclass
class Histogram:
    """How often each value occurs. A bin is `[lowest, highest, count, accepted]`."""

    bins: list[list[int]]
    limit: int


@dataclass
class Evidence:
    label: str
    value: str
    histogram: Histogram | None = None


@dataclass
class Origin:
    """A line of the user's code. Columns count characters from 0, and mark the part that matters."""

    cell: int | None
    cell_id: str | None
    path: str | None
    line: int
    source: str
    column: int | None = None
    end_column: int | None = None


@dataclass
class Edit:
    """The whole text of one cell or file, before and after."""

    cell: int | None
    cell_id: str | None
    path: str | None
    before: str
    after: str


@dataclass
class Patch:
    title: str
    edits: list[Edit]
    safety: Literal["safe", "review"] = "review"
    assumption: str | None = None
    verified: bool | None = None
    verification: str | None = None


@dataclass
class Finding:
    rule: str
    confidence: Confidence
    headline: str
    explanation: str = ""
    advice: str = ""
    evidence: list[Evidence] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)


@dataclass
class Rerun:
    device: str
    outcome: Outcome
    seconds: float
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    """One failure: its error, its findings (best first) and the reruns made of it."""

    error: Error
    restart_needed: bool = False
    suggested_rerun: str | None = None
    findings: list[Finding] = field(default_factory=list)
    reruns: list[Rerun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def _patches(self) -> list[Patch]:
        """Every patch, in the order in which the card numbers them."""
        return [patch for finding in self.findings for patch in finding.patches]

    def to_dict(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Report:
        """Read what `to_dict` wrote. Keys that this release does not know are left out."""
        version = data.get("version") if isinstance(data, Mapping) else None
        if type(version) is not int or version < 1:
            raise ValueError("This is not a dltriage report: it has no format version.")
        if version > FORMAT_VERSION:
            raise ValueError(f"This report has format version {version}. Upgrade dltriage to read it.")
        try:
            return _build(cls, data)
        except (TypeError, AttributeError) as error:
            raise ValueError(f"This dltriage report is damaged: {error}") from None

    def to_markdown(self) -> str:
        from dltriage.render.markdown import render_markdown

        return render_markdown(self)


_PARTS: dict[str, type] = {
    "error": Error,
    "findings": Finding,
    "reruns": Rerun,
    "evidence": Evidence,
    "histogram": Histogram,
    "origins": Origin,
    "patches": Patch,
    "edits": Edit,
}


def _build(kind: type[T], data: Mapping[str, Any]) -> T:
    known = {item.name for item in fields(kind)}  # type: ignore[arg-type]
    values = {key: value for key, value in data.items() if key in known}
    for key, value in values.items():
        if key in _PARTS and value is not None:
            part = _PARTS[key]
            values[key] = [_build(part, item) for item in value] if isinstance(value, list) else _build(part, value)
    return kind(**values)
