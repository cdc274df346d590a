"""Rendering of small figures as SVG, with text left as text for the browser."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PANEL_SIZE = 3.6, 2.9  # inches
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MAX_LABEL_LENGTH = 32


def truncate_label(text: str) -> str:
    """Collapse whitespace, and truncate `text` to the length that fits an axis."""
    text = " ".join(text.split())
    return text if len(text) <= _MAX_LABEL_LENGTH else text[: _MAX_LABEL_LENGTH - 1] + "…"


def render_svg(
    draw: Callable[..., None], *arguments: Any, size: tuple[float, float] = PANEL_SIZE
) -> str:
    """Call ``draw(ax, *arguments)`` on a new figure, and return its ``<svg>`` element."""
    buffer = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        ax: Axes = figure.subplots()
        draw(ax, *arguments)
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    document = buffer.getvalue()
    return document[document.index("<svg") :]
