"""A, y and x from a user's .csv, .npz or .mat file. Nothing is ever unpickled."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io.matlab import MatReadError, loadmat, matfile_version

from ..numerics.inputs import Array, numbers, vector
from .spreadsheet import read_sheet

HDF5_FORMAT = 2  # scipy's number for MATLAB's version 7.3, which it does not read
MAT_HEADER = 128  # bytes; a binary file has a zero among them
SHEETS = ".csv", ".tsv", ".txt"
MATRIX_NAMES, RESPONSE_NAMES = "AaXx", "yYbB"
_DAMAGE = OSError, EOFError, IndexError, KeyError, TypeError, MatReadError, zipfile.BadZipFile, zlib.error


class Variables(NamedTuple):
    A: Any  # (n, d): an array, a sparse matrix or a DataFrame
    y: Array  # (n,)
    x: Array | None  # (d,)
    notes: tuple[str, ...] = ()  # what was left out or recoded


def load(file: str | Path, matrix: str = "", response: str = "", ignore: Any = ()) -> Variables:
    """`matrix` and `response` name variables, or the response's column. `ignore` names columns."""
    path = Path(file).expanduser()
    kind = path.suffix.lower()
    if kind not in (*SHEETS, ".npz", ".mat"):
        raise ValueError(f"{path} must be a .csv, .npz or .mat file. Save a spreadsheet as CSV")
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        if kind in SHEETS:
            A, y, notes = read_sheet(path, response or "y", list(ignore))
            return Variables(A, vector("y", y), None, tuple(notes))
        if kind == ".mat":
            return _pick(_read_mat(path), matrix, response)
        with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True, allow_pickle=False) as archive:
            return _pick(archive, matrix, response)
    except ValueError as error:
        hint = ". Save plain arrays, or a sparse A with scipy.io.savemat" * ("pickle" in str(error))
        raise ValueError(f"cannot read {path}: {error}{hint}") from None
    except _DAMAGE as error:
        raise ValueError(
            f"cannot read {path}: it is damaged, or is no {kind} file ({error}). Save it again"
        ) from None


def _read_mat(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        top = file.read(MAT_HEADER)
    if top and b"\0" not in top and not top.startswith(b"MATLAB"):
        raise ValueError(
            "it is text, and not MATLAB's binary format. In MATLAB or Octave, save it with '-v7'"
        )
    try:
        if matfile_version(path)[0] < HDF5_FORMAT:
            return loadmat(path, spmatrix=False)
        from pymatreader import read_mat

        return read_mat(path)
    except ImportError:
        raise ValueError(
            "version 7.3 needs another package: run pip install pymatreader, or save it with '-v7' in MATLAB"
        ) from None
    except ValueError as error:
        raise MatReadError(error) from None


def _pick(variables: Mapping, matrix: str, response: str) -> Variables:
    name_of_A = _name(variables, "matrix", [matrix] if matrix else list(MATRIX_NAMES))
    name_of_y = _name(variables, "response", [response] if response else list(RESPONSE_NAMES))
    A, y = variables[name_of_A], vector(name_of_y, variables[name_of_y])
    if np.ndim(A) != 2 or np.shape(A)[0] != y.size:
        raise ValueError(
            f"{name_of_y} has {y.size} entries but {name_of_A} has shape {np.shape(A)}. "
            "It needs a row for each: is it transposed?"
        )
    name_of_x = next((name for name in "xX" if name in variables and name not in (name_of_A, name_of_y)), "")
    try:
        x = vector("x", variables[name_of_x], np.shape(A)[1], read=numbers) if name_of_x else None
    except ValueError:
        note = f"{name_of_x} is not a number for each column, so it is not taken for the signal"
        return Variables(A, y, None, (note,))
    return Variables(A, y, x)


def _name(variables: Mapping, parameter: str, wanted: list[str]) -> str:
    """The first of these that the file has."""
    names = [name for name in variables if not name.startswith("__")]
    found = next((name for name in wanted if name in names), None)
    structs = [
        name
        for name in ([found] if found else names)
        if isinstance(variables, dict) and _is_struct(variables[name])
    ]
    if structs:
        raise ValueError(
            f"{structs[0]} is a struct. Save its fields as variables: "
            f"save('data.mat', '-struct', '{structs[0]}')"
        )
    if found is None:
        raise ValueError(
            f"it has no variable {' or '.join(wanted[::2])}, only {', '.join(names) or 'nothing'}. "
            f"Name the {parameter} with -p {parameter} NAME"
        )
    return found


def _is_struct(value: Any) -> bool:
    return isinstance(value, dict) or bool(getattr(getattr(value, "dtype", None), "names", None))
