"""Classification of text columns as categorical, numeric, or invalid."""

import pandas as pd

AMOUNT_PATTERN = r"[-+(−]?[$€£¥]? ?[-−]?\d[\d.,' ]* ?[%$€£¥]?\)?"
_MONTH_PATTERN = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z.]*"
DATE_PATTERN = (
    rf"(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{1,2}}[-. ]*{_MONTH_PATTERN}[-, ]*\d{{2,4}}"
    rf"|{_MONTH_PATTERN} \d{{1,2}},? \d{{4}})([ T:].*)?"
)
_MEASUREMENT_PATTERN = r"[<>≤≥~]=? ?[-\d.,]+.*|-?\d[\d.,]* ?[^\d\s]+( [^\d\s]+)*"
_CLOCK_PATTERN = r"\d+(:\d\d)+"
QUANTITY_PATTERN = f"({AMOUNT_PATTERN}|{DATE_PATTERN}|{_MEASUREMENT_PATTERN}|{_CLOCK_PATTERN})"

# Up to this many distinct values, even quantities such as "10 mg" are treated as categories.
_MAX_UNCHECKED_LEVELS = 10
_MAJORITY = 0.5
_MIN_QUANTITY_FRACTION = 0.9  # of the distinct values; the rest may be markers or typos
_MASKED_DIGITS_PATTERN = r"[xX*]+"


def _find_quantities(levels: pd.Series) -> pd.Series:
    """Return a mask of the levels that are dates, amounts, or a number and a unit.

    A unit follows a space, or is the column's most common suffix. Thus bins such as "10+ years"
    and codes such as "4A" or "103xx" are not quantities.
    """
    suffixes = levels.str.extract(r"^-?\d[\d.,]*(\D*)$", expand=False)
    suffixes = suffixes.mask(suffixes.str.fullmatch(_MASKED_DIGITS_PATTERN, na=False))
    has_unit = suffixes.str.startswith(" ", na=False) | suffixes.isin(suffixes.mode()[:1])
    return has_unit | levels.str.fullmatch(f"({AMOUNT_PATTERN}|{DATE_PATTERN}|{_CLOCK_PATTERN})")


def is_category(column: pd.Series) -> bool:
    """Return whether a feature column is categorical.

    Text that is neither categorical nor numeric, such as dates, quantities or free text, raises
    ValueError.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind not in "OSUT":
        return False
    cells = column.dropna().astype(str)
    counts = cells.value_counts()
    levels = counts.index.to_series()
    is_numeric = pd.to_numeric(levels, errors="coerce").notna().to_numpy()
    # If most cells or most distinct values are numeric, the column is numeric. Parsing then reports
    # the remaining text as missing-value markers or typos.
    if counts[is_numeric].sum() >= _MAJORITY * counts.sum() or is_numeric.mean() > _MAJORITY:
        return False
    if len(counts) <= _MAX_UNCHECKED_LEVELS:
        return True
    quantities = levels[_find_quantities(levels)]
    if len(quantities) >= _MIN_QUANTITY_FRACTION * len(counts):
        cell = quantities.iloc[0]
        raise ValueError(
            f"Column {column.name!r} has {len(counts):,} dates or quantities written as text, such "
            f"as {cell!r} in row {(cells == cell).idxmax()}. Write plain numbers, or exclude the "
            "column (--exclude). If its values are category labels, use --categorical or dtype "
            "'category'."
        )
    if (counts == 1).mean() > _MAJORITY:
        raise ValueError(
            f"Column {column.name!r} has {len(counts):,} distinct values, most of them seen once, "
            f"such as {counts.index[-1]!r}. Exclude it (--exclude) or, if it is categorical, "
            "use --categorical or dtype 'category'."
        )
    return True
