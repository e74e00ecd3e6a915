"""The cards of the examples, kept as text. `--snapshot-update` records a change that is meant."""

import re
from pathlib import Path

from syrupy.extensions.amber import AmberSnapshotExtension

from tests.support.versions import is_met

PINS = Path(__file__).parents[2] / "requirements" / "demo.txt"
# Other releases word their errors differently.
HAS_PINNED_RELEASES = all(is_met(line) for line in PINS.read_text().splitlines() if "==" in line)


def without_times(card):
    return re.sub(r"\bin [\d.]+ s\b", "in # s", card)


class FileForEachRule(AmberSnapshotExtension):
    @classmethod
    def get_file_basename(cls, *, test_location, index):
        return test_location.item.callspec.params["example"].rule

    @classmethod
    def matches_test_location(cls, *, test_location, snapshot_location):
        return test_location.basename == "test_examples"
