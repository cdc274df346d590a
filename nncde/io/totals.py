"""Detection of summary rows, which are not observations."""

import numpy as np
import pandas as pd

from nncde.io.names import normalize_name

_TOTAL_LABELS = "total", "totals", "total:", "grand total", "sum", "mean", "average"
_SUM_RELATIVE_TOLERANCE = 1e-3
_MIN_SUMMAND_COUNT = 3


def _is_sum_of_other_rows(column: pd.Series, row_index: int) -> bool:
    other_values = column.drop(column.index[row_index]).dropna()
    return bool(
        np.count_nonzero(other_values) >= _MIN_SUMMAND_COUNT
        and np.isclose(column.iloc[row_index], other_values.sum(), rtol=_SUM_RELATIVE_TOLERANCE)
    )


def check_no_total_rows(cells: pd.DataFrame, parsed: pd.DataFrame) -> None:
    """Raise ValueError if the first or last row is labelled as a total or has the column sums."""
    numeric_columns = parsed.select_dtypes(float)
    for row_index in -1, 0:
        total_labels = {
            name: cell
            for name, cell in cells.iloc[row_index].items()
            if normalize_name(cell) in _TOTAL_LABELS
        }
        is_labelled = any((cells[name] == cell).sum() == 1 for name, cell in total_labels.items())
        row_values = numeric_columns.iloc[row_index].dropna()
        # Only a column's largest value can be the sum of the others, unless some are negative.
        maximum_columns = row_values.index[row_values == numeric_columns[row_values.index].max()]
        sum_columns = [
            name
            for name in maximum_columns
            if _is_sum_of_other_rows(numeric_columns[name], row_index)
        ]
        if is_labelled or len(sum_columns) > len(row_values) / 2:
            raise ValueError(
                f"Line {cells.index[row_index]} is a total, not an observation. Remove it."
            )
