"""Every kind of card, light and dark, in both languages and in a narrow pane. Look at build/screenshots/cards-*."""

import json

import pytest

from dltriage.shell.view import View
from tests.render.support import two_causes
from tests.support.command import ROOT
from tests.support.kernel import REPORT, SHORT_TRACEBACKS, Kernel
from tests.support.notebook import DATA, FAILING, IMPORTS, MODEL

pytestmark = pytest.mark.extended
LOG = (ROOT / "tests" / "logs" / "crashes" / "segv_readonly_mmap.log").read_text()
JOURNAL = (ROOT / "tests" / "stored" / "journal-v1.json").read_text()
SHOWING = """
import json
for card in json.load(open("cards.json")):
    display(card["data"], raw=True, metadata=card["metadata"])
"""
CELLS = (
    "net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(8 * 32 * 32, 10))\nnet(torch.ones(4, 3, 32, 32))",
    "old = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.Linear(8, 3))\n"
    "new = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 3))\nnew.load_state_dict(old.state_dict())",
    f"%%dltriage explain\n{LOG}",
    f"{DATA}\n{MODEL}\n{FAILING}",
    "%dltriage rerun cpu",
    f"""
import json, dltriage.explaining.crashes as crashes, dltriage.shell.view as view
view.View(get_ipython(), crashes.explain_crash(crashes.Entry.from_dict(json.loads({JOURNAL!r})))).show()
""",
)


@pytest.mark.parametrize(("language", "word"), [("en", "confirmed"), ("zh", "已确认")])
def test_the_cards_fit(lab, language, word):
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells(f"%load_ext dltriage\n%config DLTriage.language = '{language}'", IMPORTS)
        shown = [[message["content"] for message in kernel.run(cell).messages] for cell in CELLS]
    cards = [[part for part in parts if REPORT in part.get("data", {})][-1] for parts in shown]
    bundles = [{key: card[key] for key in ("data", "metadata")} for card in cards]
    bundles.append(View(None, two_causes()).bundle())
    (lab.folder / "cards.json").write_text(json.dumps(bundles))
    lab.page.set_viewport_size({"width": 1000, "height": 2900})
    lab.run_new(SHOWING)
    lab.cards.nth(len(CELLS)).wait_for()
    assert word in lab.cards.nth(1).inner_text()
    assert lab.cards.first.locator("svg text").all_text_contents()[1:3] == ["4", "7200"]
    for looks, width in (("light", 1000), ("dark", 1000), ("narrow", 520)):
        if looks == "dark":
            lab.darken()
        lab.page.set_viewport_size({"width": width, "height": 2900})
        lab.page.wait_for_timeout(500)
        lab.page.screenshot(path=ROOT / "build" / "screenshots" / f"cards-{language}-{looks}.png")
        assert lab.cards.evaluate_all("cards => cards.every(card => card.scrollWidth <= card.clientWidth)")
