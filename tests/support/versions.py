"""Which releases the tests are running on."""

from importlib.metadata import version

from packaging.requirements import Requirement


def is_met(requirement):
    wanted = Requirement(requirement)
    return wanted.specifier.contains(version(wanted.name), prereleases=True)
