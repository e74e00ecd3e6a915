"""Reports as users have them in saved notebooks. A file here is never edited: a new format adds one."""

import json
from pathlib import Path

STORED = sorted((Path(__file__).resolve().parents[1] / "stored").glob("report-v*.json"))


def stored_report():
    """A confirmed finding with a histogram, origins and a verified patch."""
    return json.loads(STORED[0].read_text())
