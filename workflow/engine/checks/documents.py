"""The generated blocks of Markdown documents."""

import re
from collections.abc import Callable
from pathlib import Path

from nncde.persistence.files import write_atomically
from workflow.engine.config.files import Config
from workflow.engine.reporting.study import load_study
from workflow.engine.reporting.table import Table
from workflow.engine.storage.results import Results

# The first two alternatives skip code, which may show the markers as an example.
_BLOCK = re.compile(
    r"^```.*?^```|`[^`\n]*`|(?P<start><!-- generated: (?P<name>\S+) -->)"
    r"(?:(?:(?!<!-- generated: ).)*?(?P<end><!-- end -->))?",
    re.DOTALL | re.MULTILINE,
)


def _fill_blocks(path: Path, text: str, blocks: dict[str, Callable[[], str] | None]) -> str:
    def replace_block(match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return match[0]
        if match["end"] is None:
            raise ValueError(f"{path}: the block {name!r} has no <!-- end -->.")
        if name not in blocks:
            raise ValueError(f"{path}: no table is called {name!r}. There are {', '.join(blocks)}.")
        render_block = blocks[name]
        if render_block is None:
            return match[0]
        return f"{match['start']}\n{render_block().rstrip()}\n{match['end']}"

    return _BLOCK.sub(replace_block, text)


def render_stale_documents(
    config: Config, reference: Results, tables: dict[str, Table]
) -> dict[Path, str]:
    """Return the correct text of each document whose blocks differ from the reference."""
    study, texts = load_study(config), {}
    blocks = study.get_blocks(reference, tables)
    for path in study.list_documents(config):
        text = path.read_text(encoding="utf-8")
        if (expected_text := _fill_blocks(path, text, blocks)) != text:
            texts[path] = expected_text
    return texts


def update_documents(config: Config, reference: Results, tables: dict[str, Table]) -> None:
    for path, text in render_stale_documents(config, reference, tables).items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
