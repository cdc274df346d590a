"""A workload that uses only the public API, so that any release can run it. Prints JSON."""

import json
import resource
import sys
import time

import numpy as np

from nncde import NNCDERegressor, NNCDESurvival, survival_outcome

_WARMUP_SEED, _WARMUP_SHAPE = -1, (60, 5)


def simulate_data(
    signal: str, row_count: int, column_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a smooth signal (Friedman #1), or a non-smooth one with a discontinuity."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((row_count, column_count))
    if signal == "kinked":
        return x, np.abs(x[:, 0]) + np.where(x[:, 2] > 0, x[:, 1], 0) + rng.normal(
            0, 0.7, row_count
        )
    x1, x2, x3, x4, x5 = (x[:, :5].T.clip(-2, 2) + 2) / 4
    mean = 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5
    return x, rng.normal(mean, 1) / 4


def measure_timings(kind: str, signal: str, row_count: int, column_count: int) -> dict[str, float]:
    """Return timings averaged over several data sets, because the epoch count varies."""
    seeds = range(3 if row_count <= 5000 else 1)
    estimator = NNCDESurvival if kind == "survival" else NNCDERegressor
    timings = dict.fromkeys(["fit", "quantiles", "samples"], 0.0)
    for seed in _WARMUP_SEED, *seeds:
        shape = _WARMUP_SHAPE if seed == _WARMUP_SEED else (row_count, column_count)
        x, y = simulate_data(signal, *shape, seed + 1)
        if kind == "survival":
            censoring_time = np.random.default_rng(seed + 1).exponential(
                3 * np.exp(y).mean(), len(y)
            )
            y = survival_outcome(np.minimum(np.exp(y), censoring_time), np.exp(y) <= censoring_time)
        timestamps = [time.perf_counter()]
        model = estimator(random_state=0).fit(x, y)
        timestamps.append(time.perf_counter())
        model.predict_distribution(x[:5000]).extrapolated().quantile(np.arange(1, 100) / 100)
        timestamps.append(time.perf_counter())
        model.predict_distribution(x[:5000]).extrapolated().sample(100, random_state=0)
        timestamps.append(time.perf_counter())
        if seed != _WARMUP_SEED:
            for name, seconds in zip(timings, np.diff(timestamps), strict=True):
                timings[name] += seconds / len(seeds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return timings | {"peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10)}


if __name__ == "__main__":
    print(json.dumps(measure_timings(*json.loads(sys.argv[1]))))
