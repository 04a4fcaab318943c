"""The folder that a run writes: where it is, and what may be replaced in it."""

import hashlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

MANIFEST = ".gampkit"  # the files in a folder that the runner wrote
NAME_LENGTH, DIGEST_LENGTH = 80, 8  # characters: short enough for any file system, and still distinct


def folder_name(changed: dict[str, Any], quick: bool) -> str:
    """A name that tells settings apart: readable where it can be, with a digest where it cannot."""
    words = ["quick"] * quick + [f"{name}={value}" for name, value in sorted(changed.items())]
    exact = ",".join(words) or "default"
    plain = re.sub(r"[^a-z0-9_.,=-]+", "_", exact.lower())[:NAME_LENGTH]
    digest = hashlib.sha256(exact.encode()).hexdigest()[:DIGEST_LENGTH]
    return plain if plain == exact else f"{plain}-{digest}"


class Folder:
    """A folder in which only files that the runner wrote are ever replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, not a folder")

    @property
    def own(self) -> set[str]:
        manifest = self.path / MANIFEST
        return set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()

    def claim(self, names: Iterable[str]) -> None:
        own = self.own
        foreign = [name for name in names if (self.path / name).exists() and name not in own]
        if foreign:
            raise ValueError(
                f"{self.path} holds {', '.join(foreign)}, which gampkit did not write and will not "
                "replace: move it, or choose another --output"
            )

    def take(self, files: Iterable[Path]) -> None:
        """Move finished files in."""
        files = sorted(files)
        self.claim(file.name for file in files)
        self.path.mkdir(parents=True, exist_ok=True)
        names = sorted(self.own | {file.name for file in files})
        (self.path / MANIFEST).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
        for file in files:
            shutil.move(file, self.path / file.name, shutil.copyfile)
