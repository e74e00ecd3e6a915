"""Text that some format would take for its own syntax."""

import re
from html.parser import HTMLParser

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
