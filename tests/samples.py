"""Small simulated data sets with known distributions."""

import numpy as np

from nncde import NNCDERegressor, NNCDESurvival, intervals, survival_outcome

UNTREATED_HAZARD = 0.2
FOLLOW_UP_END = 6


def compute_true_rate(X):
    """Return the true hazard rate of the censored sample, exp(x0)."""
    return np.exp(np.asarray(X)[:, 0])


def simulate_censored(row_count=300, seed=0):
    """Simulate right-censored exponential times with the rate exp(x0)."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    event_time = rng.exponential(1 / compute_true_rate(X))
    censoring_time = rng.uniform(0.5, 4, row_count)
    return X, survival_outcome(np.minimum(event_time, censoring_time), event_time <= censoring_time)


def simulate_response(row_count=300, seed=0):
    """Simulate a normal response with mean 2 x0 and standard deviation 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    return X, rng.normal(2 * X[:, 0], 0.5)


def simulate_treatment_switch(subject_count=300, seed=0):
    """Simulate start/stop rows whose hazard is 0.2 before a random treatment time, and 1 after."""
    rng = np.random.default_rng(seed)
    switch_times = rng.uniform(0, 5, subject_count)
    cumulative_hazards = rng.exponential(1, subject_count)
    rows = []
    for subject, switch_time in enumerate(switch_times):
        cumulative_hazard = cumulative_hazards[subject]
        if cumulative_hazard < UNTREATED_HAZARD * switch_time:
            time = cumulative_hazard / UNTREATED_HAZARD
        else:
            time = switch_time + cumulative_hazard - UNTREATED_HAZARD * switch_time
        rows.append((subject, 0, min(time, switch_time), time <= switch_time, 0))
        if time > switch_time:
            rows.append((subject, switch_time, min(time, FOLLOW_UP_END), time <= FOLLOW_UP_END, 1))
    subject, start, stop, event, x = map(np.array, zip(*rows, strict=True))
    return x[:, None].astype(float), intervals(subject, start, stop, event)


def make_estimator(task, recipe, **parameters):
    """Create a seeded estimator, with the paper's settings if `recipe` is "paper"."""
    cls = {"survival": NNCDESurvival, "regression": NNCDERegressor}[task]
    constructor = cls.paper if recipe == "paper" else cls
    return constructor(**{"random_state": 0} | parameters)


SIMULATOR_BY_TASK = {"survival": simulate_censored, "regression": simulate_response}
RECIPES = ["default", "paper"]
TASK_RECIPE_PAIRS = [(task, recipe) for task in SIMULATOR_BY_TASK for recipe in RECIPES]
