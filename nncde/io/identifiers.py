"""Detection of identifier columns, which are not features."""

import re

import numpy as np
import pandas as pd

from nncde.data.text import QUANTITY_PATTERN
from nncde.io.names import normalize_name

_ID_NAME_PATTERN = re.compile(r"(.*[-_. ])?id|rownames|mrn|(p|pt|pat|patient|u?subj|subject)id")
_SUBJECT_NAMES = "patient", "subject", "participant"
# With fewer values, a real covariate can be unique or consecutive by chance.
_MIN_ID_VALUE_COUNT = 10
_MAX_QUANTITY_FRACTION = 0.5  # unique text with more quantities is a measurement, not an id


def is_identifier(column: pd.Series) -> bool:
    """Return whether `column` has an id-like name, or contains row numbers or unique codes."""
    key = normalize_name(column.name)
    if _ID_NAME_PATTERN.fullmatch(key):
        return True
    if key in _SUBJECT_NAMES:
        return column.nunique() >= _MIN_ID_VALUE_COUNT
    if len(column) < _MIN_ID_VALUE_COUNT or column.dtype.kind in "mM":
        return False
    text = column.astype("string[pyarrow]")
    has_fractions = text.str.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", na=False).any()
    if has_fractions or not column.is_unique:
        return False
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if np.isnan(values).all():
        is_quantity = text.astype(object).str.fullmatch(QUANTITY_PATTERN, na=False)
        return bool(is_quantity.mean() < _MAX_QUANTITY_FRACTION)
    if not np.all(values == np.round(values)):
        return False
    # Row numbers are recognized by name after filtering, and by consecutiveness after sorting.
    is_unnamed = key.startswith(("column ", "unnamed"))
    has_id_suffix = str(column.name).endswith(("ID", "Id"))
    is_row_number = np.ptp(values) == len(values) - 1 and values.min() in (0, 1)
    has_leading_zeros = text.str.match(r"0\d", na=False).any()
    return bool(is_unnamed or has_id_suffix or is_row_number or has_leading_zeros)


def find_repeating_identifier(identifiers: pd.DataFrame) -> str | None:
    """Among the id columns with repeated values, return the one with most distinct values."""
    distinct_counts = {}
    for name, column in identifiers.items():
        values = column.replace("", None).dropna()
        if not values.is_unique and values.nunique() >= _MIN_ID_VALUE_COUNT:
            distinct_counts[str(name)] = values.nunique()
    return max(distinct_counts, key=distinct_counts.__getitem__, default=None)
