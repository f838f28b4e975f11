"""A report as sections, and those as text for a terminal or HTML for a notebook."""

import html
import textwrap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

WIDTH, DIGITS = 100, 5
NOISE = 1e-11  # of the numbers beside it: anything smaller is rounding, and prints as 0
LONGEST_NAME = 48
_CELLS = (
    "<style>.widemargin :is(th, td) "
    "{ padding: .15em .6em; text-align: right; white-space: nowrap }</style>"
)


class Section(NamedTuple):
    heading: str
    lines: list[str]
    table: pd.DataFrame | None = None  # of text
    verdict: bool | None = None  # of the first line


Page = list[Section]


class Printable:
    def _page(self) -> Page:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._page())

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading dollar signs in labels as TeX.
        sections = "".join(map(_as_html, self._page()))
        return f'<div class="widemargin tex2jax_ignore mathjax_ignore">{_CELLS}{sections}</div>'


def as_text(page: Page) -> str:
    return "\n\n".join(map(_as_text, page))


def number(value: Any, scale: float = 0.0, digits: int = DIGITS) -> str:
    if abs(value) <= NOISE * scale < np.inf:
        return "0"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def vector(values: Any, most: int = 8) -> str:
    shown = [number(value, np.abs(values).max()) for value in values[:most]]
    return f"({', '.join(shown)}{f', ... {len(values):,} in all' * (len(values) > most)})"


def formatted(table: pd.DataFrame, digits: int = DIGITS, together: bool = False) -> pd.DataFrame:
    """As text. A number is judged beside its column or, `together`, the whole table."""

    def largest(values: Any) -> float:
        return float(np.abs(values).max(where=np.isfinite(values), initial=0))

    def cells(column: "pd.Series[Any]") -> list[str]:
        if column.dtype.kind != "f":
            return [f"{value:,}" if column.dtype.kind == "i" else name(value) for value in column]
        scale = largest((table if together else column).to_numpy())
        return [number(value, scale, digits) for value in column]

    text = pd.DataFrame({k: cells(column) for k, (_, column) in enumerate(table.items())})
    names = [each and name(each) for each in table.index.names]
    text.index = table.index.map(_names).set_names(names)
    return text.set_axis([name(each) for each in table.columns], axis=1)


def name(value: Any) -> str:
    """The user's word, of bounded length and with nothing that a terminal would act on."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(value))
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "..."


def _names(label: Any) -> Any:
    return tuple(map(name, label)) if isinstance(label, tuple) else name(label)


def _as_text(section: Section) -> str:
    indents: dict[str, Any] = {"initial_indent": "  ", "subsequent_indent": "    "}
    parts = [section.heading, *(textwrap.fill(line, WIDTH, **indents) for line in section.lines)]
    if section.table is not None:
        parts.append(textwrap.indent(_aligned(_flat(section.table)), "  "))
    return "\n".join(line.rstrip() for part in parts for line in part.splitlines())


def _aligned(table: pd.DataFrame) -> str:
    """Numbers to the right and words to the left, allowing for wide characters."""
    columns = []
    for heading, values in table.items():
        are_words = any(cell[:1].isalpha() and cell not in ("inf", "nan") for cell in values)
        cells, pad = [str(heading), *values], str.ljust if are_words else str.rjust
        width = max(map(cell_len, cells))
        columns.append([pad(cell, width + len(cell) - cell_len(cell)) for cell in cells])
    return "\n".join(map("  ".join, zip(*columns, strict=True)))


def _as_html(section: Section) -> str:
    lines = [html.escape(line) for line in section.lines]
    if section.verdict is not None:
        colour = "#0072b2" if section.verdict else "#d55e00"
        look = f"border-left: 4px solid {colour}; padding-left: .5em"
        lines[0] = f'<strong style="{look}">{lines[0]}</strong>'
    table = "" if section.table is None else _flat(section.table).to_html(index=False, border=0)
    return (
        f"<h4>{html.escape(section.heading)}</h4>"
        + "".join(f'<p style="margin: .3em 0">{line}</p>' for line in lines)
        + f'<div style="overflow-x: auto">{table}</div>'
    )


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With the index as columns, which takes one line of headings and not two."""
    names = [each or "" for each in table.index.names]
    return table.reset_index(names=names, allow_duplicates=True)
