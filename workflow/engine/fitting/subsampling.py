"""The training subsets of a learning curve."""

import numpy as np
import pandas as pd

from nncde.data.arrays import parse_outcome
from workflow.engine.data.problem import Sample


def draw_subsample(sample: Sample, fraction: float, seed: int) -> Sample:
    """Keep `fraction` of the subjects, or of the groups, in each stratum of the outcome.

    For one `seed`, the subsample for a smaller fraction is contained in that for a larger one.
    """
    outcome = parse_outcome(sample.y)
    subject_by_row = np.empty(len(sample.y), int)
    subject_by_row[outcome.episodes.row] = outcome.episodes.subject
    unit_by_row = subject_by_row if sample.groups is None else pd.factorize(sample.groups)[0]
    stratum_by_unit = pd.Series(outcome.strata[subject_by_row]).groupby(unit_by_row).max()
    strata = (
        stratum_by_unit.sample(frac=1, random_state=seed).to_frame("stratum").groupby("stratum")
    )
    # Rounding up keeps at least one unit of every stratum.
    is_selected = strata.cumcount() < fraction * strata["stratum"].transform("size")
    return sample.select_rows(is_selected.loc[unit_by_row].to_numpy())
