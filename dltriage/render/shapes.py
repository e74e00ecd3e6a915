"""Operands as rows of boxes, one for each axis, with the axes that clash marked: in SVG, and in text."""

from __future__ import annotations

from html import escape

from dltriage.messages import say, shorten
from dltriage.render.card import one_line
from dltriage.render.terminal import columns, padded
from dltriage.report import Box

_CHARACTER, _ROW, _HEIGHT = 7.3, 26, 21
_FITS, _CLASHES = "128,128,128", "229,83,75"


def draw_text(boxes: list[Box]) -> list[str]:
    width, lines = max(columns(_name(box)) for box in boxes), []
    for box in boxes:
        cells = (f"[>{size}<]" if at in box.clash else f"[ {size} ]" for at, size in enumerate(box.shape))
        lines.append(f"{padded(_name(box), width)}  {''.join(cells) or say('scalar')}  {_kind(box)}")
    return lines


def draw_svg(boxes: list[Box]) -> str:
    """Axes of the same number line up. A notebook that is not trusted drops the drawing, and keeps its words."""
    left = max(columns(_name(box)) for box in boxes) * _CHARACTER + 10
    axes = range(max(len(box.shape) for box in boxes))
    widths = [max(len(str(box.shape[at])) for box in boxes if at < len(box.shape)) * _CHARACTER + 18 for at in axes]
    right, parts = left + sum(widths) + 8, []
    for row, box in enumerate(boxes):
        top = row * _ROW + 1
        parts.append(_text(0, top, _name(box)))
        for at, size in enumerate(box.shape):
            x, tint = left + sum(widths[:at]), _CLASHES if at in box.clash else _FITS
            paint = f'fill="rgba({tint},.18)" stroke="rgb({tint})" stroke-width="{1 + (at in box.clash)}"'
            parts.append(
                f'<rect x="{x:.0f}" y="{top}" width="{widths[at] - 3:.0f}" height="{_HEIGHT}" rx="3" {paint}/>'
            )
            parts.append(_text(x + widths[at] / 2 - 1.5, top, str(size), ' text-anchor="middle"'))
        parts.append(_text(right, top, _kind(box), ' opacity=".7"'))
    width = right + max(len(_kind(box)) for box in boxes) * _CHARACTER + 4
    frame = f'width="{width:.0f}" height="{len(boxes) * _ROW}" viewBox="0 0 {width:.0f} {len(boxes) * _ROW}"'
    style = "display:block;max-width:100%;margin-top:3px;font:12px ui-monospace,Menlo,Consolas,monospace"
    return f'<svg {frame} role="img" fill="currentColor" style="{style}">{" ".join(parts)}</svg>'


def _text(x: float, top: int, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{top + 15}"{more}>{escape(text)}</text>'


def _name(box: Box) -> str:
    return shorten(one_line(box.name), 32)


def _kind(box: Box) -> str:
    return shorten(one_line(f"{box.dtype}, {box.device}"))
