"""Learners that regress a response's location and scale, then fit the residual distribution."""
