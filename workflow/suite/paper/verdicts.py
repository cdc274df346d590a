"""The verdicts that the report assigns."""

from enum import StrEnum


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    # For a printed value:
    UNINFORMATIVE = "uninformative"
    BETTER = "better"
    NOT_REPRODUCED = "not reproduced"
    # For a comparison of two methods:
    INCONCLUSIVE = "inconclusive"
    REVERSED = "reversed"

    NOT_RUN = "not run"
