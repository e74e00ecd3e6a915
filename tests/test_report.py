import json

import pytest

from dltriage import Report
from dltriage.report import FORMAT_VERSION
from tests.support.stored import STORED, stored_report


def is_part_of(stored, loaded):
    if isinstance(stored, dict):
        return all(key == "version" or is_part_of(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(is_part_of, stored, loaded))
    return stored == loaded


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_report_opens_whole(path):
    stored = json.loads(path.read_text())
    report = Report.from_dict(stored)
    assert is_part_of(stored, json.loads(json.dumps(report.to_dict())))
    assert stored["findings"][0]["patches"][0]["title"] in report.to_markdown()


def test_every_format_version_has_a_stored_report():
    assert [json.loads(path.read_text())["version"] for path in STORED] == list(range(1, FORMAT_VERSION + 1))


def test_keys_of_a_later_release_are_left_out():
    data = stored_report()
    data["later"] = data["findings"][0]["later"] = 1
    assert Report.from_dict(data) == Report.from_dict(stored_report())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": None}, "no format version"),
        ({"version": "1"}, "no format version"),
        ({"version": 99}, "Upgrade dltriage"),
        ({"error": None}, "damaged: `error`"),
        ({"findings": None}, "damaged: `findings`"),
        ({"findings": [3]}, r"damaged: `findings\[0\]`"),
        ({"findings": [{"rule": "x"}]}, r"damaged: `findings\[0\].confidence`"),
        ({"error": {"type": "E", "message": 5}}, "damaged: `error.message`"),
    ],
)
def test_a_damaged_report_names_what_is_wrong(change, message):
    with pytest.raises(ValueError, match=message):
        Report.from_dict(stored_report() | change)


def test_something_else_is_not_a_report():
    with pytest.raises(ValueError, match="not a dltriage report"):
        Report.from_dict([])
