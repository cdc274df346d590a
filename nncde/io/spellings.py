"""Handling of category labels that differ only in letter case, letter width or a final period."""

import unicodedata
import warnings

import pandas as pd

from nncde.data.columns import format_values, normalize_label
from nncde.io.names import normalize_name

# Case is significant in codes such as the genotypes Aa and AA, but not in a word of this many
# distinct letters.
_MIN_WORD_LETTER_COUNT = 3


def normalize_spelling(label: object) -> str:
    """Return the key that the spellings of one label have in common."""
    return unicodedata.normalize("NFKC", normalize_name(label)).removesuffix(".")


def _is_word(key: str) -> bool:
    return sum(map(str.isalpha, set(key))) >= _MIN_WORD_LETTER_COUNT


def merge_spellings(column: pd.Series) -> pd.Series:
    """If a word has several spellings, replace each label with its most frequent spelling."""
    labels_by_key: dict[str, list[str]] = {}
    for label in column.value_counts().index:
        labels_by_key.setdefault(normalize_spelling(label), []).append(label)
    variants_by_key = {
        key: labels
        for key, labels in labels_by_key.items()
        if len(set(map(normalize_label, labels))) > 1
    }
    if not variants_by_key:
        return column
    variants = sorted(str(label) for labels in variants_by_key.values() for label in labels)
    is_case_only = len(set(map(normalize_name, variants))) == len(variants_by_key)
    message = (
        f"Column {column.name!r} has categories that differ only in "
        f"{'letter case' if is_case_only else 'spelling'}: {format_values(variants)}."
    )
    if not any(map(_is_word, variants_by_key)):
        warnings.warn(
            f"{message} They are treated as distinct. To merge them, use one spelling.",
            stacklevel=1,
        )
        return column
    warnings.warn(f"{message} They are merged.", stacklevel=1)
    spellings = {label: labels[0] for labels in labels_by_key.values() for label in labels}
    return column.map(spellings).astype(column.dtype.name)
