"""The crash journal: what a process was doing when it died. `docs/crashes.md` describes it."""
