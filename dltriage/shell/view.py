"""One card on the page, with its buttons and its line of progress."""

from __future__ import annotations

import functools
import shutil
import sys
import time
from collections.abc import Callable
from html import escape
from typing import Any

from IPython.display import display

from dltriage.messages import say
from dltriage.render import html, text
from dltriage.report import MIME_TYPE, Patch, Report

Actions = dict[str, Callable[["View"], None]]


class View:
    def __init__(self, shell: Any, report: Report, actions: Actions | None) -> None:
        """Without `actions` there are no buttons."""
        self._report, self._in_kernel = report, hasattr(shell, "kernel")
        self._handle: Any = None
        self._shown: dict[str, Any] | None = None
        self._status: Any = None
        self._buttons = _Buttons(self, actions) if actions and self._in_kernel else None
        self._busy_since: float | None = None
        self._patch: Patch | None = None

    def show(self) -> None:
        """Show the card, or bring it up to date. A terminal cannot, and prints it when the work is done."""
        if not self._in_kernel and self._busy_since is not None:
            return
        width = 100 if self._in_kernel else min(120, shutil.get_terminal_size().columns)
        extra = html.render_patched_cells(self._patch) if self._patch else ""
        bundle = {
            "text/plain": text.render_text(self._report, width),
            "text/html": html.render_html(self._report) + extra,
            MIME_TYPE: self._report.to_dict(),
        }
        if self._handle is None:
            self._handle = display(bundle, raw=True, display_id=True)
        elif bundle != self._shown:
            self._handle.update(bundle, raw=True) if self._in_kernel else display(bundle, raw=True)
        self._shown = bundle
        if self._buttons and self._busy_since is None:
            self._buttons.offer(self._report)

    def refresh(self) -> None:
        if self._in_kernel and self._handle is not None:
            self.show()

    def show_patched_cells(self, patch: Patch) -> None:
        self._patch = patch
        self.show()

    def progress(self, doing: str) -> None:
        self._busy_since = self._busy_since or time.monotonic()
        line = say(
            "{doing} ({seconds} s). Interrupt to stop.", doing=doing, seconds=int(time.monotonic() - self._busy_since)
        )
        if self._buttons and self._buttons.is_shown:
            self._buttons.tell(line, busy=True)
        elif self._in_kernel:
            bundle = {"text/plain": line}
            self._status = (
                self._status.update(bundle, raw=True) or self._status
                if self._status
                else display(bundle, raw=True, display_id=True)
            )
        elif sys.stderr.isatty():
            sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
            sys.stderr.flush()

    def done(self, message: str = "") -> None:
        was_busy, self._busy_since = self._busy_since is not None, None
        if self._status:
            self._status.update({"text/plain": ""}, raw=True)
            self._status = None
        if self._buttons:
            self._buttons.tell(message, busy=False)
        if was_busy and not self._in_kernel and sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K")

    def retire(self) -> None:
        """A later failure has taken this one's place."""
        if self._buttons:
            self._buttons.retire()


def _rerun_label(report: Report) -> str:
    return say("Rerun on GPU") if report.suggested_rerun == "cuda" else say("Rerun on CPU")


class _Buttons:
    """A separate output, as a bundle with a widget in it shows nothing once the notebook is reopened."""

    def __init__(self, view: View, actions: Actions) -> None:
        self._view, self._actions = view, actions
        self._buttons: dict[str, Any] = {}
        self._line: Any = None
        self._row: Any = None

    @property
    def is_shown(self) -> bool:
        return self._line is not None

    def offer(self, report: Report) -> None:
        patches = report._patches
        wanted = {
            "rerun": bool(report.suggested_rerun),
            "apply": bool(patches),
            "verify": bool(patches) and patches[0].verified is None and not report.error.type.endswith("Warning"),
        }
        if any(wanted.values()) and not self.is_shown:
            self._build(report)
        if self.is_shown:
            self._buttons["rerun"].description = _rerun_label(report)
            self._row.children = [*(button for name, button in self._buttons.items() if wanted[name]), self._line]

    def _build(self, report: Report) -> None:
        import ipywidgets

        labels = {"rerun": _rerun_label(report), "apply": say("Apply"), "verify": say("Verify")}
        layout, style = ipywidgets.Layout(), ipywidgets.ButtonStyle()  # shared, as each is a widget to send
        for name, label in labels.items():
            kind = "" if name == "verify" else "primary"
            self._buttons[name] = ipywidgets.Button(description=label, button_style=kind, layout=layout, style=style)
            self._buttons[name].on_click(functools.partial(self._click, name))
        self._line = ipywidgets.HTML(layout=layout)
        self._row = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        widget = {"version_major": 2, "version_minor": 0, "model_id": self._row.model_id}
        display({"application/vnd.jupyter.widget-view+json": widget, "text/plain": ""}, raw=True)

    def _click(self, name: str, _: object) -> None:
        if name in self._actions:
            self._actions[name](self._view)

    def tell(self, line: str, busy: bool) -> None:
        if self.is_shown:
            self._line.value = f'<span style="margin-left:8px">{escape(line)}</span>' if line else ""
            for button in self._buttons.values():
                button.disabled = busy

    def retire(self) -> None:
        self._actions = {}
        self.tell(say("A later error has replaced this one."), busy=True)
