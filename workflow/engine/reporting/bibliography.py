"""``references.bib``: the sources of the built-in data sets and methods that a study used."""

import re

from workflow.engine.config.files import ROOT, read_builtin_config
from workflow.engine.config.selection import get_fit_settings
from workflow.engine.storage.results import Results

_ENTRY = re.compile(r"^@\w+\{([^,]+),.*?^\}\n", re.DOTALL | re.MULTILINE)


def _list_citation_keys(results: Results) -> list[str]:
    citations = read_builtin_config("citations")
    keys = []
    for dataset in results.list_available_datasets():
        entry = results.config["datasets"].get(dataset)
        if entry and "path" not in entry:
            keys += citations["datasets"].get(dataset, [])
            keys += citations["experiments"].get(entry.get("experiment"), [])
            keys += citations["sources"].get(entry.get("source"), [])
        for method in results.list_methods([dataset]):
            settings = get_fit_settings(results.config, dataset, method)
            keys += citations["recipes"].get(str(settings.params.get("recipe")), [])
            for prefix, class_keys in citations["classes"].items():
                if settings.estimator.startswith(f"{prefix}.") or settings.estimator == prefix:
                    keys += class_keys
    return list(dict.fromkeys(keys + citations["statistics"]))


def render_bibliography(results: Results) -> str:
    text = (ROOT / "config/references.bib").read_text(encoding="utf-8")
    entries = {match[1]: match[0] for match in _ENTRY.finditer(text)}
    return "\n".join(entries[key] for key in _list_citation_keys(results))
