"""A table of measurements from a CSV file, as people save one. pandas reads it; this finds out how to ask."""

import csv
import io
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those that spreadsheets write
SEPARATORS = "\t;|, "  # a comma comes late, since it may be a decimal one
TOP_LINES = 50  # in which the names of the columns are sought
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?", "."]
MOST_NAMED = 8
_INDEX_NAME = r"(?i:|index|row|id|.*[ _.]id|unnamed: .*)|.*[a-z]I[Dd]"
_WITH_UNIT = r"\W*\d+([.,]\d+)?\D*"
_SUMMARY = r"(?i)\s*(totals?|sum|mean|average)\W*"
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_NUMBER_WITH_COMMA = r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?"


class Sheet(NamedTuple):
    A: pd.DataFrame
    y: pd.Series
    notes: list[str]  # what was left out or recoded


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    response: str
    decimal: str = "."


def read_sheet(path: Path, response: str, ignore: list[str]) -> Sheet:
    """The column `response`, and all the others but those to `ignore` and any that only labels the rows."""
    decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    text = io.StringIO(str(decoded or ""), newline=None)
    header = _header(list(itertools.islice(text, TOP_LINES)), response)
    if unknown := [name for name in ignore if name not in header.names]:
        raise ValueError(f"it has no column {unknown[0]!r} to ignore, only {_listed(header.names)}")
    table = _cells(text, header)

    others = table.drop(columns=[header.response, *ignore])
    labels = [name for name in others if _labels_rows(name, others[name])]
    if any(re.fullmatch(_SUMMARY, str(table[name].iloc[-1])) for name in labels):
        raise ValueError(f"line {table.index[-1]} sums up the others, and is no measurement: delete it")
    notes = [f"Left out, as they only label the rows: {_listed(labels)}"] * bool(labels)
    table = table.drop(columns=[*ignore, *labels])
    _refuse_empty_cells(table)

    words = table[header.response].astype(str).str.strip().str.lower()
    if not _has_numbers(table[header.response]):
        kinds = sorted(words.unique())
        if len(kinds) != 2:
            raise ValueError(
                f"the response {header.response!r} is in words: {_listed(kinds)}. Two words can be read as 0 "
                "and 1. Write more as numbers, in their order"
            )
        table[header.response] = words == kinds[1]
        notes.append(f"In {header.response!r}, {kinds[0]!r} is read as 0 and {kinds[1]!r} as 1")
    table = _as_numbers(table, header).reset_index(drop=True)
    return Sheet(table.drop(columns=header.response), table[header.response], notes)


def _header(lines: list[str], response: str) -> _Header:
    """The first line that names the response, among two other columns. Any title above it is passed over."""
    rows = [
        _Header(number, separator, _split(line, separator), response)
        for separator in SEPARATORS
        for number, line in enumerate(lines)
    ]
    for above, row in itertools.pairwise(rows[:1] + rows):
        found = [name for name in row.names if name == response]
        found = found or [name for name in row.names if name.lower() == response.lower()]
        if found and len(row.names) > 2 and not _is_data(row, above):
            if len(found) > 1:
                raise ValueError(
                    f"it has {len(found)} columns called {response!r}: rename all but the response"
                )
            commas = row.separator == ";" and re.search(r"\d,\d", "".join(lines[row.line + 1 :]))
            return row._replace(response=found[0], decimal="," if commas else ".")

    widest = max(rows, key=lambda row: sum(map(bool, row.names)) * (row.separator != " "), default=None)
    if widest is None or len(widest.names) < 3:
        raise ValueError("it is not a table with a response and two other columns or more")
    if _has_numbers(pd.Series(widest.names)):
        raise ValueError(
            f"its columns have no names: add a first line with them, and call the response {response}"
        )
    raise ValueError(
        f"it has no column {response!r}, only {_listed(widest.names)}. "
        "Name the response with -p response NAME"
    )


def _split(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n").removeprefix("# ")  # as numpy writes a header
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_data(row: _Header, above: _Header) -> bool:
    """As a row is in which a cell of yes or no happens to say y."""
    as_full = sum(map(bool, above.names)) >= sum(map(bool, row.names))
    return row.line > 0 and as_full and _has_numbers(pd.Series(row.names))


def _cells(text: io.StringIO, header: _Header) -> pd.DataFrame:
    """With the numbers of the file's lines as its index, and no empty row or nameless empty column."""
    text.seek(0)
    for _ in range(header.line + 1):
        text.readline()
    repeated = [name for name in header.names if name and header.names.count(name) > 1]
    if repeated:
        raise ValueError(f"it has several columns called {repeated[0]!r}: rename them")
    table = pd.read_csv(
        text,
        sep=r"\s+" if header.separator == " " else header.separator,
        names=range(len(header.names)),
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=MISSING,
        decimal=header.decimal,
        dtype_backend="numpy_nullable",  # so that whole numbers stay whole beside an empty row
        low_memory=False,
    )
    if not isinstance(table.index, pd.RangeIndex) and table.iloc[:, -1].isna().all():
        raise ValueError("its rows have more cells than it has names. Does each end with a separator?")
    if not isinstance(table.index, pd.RangeIndex) and (table.index.nlevels > 1 or not table.index.is_unique):
        raise ValueError(
            "its rows have more cells than it has names. Are commas both decimal and separators?"
        )
    table.index = header.line + 2 + np.arange(len(table))
    table.columns = header.names
    table = table.dropna(how="all").loc[:, table.notna().any().to_numpy() | (table.columns != "")]
    if table.empty or not table.columns.is_unique:
        raise ValueError("it has no rows of data" if table.empty else "several of its columns have no name")
    return table


def _labels_rows(name: str, cells: pd.Series) -> bool:
    """An index: named as one, or counting the rows, or text that differs in every row."""
    if re.fullmatch(_INDEX_NAME, name):
        return cells.is_unique or not name
    if cells.dtype.kind in "iuf":
        counted = cells.to_numpy(float, na_value=np.nan) - np.arange(cells.size)
        return bool((counted == 0).all() or (counted == 1).all())
    return cells.is_unique and not _has_numbers(cells) and not cells.str.fullmatch(_WITH_UNIT).all()


def _has_numbers(cells: pd.Series) -> bool:
    """Whether any cell begins as a number does, and has no letter but an exponent's."""
    if cells.dtype.kind in "biuf":
        return True
    return bool(cells.astype(str).str.fullmatch(r"\s*[-+−]?[\d.,\s']*\d[\d.,]*([eE][-+]?\d+)?\s*").any())


def _refuse_empty_cells(table: pd.DataFrame) -> None:
    empty = table.isna()
    if empty.any(axis=None):
        lines = table.index[empty.any(axis=1)]
        raise ValueError(
            f"line {lines[0]} has no value for {empty.loc[lines[0]].idxmax()!r}, and {len(lines)} "
            "line(s) in all have empty cells. Delete those lines or fill them, or leave a column out with "
            "-p ignore NAME"
        )


def _as_numbers(table: pd.DataFrame, header: _Header) -> pd.DataFrame:
    """A comma in a number is decimal, if nothing in the table says that it might count thousands."""
    words = table.select_dtypes(exclude=["number", "bool"]).astype(str)
    words = words.apply(lambda cells: cells.str.replace(r"\s", "", regex=True).str.replace("−", "-"))
    marks = {header.decimal} if table.select_dtypes("Float64").size else set()
    _refuse_unclear_marks(words.stack() if words.size else pd.Series(dtype=str), marks, header.separator)

    table = table.copy()
    for name, column in words.items():
        plain = column.mask(column.str.fullmatch(_NUMBER_WITH_COMMA), column.str.replace(",", "."))
        table[name] = pd.to_numeric(plain.str.lower().replace({"true": "1", "false": "0"}), errors="coerce")
        if table[name].isna().any():
            line = table[name].isna().idxmax()
            raise ValueError(
                f"column {name!r} has text, {column[line]!r} in line {line}. Write it as numbers, or "
                f"leave it out with -p ignore {name!r}"
            )
    return table.astype(float)


def _refuse_unclear_marks(cells: pd.Series, marks: set[str], separator: str) -> None:
    """`cells` are those that pandas could not read, and `marks` the decimal mark of those that it could."""
    with_comma, with_point = (
        cells[cells.str.fullmatch(_NUMBER_WITH_COMMA)],
        cells[cells.str.contains(r"\d\.\d")],
    )
    mixed = (len(with_comma) or "," in marks) and (len(with_point) or "." in marks)
    if mixed or (len(with_comma) and separator != ";" and with_comma.str.fullmatch(_THOUSANDS).all()):
        (line, name), cell = next(iter((with_point if len(with_point) else with_comma).items()))
        raise ValueError(
            f"{cell!r} in line {line}, column {name!r}, is ambiguous: its mark may be decimal, or may count "
            "thousands. Save the numbers with one kind of decimal mark, and no other"
        )


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:MOST_NAMED])) + f" and {len(names) - MOST_NAMED} more" * (
        len(names) > MOST_NAMED
    )
