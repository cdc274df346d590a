"""The check that every figure in the README is generated from a reference."""

import re

# Generated blocks, code, and the targets of links.
_EXEMPT_TEXT = re.compile(
    r"<!-- generated: .*?<!-- end -->|```.*?```|`[^`]*`|\]\([^)]*\)", re.DOTALL
)
# Numbers that are names: of the paper's tables and figures, of its year, or of a Python version.
_LABEL = re.compile(r"(Tables?|Figures?|Python|JMLR,)\s[\d.-]+")
_NUMBER = re.compile(r"(?<![\w.])\d+([.,]\d+)*")


def find_typed_numbers(text: str) -> list[str]:
    """Return a message for each number in the Markdown `text` that no generated block covers."""
    prose = _LABEL.sub("", _EXEMPT_TEXT.sub("", text))
    return [
        f"README.md has the number {match[0]} outside a generated block."
        for match in _NUMBER.finditer(prose)
    ]
