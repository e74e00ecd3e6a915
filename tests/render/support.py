"""Text that some format would take for its own syntax, and a report with two causes."""

import re
from html.parser import HTMLParser

from dltriage.report import Edit, Error, Evidence, Finding, Origin, Patch, Report

AWKWARD = {
    "tags": '<script>go()</script></style></pre></text></svg><img src=x onerror="go()"> &amp; <!--',
    "quotes": "'''a\"\"\" \" onclick='go()",
    "fences": "```\n<b>x</b> ``a`` `b``<i>` ~~~ `",
    "emphasis": "**a** _b_ ~~c~~ [d](e) ![f](g) | h |",
    "mathematics": r"$x$ costs $$5 \(y\) \begin{matrix} C:\new\table \ ",
    "links": "@someone #12 https://example.com/a_b www.example.com",
    "braces": "{0} {name} {{ %s",
    "a list": "- item",
    "a numbered list": "1. item",
    "a rule": "---",
    "a heading": "# a\n===",
    "lines": "a\nforged\n\n\tforged\u2028forged",
    "escapes": "\x1b[2J \x1b]0;title\x07 \x1b]8;;x\x1b\\ \x9b31m a\rforged\x08",
    "directions": "\u202eabc\u2066 \u200f\u061c",
    "NUL": "a\0b",
    "surrogates": "a\ud800b\udcff",
    "long": "x" * 20_000,
    "Chinese": "标签 类别。" * 40,
}
UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def two_causes():
    def finding(headline, explanation, cell, before, after, patch):
        patch.edits = [Edit(cell, None, None, before, after)]
        found = Evidence("Found", "`labels` holds 5 in 3 of 32 positions, and the loss accepts 0 to 4.")
        origins = [Origin(cell, None, None, 1, before)]
        return Finding("r", "likely", headline, explanation, "", [found], origins, [patch])

    labels, head = "labels = torch.tensor(stars)", "head = nn.Linear(64, 5)"
    shift = Patch("Shift the labels", [], "review", "1 to 5 are the classes", True, "It trains on all rows.", "mends")
    grow = Patch("Give the head 6 outputs", [], "review", None, None, "No row has the label 0.", "unsure")
    findings = [
        finding("The labels start at 1", "Classes are numbered from 0.", 2, labels, f"{labels} - 1", shift),
        finding("The head is too small", "It has no output for 5.", 3, head, head.replace("5", "6"), grow),
    ]
    findings[0].question = findings[1].question = "Can a review have 0 stars?"
    findings[0].ruled_out = ["Clamping the labels would merge 4 and 5."]
    return Report(Error("IndexError", "Target 5 is out of bounds."), findings=findings)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.order, self.attributes, self.text, self.outside_code, self._in_code = [], set(), "", "", False
        self.feed(source)
        self.tags = set(self.order)

    def handle_starttag(self, tag, attributes):
        self.order.append(tag)
        self.attributes.update(name for name, _ in attributes)
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.outside_code += "" if self._in_code else data
