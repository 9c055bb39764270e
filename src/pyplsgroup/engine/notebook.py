"""A result as HTML, for a notebook. Colours are inherited or translucent, so they suit a light or a dark theme."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd

MOST_ROWS, MOST_COLUMNS = 12, 12  # a larger table is shown by its ends
FRAME = "border-left:3px solid rgba(128,128,128,.5);padding-left:.9em;line-height:1.4"
LINE = "margin:.2em 0;max-width:60em"
FAINT = f"{LINE};opacity:.8"
WARNING = f"{LINE};padding:.2em .5em;background:rgba(230,159,0,.22)"


def _line(text: str, style: str = LINE) -> str:
    return f'<div style="{style}">{escape(text)}</div>'


def _table(title: str, table: pd.DataFrame) -> str:
    shown = table.to_html(
        max_rows=MOST_ROWS,
        max_cols=MOST_COLUMNS,
        index=any(table.index.names),
        float_format="{:.4g}".format,
        na_rep="",
        border=0,
    )
    if len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS:
        title += f" ({len(table):,} × {table.shape[1]:,} in all)"
    return f'<div style="max-width:100%;overflow-x:auto">{_line(title, "font-weight:600")}{shown}</div>'


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """With its index as the first columns, which saves a row of headings."""
    return table.reset_index(allow_duplicates=True)


def card(
    headline: str,
    lines: Iterable[str] = (),
    tables: Mapping[str, pd.DataFrame | None] | None = None,
    warnings: Iterable[str] = (),
    notes: Iterable[str] = (),
    small_print: Iterable[str] = (),
) -> str:
    """All text is escaped, and kept from MathJax. A note that is also a warning is shown once."""
    warnings = list(warnings)
    shown = [_table(title, table) for title, table in (tables or {}).items() if table is not None and table.size]
    parts = [
        _line(headline, f"{LINE};font-weight:600"),
        *map(_line, lines),
        *(_line(f"Warning: {text}", WARNING) for text in warnings),
        f'<div style="display:flex;flex-wrap:wrap;gap:.6em 2.5em;margin:.6em 0">{"".join(shown)}</div>',
        *(_line(text, FAINT) for text in small_print),
        *(_line(f"Note: {text}", FAINT) for text in notes if text not in warnings),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{FRAME}">{"".join(parts)}</div>'
