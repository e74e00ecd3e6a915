"""Note the files behind a `datasets` table. Where its cache answers, they are never opened."""

from __future__ import annotations

import os
from typing import Any

from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import wrap_when_imported


class CachedData:
    def __init__(self) -> None:
        self.sources: set[str] = set()
        self._caches: set[str] = set()
        wrap_when_imported("datasets.builder", "DatasetBuilder.download_and_prepare", self._prepare)

    def _prepare(self, original: Any, builder: Any, *args: Any, **kwargs: Any) -> Any:
        for files in (getattr(builder.config, "data_files", None) or {}).values():
            for name in filter(None, map(overlay.name_of, files)):
                if overlay.for_reading(name) == name:  # or else the notebook has written it itself
                    self.sources.add(name)
        self._caches.add(os.path.join(os.path.realpath(builder.cache_dir), ""))
        return original(builder, *args, **kwargs)

    def holds(self, path: str) -> bool:
        return path.startswith(tuple(self._caches))
