"""Copies of curve sources that retain the data of selected rows only."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from nncde.curves.relative_risk import RelativeRiskCurves
from nncde.curves.shifted import ShiftedSource
from nncde.curves.sources import (
    CachedSource,
    CurveSource,
    LocationScaleSample,
    ProportionalHazards,
    StepAverage,
    StepTable,
)


@singledispatch
def select_rows(source: CurveSource, rows: np.ndarray) -> CurveSource:
    """Return a source whose row i is ``rows[i]`` of `source`, with no data of any other row."""
    raise TypeError(f"{type(source).__name__} cannot be saved: it does not support select_rows.")


@select_rows.register
def _select_step_table_rows(source: StepTable, rows: np.ndarray) -> CurveSource:
    return StepTable(source.steps.take_rows(rows))


@select_rows.register
def _select_location_scale_rows(source: LocationScaleSample, rows: np.ndarray) -> CurveSource:
    return replace(source, shift=source.shift[rows], scale=source.scale[rows])


@select_rows.register
def _select_proportional_hazards_rows(source: ProportionalHazards, rows: np.ndarray) -> CurveSource:
    return replace(source, risk=source.risk[rows])


@select_rows.register
def _select_relative_risk_rows(source: RelativeRiskCurves, rows: np.ndarray) -> CurveSource:
    return replace(source, x=source.x[rows])


@select_rows.register
def _select_average_rows(source: StepAverage, rows: np.ndarray) -> CurveSource:
    members = [
        select_rows(member, member_rows[rows])
        for member, member_rows in zip(source.sources, source.rows, strict=True)
    ]
    return StepAverage(members, [np.arange(len(rows))] * len(members))


@select_rows.register
def _select_cached_rows(source: CachedSource, rows: np.ndarray) -> CurveSource:
    return CachedSource(select_rows(source.source, source.rows[rows]), np.arange(len(rows)))


@select_rows.register
def _select_shifted_rows(source: ShiftedSource, rows: np.ndarray) -> CurveSource:
    unshifted = select_rows(source.source, source.rows[rows])
    return ShiftedSource(unshifted, np.arange(len(rows)), source.origin[rows])
