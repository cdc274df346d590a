"""Time grids, quadrature rules for the cumulative hazard, and the likelihood."""
