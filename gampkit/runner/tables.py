"""CSV files, which people open in spreadsheets."""

from typing import Any

import pandas as pd

DIGITS = "%.10g"  # beyond the accuracy of any number here
FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it.

    A complex column becomes two, whose names end in `_real` and `_imag`.
    """
    table = pd.concat([part for name in table for part in _real_columns(table[name])], axis=1)
    words = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.assign(**{name: words[name].astype(object).map(_as_text) for name in words})
    return guarded.rename(columns=_as_text).to_csv(index=False, float_format=DIGITS, lineterminator="\n")


def _real_columns(column: pd.Series) -> list[pd.Series]:
    if column.dtype.kind != "c":
        return [column]
    parts = {"real": column.to_numpy().real, "imag": column.to_numpy().imag}
    return [pd.Series(values, column.index, name=f"{column.name}_{part}") for part, values in parts.items()]


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and pd.isna(pd.to_numeric(cell, "coerce")):
        return f"'{cell}"
    return cell
