"""A, y and x from a user's .npz or .mat file. Nothing is ever unpickled."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io.matlab import MatReadError, loadmat, matfile_version

from ..numerics.inputs import Array, numbers, vector

HDF5_FORMAT = 2  # scipy's number for MATLAB's version 7.3, which it does not read


class Variables(NamedTuple):
    A: Any  # (n, d), dense or sparse
    y: Array  # (n,)
    x: Array | None  # (d,)


def load(file: str | Path) -> Variables:
    """The variables A, y and, if the file has it, x."""
    path = Path(file).expanduser()
    if path.suffix.lower() not in (".npz", ".mat"):
        raise ValueError(f"{path} must be a .npz or a .mat file, with A, y and, if known, x")
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        if path.suffix.lower() == ".mat":
            found = _pick(_read_mat(path))
        else:
            with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True, allow_pickle=False) as archive:
                found = _pick(archive)
    except (OSError, ValueError, EOFError, IndexError, MatReadError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    A, y, x = found
    if x is not None and (x := vector("x", x, read=numbers)).size != np.shape(A)[-1]:
        raise ValueError(
            f"x has {x.size} entries but A has shape {np.shape(A)}; A is n x d: is it transposed?"
        )
    return Variables(A, vector("y", y), x)


def _read_mat(path: Path) -> dict[str, Any]:
    if matfile_version(path)[0] < HDF5_FORMAT:
        return loadmat(path, spmatrix=False)
    try:
        from pymatreader import read_mat
    except ImportError:
        raise ValueError(
            "version 7.3 needs another package: run pip install pymatreader, or save it with '-v7' in MATLAB"
        ) from None
    return read_mat(path)


def _pick(variables: Any) -> Variables:
    """By name, in either case."""
    names = [name for name in variables if not name.startswith("__")]
    found: list[Any] = []
    for wanted in "Ayx":
        name = next((each for each in (wanted, wanted.swapcase()) if each in names), None)
        if name is None and wanted != "x":
            raise ValueError(f"it has no variable {wanted}, only {', '.join(names) or 'nothing'}")
        found.append(variables[name] if name else None)
    return Variables(*found)
