"""A reference's tables, report and documents must follow from its metrics."""

import re

from workflow.engine.checks.documents import render_stale_documents
from workflow.engine.config.files import Config
from workflow.engine.reporting.outputs import build_tables, render_text_files
from workflow.engine.storage.hashing import hash_file
from workflow.engine.storage.results import FILES, Results

# The coordinates in a drawing depend on the fonts and on matplotlib's version.
_DRAWING = re.compile(r"<svg.*?</svg>", re.DOTALL)


def find_edited_results(reference: Results) -> list[str]:
    return [
        f"{reference.directory.name}/{name} is not the file that the run wrote"
        for name in FILES.values()
        if hash_file(reference.directory / name) != reference.provenance["results_sha256"][name]
    ]


def find_stale_files(config: Config, reference: Results) -> list[str]:
    problems, tables = find_edited_results(reference), build_tables(reference)
    expected_texts = render_text_files(reference, tables)
    existing_names = [f"tables/{path.name}" for path in reference.directory.glob("tables/[!.]*")]
    for name in sorted({*expected_texts, *existing_names}):
        path = reference.directory / name
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        if _DRAWING.sub("", text) != _DRAWING.sub("", expected_texts.get(name, "")):
            problems.append(f"{reference.directory.name}/{name} does not follow from the metrics")
    stale_documents = render_stale_documents(config, reference, tables)
    return problems + [f"{path} does not match the reference" for path in stale_documents]
