"""The migration from format 1, which named its objects after the classes of release 0.1.0."""

import math
from typing import Any

import numpy as np

from nncde.persistence.schema import Arrays

_KIND_BY_CLASS_NAME = {
    "Encoder": "encoder",
    "Features": "features",
    "MixtureCommittee": "mixture_networks",
    "LinearNetwork": "linear_network",
    "BasisNetwork": "basis_network",
    "MixtureNetwork": "mixture_network",
    "PaperNetwork": "paper_network",
}
_NEW_ENTRIES: dict[str, dict[str, Any]] = {
    "BasisNetwork": {"causes": 1},
    "Features": {"projection": None, "clipped": True},
    "MixtureNetwork": {"reach": math.inf},
}
# Format 1 stored the linear network's coefficients divided by these factors.
_SLOPE_MULTIPLIER, _BASELINE_MULTIPLIER = 3.0, 10.0
_ESTIMATOR_KINDS = {"NNCDESurvival": "survival", "NNCDERegressor": "regressor"}
_POOLING_KINDS = {
    "curves": "curve_pooling",
    "log_hazards": "log_hazard_pooling",
    "steps": "step_pooling",
}


def _make_node(kind: str, **entries: Any) -> dict[str, Any]:
    return {"kind": kind, "entries": entries}


def _convert_ensemble(old_entries: dict[str, Any]) -> dict[str, Any]:
    unbounded = _make_node(
        "support", lower=-math.inf, upper=math.inf, lower_mass=False, upper_mass=False, whole=False
    )
    pooling_entries: dict[str, dict[str, Any]] = {
        "curves": {"support": unbounded, "wildness": math.inf},
        "log_hazards": {},
        "steps": {"first_steps": old_entries["first_steps"]},
    }
    horizon, pooling = old_entries["horizon"], old_entries["pooling"]
    return _make_node(
        "ensemble",
        models=old_entries["committees"],
        shares=old_entries["shares"],
        pooling=_make_node(_POOLING_KINDS[pooling], **pooling_entries[pooling]),
        domain=_make_node(
            "domain", horizon=horizon, is_time=math.isfinite(horizon), support=unbounded, causes=[]
        ),
    )


def _convert_grid_models(old_entries: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Add a cause axis to the baselines, and convert a linear network to its coefficients."""
    baselines_key, weights_key = old_entries["baselines"]["array"], old_entries["weights"]["array"]
    arrays[baselines_key] = arrays[baselines_key][:, None]
    if old_entries["network"]["kind"] != "linear_network":
        return _make_node("grid_networks", **old_entries)
    input_count = old_entries["network"]["entries"]["inputs"]
    time_basis = arrays[old_entries["time_inputs"]["array"]]
    slopes, time_coefficients = np.split(
        arrays[weights_key].astype(float)[:, None], [input_count], axis=2
    )
    arrays[weights_key] = _SLOPE_MULTIPLIER * slopes
    arrays[f"{weights_key} offsets"] = _BASELINE_MULTIPLIER * time_coefficients @ time_basis.T
    return _make_node(
        "linear_hazards",
        knots=old_entries["knots"],
        baselines=old_entries["baselines"],
        features=old_entries["features"],
        slopes=old_entries["weights"],
        offsets={"array": f"{weights_key} offsets"},
    )


def _convert_column(old_entries: dict[str, Any]) -> dict[str, Any]:
    entries = dict(old_entries)
    levels = entries.pop("levels")
    if levels is None:
        return _make_node("number", **entries, range=None)
    return _make_node("category", **entries, levels=levels)


def _convert_tree(tree: Any, arrays: Arrays) -> Any:
    match tree:
        case {"part": name, "fields": fields}:
            old_entries = _convert_tree({"fields": fields}, arrays)["entries"]
            if name == "Ensemble":
                return _convert_ensemble(old_entries)
            if name == "GridCommittee":
                return _convert_grid_models(old_entries, arrays)
            if name == "Column":
                return _convert_column(old_entries)
            return _make_node(
                _KIND_BY_CLASS_NAME[name], **old_entries, **_NEW_ENTRIES.get(name, {})
            )
        case {"fields": fields}:
            return {"entries": {name: _convert_tree(item, arrays) for name, item in fields.items()}}
        case {"tuple": items}:
            return [_convert_tree(item, arrays) for item in items]
    return tree


def upgrade_tree(tree: Any, arrays: Arrays) -> dict[str, Any]:
    """Rewrite a header's JSON in the current schema, and its arrays in place."""
    old_entries = _convert_tree(tree, arrays)["entries"]
    fitted = old_entries["fitted"]["entries"]
    metadata = {}
    if "roles_" in fitted:
        metadata = {"roles": fitted["roles_"], "identifiers": fitted["identifiers_"]}
    content = {
        "estimator": _ESTIMATOR_KINDS[old_entries["kind"]],
        "parameters": old_entries["parameters"],
        "encoder": fitted["encoder_"],
        "ensemble": fitted["ensemble_"],
        "history": [[f"learner {i}", losses] for i, losses in enumerate(fitted["history_"], 1)],
        "validation_loss": fitted["validation_loss_"],
        "extras": {"entries": {}},
        "metadata": {"entries": metadata},
    }
    return {"entries": content}
