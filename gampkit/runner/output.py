"""The folder that a run writes: where it is, and how files enter it with none being lost."""

import hashlib
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import SoftFileLock

from .gallery import FAILED, write_pages
from .manifest import MANIFEST, Manifest, read_manifest

KEPT = "kept"  # the subfolder for files that a user has changed
NAME_LENGTH, DIGEST_LENGTH = 80, 8  # characters: short enough for any file system, and still distinct
LOCK_SECONDS = 60  # another run holds the folder only while it moves its files in


def folder_name(changed: dict[str, Any], quick: bool) -> str:
    """A name that tells settings apart: readable where it can be, with a digest where it cannot."""
    words = ["quick"] * quick + [f"{name}={value}" for name, value in sorted(changed.items())]
    exact = ",".join(words) or "default"
    plain = re.sub(r"[^a-z0-9_.,=-]+", "_", exact.lower())[:NAME_LENGTH]
    short = hashlib.sha256(exact.encode()).hexdigest()[:DIGEST_LENGTH]
    return plain if plain == exact else f"{plain}-{short}"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Folder:
    """A folder in which a file is replaced only if it is as gampkit wrote it. Any other is moved to kept/."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, not a folder")

    def claim(self, names: Iterable[str]) -> None:
        """Refuse a folder that has files of these names from elsewhere: it is likely the wrong one."""
        own = read_manifest(self.path).files
        foreign = [name for name in names if (self.path / name).exists() and name not in own]
        if foreign:
            raise ValueError(
                f"{self.path} holds {', '.join(foreign)}, which gampkit did not write and will not "
                "replace: move it, or choose another --output"
            )

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A place for unfinished files. It is on the same disk, so that each moves in at one stroke."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".") as name:
            yield Path(name)

    @contextmanager
    def update(self, staging: Path, gallery: bool = False) -> Iterator[Manifest]:
        """The manifest, to be changed. Then the staged files move in, and the folder's pages are renewed."""
        with SoftFileLock(self.path / f"{MANIFEST}.lock", timeout=LOCK_SECONDS):
            manifest = read_manifest(self.path)
            before = dict(manifest.files)
            yield manifest
            write_pages(manifest, self.path, staging, gallery)
            if not manifest.failures:
                manifest.files.pop(FAILED, None)
            for name in before.keys() - manifest.files.keys():
                self._keep_if_changed(name, {before[name]})
                (self.path / name).unlink(missing_ok=True)
            self._take(staging, manifest)

    def _take(self, staging: Path, manifest: Manifest) -> None:
        files = (path for path in staging.rglob("*") if path.is_file() and path.name != MANIFEST)
        names = sorted(path.relative_to(staging).as_posix() for path in files)
        for name in names:
            new = digest(staging / name)
            self._keep_if_changed(name, {manifest.files.get(name, ""), new})
            manifest.files[name] = new
        manifest.files = dict(sorted(manifest.files.items()))
        manifest.results = dict(sorted(manifest.results.items()))
        manifest.pages = dict(sorted(manifest.pages.items()))
        (staging / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
        for name in MANIFEST, *names:  # if this is cut short, an old file looks changed, and is kept
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)

    def _keep_if_changed(self, name: str, unchanged: set[str]) -> None:
        path, first = self.path / name, self.path / KEPT / name
        if not path.exists() or digest(path) in unchanged:
            return
        later = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
        free = next(each for each in itertools.chain([first], later) if not each.exists())
        free.parent.mkdir(parents=True, exist_ok=True)
        path.rename(free)
        print(f"{path} may hold changes of yours, and is kept as {free}", flush=True)
