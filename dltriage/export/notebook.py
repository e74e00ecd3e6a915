"""The notebook around a draft's cells: what it shows, what it installs, and its patch."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from dltriage.export.data import encodable_json
from dltriage.export.draft import Draft
from dltriage.export.modules import KEPT_AS_FOUND, is_from_an_index, packages_for
from dltriage.messages import listing, say
from dltriage.probes.imports import uninterrupted
from dltriage.render.markdown import patch_blocks, prose, render_markdown, without_secrets
from dltriage.render.privacy import scrubbed, secrets_for
from dltriage.report import Error, Finding, Report

_INSTALL = """\
import importlib.metadata, json, subprocess, sys, tempfile

PINNED = {pinned}
ANY_VERSION = {loose}  # never replaced

def installed(name):
    try:
        return importlib.metadata.version(name).partition("+")[0]
    except importlib.metadata.PackageNotFoundError:
        return None

needed = [f"{{name}}=={{version}}" for name, version in PINNED.items() if installed(name) != version]
needed += [name for name in ANY_VERSION if not installed(name)]
if needed:  # into a temporary folder, for this kernel alone: the environment stays as it is
    kept = [f"{{name}}=={{installed(name)}}" for name in ANY_VERSION if installed(name)]
    pip, target = [sys.executable, "-m", "pip", "install", "-q"], tempfile.mkdtemp(prefix="repro-packages-")
    plan = json.loads(subprocess.check_output([*pip, "--dry-run", "--report", "-", *needed, *kept]))
    needed = ["{{name}}=={{version}}".format(**item["metadata"]) for item in plan["install"]]
    subprocess.run([*pip, "--no-deps", "--target", target, *needed], check=True)
    sys.path.insert(0, target)"""


def notebook_text(
    draft: Draft, name: str, original: Report, own: Report | None, told: list[str], uses_gpu: bool
) -> str:
    """`own` is the report on this notebook's own run, which holds no values but those that are embedded."""
    with uninterrupted():
        import nbformat
        from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    known = draft.secrets | secrets_for([], told, doubts=False)
    # The original still quotes the strings that were left out.
    original = without_secrets(original, known | {value for value in draft.blanks if not value.isalpha() or not own})
    own, told = own and without_secrets(own, known), [scrubbed(line, known) for line in told]
    code = draft.cells()
    packages = packages_for([*code, *draft.modules.values()])
    pinned = {key: version for key, version in packages.items() if key not in KEPT_AS_FOUND and is_from_an_index(key)}
    install = _INSTALL.format(pinned=json.dumps(pinned), loose=json.dumps(sorted(packages.keys() & KEPT_AS_FOUND)))
    cells = [new_markdown_cell(_head(original, own, told, draft.waits_for_gpu)), *map(new_code_cell, [install, *code])]
    if patches := own._patches[:1] if own else []:
        text = "\n\n".join([say("## The patch"), *patch_blocks(patches[0])])
        cells.append(new_markdown_cell(text))
    for number, cell in enumerate(cells):
        cell["id"] = f"cell-{number}"
    metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
        "colab": {"name": scrubbed(name), "provenance": [], **({"gpuType": "T4"} if uses_gpu else {})},
        **({"accelerator": "GPU"} if uses_gpu else {}),
    }
    return encodable_json(nbformat.writes(new_notebook(cells=cells, metadata=metadata))) + "\n"


def _head(original: Report, own: Report | None, told: list[str], is_assert: bool) -> str:
    """All of it is about one run, as fewer rows or made-up ones change the numbers. An assert's message has none."""
    findings = [_as_shown(found) for found in own.findings[:1]] if own else []
    findings = findings or [replace(found, evidence=[], origins=[], patches=[]) for found in original.findings[:1]]
    error = _error_of(own.error, original.error) if own and not is_assert else original.error
    blocks = [say("# A reproduction"), render_markdown(Report(error, findings=findings))]
    if own and own.error != error and not _is_our_wording(own.error):
        blocks.append(
            prose(say("On the CPU it reads: {type}: {message}", type=own.error.type, message=own.error.message))
        )
    if own and any(ours.headline != first.headline for ours in findings for first in original.findings[:1]):
        told = [
            *told,
            say("The diagnosis is of this notebook's own run, so its numbers may differ from the original's."),
        ]
    blocks.append("\n".join(f"- {prose(line)}" for line in told))
    blocks.append(prose(say("Versions: {versions}.", versions=listing(original.versions, 20))))
    return "\n\n".join(block.strip() for block in blocks)


def _is_our_wording(error: Error) -> bool:
    """A scan stops the call as the guard does, in words that the notebook will never print."""
    return "dltriage" in error.message


def _error_of(own: Error, original: Error) -> Error:
    """After a scan, the library's own words, with only those numbers that still hold."""
    if not _is_our_wording(own) or _is_our_wording(original):
        return own
    numbers = re.findall(r"\d+", own.message)
    return replace(original, message=re.sub(r"\d+", lambda at: at[0] if at[0] in numbers else "…", original.message))


def _as_shown(finding: Finding) -> Finding:
    """A few rows of one split are not all the data."""
    return replace(finding, evidence=[row for row in finding.evidence if row.label != say("All data")], patches=[])
