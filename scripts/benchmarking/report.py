"""From single measurements to Markdown tables."""

import pandas as pd

from benchmarking.rows import ROWS
from ulmfit.markup import markdown


def timing(runs: pd.DataFrame) -> str:
    """The median, then the fastest and the slowest."""
    seconds = runs["seconds"]
    return f"{seconds.median():.3g}" + (f" ({seconds.min():.3g}-{seconds.max():.3g})" if len(seconds) > 1 else "")


def table(results: pd.DataFrame) -> str:
    """A line for each row and size that both sides have finished."""
    lines = []
    for name, row in ROWS.items():
        plain = next(key for key, other in ROWS.items() if (other.work, other.data) == (row.work, row.data))
        for size in row.amounts:
            ours, stock, autocast = (
                results[(results["row"] == key) & (results["size"] == size) & (results["side"] == side)]
                for key, side in ((name, "ours"), (plain, "stock"), (plain, "autocast"))
            )
            if ours.empty or stock.empty:
                continue
            share = (ours["operations"] / ours["seconds"] / ours["peak"]).median()
            memory = " / ".join(f"{runs['memory'].median() / 1e9:.2f}" for runs in (stock, ours))
            lines.append(
                {
                    "Work": row.title,
                    "Size": f"`{size}`",
                    "Texts": f"{ours['texts'].iloc[0]:,}",
                    "Stock, s": timing(stock),
                    "Stock with autocast, s": timing(autocast) if len(autocast) else "",
                    "ulmfit, s": timing(ours),
                    "Times as fast": f"**{stock['seconds'].median() / ours['seconds'].median():.2f}**",
                    "Share of peak": f"{share:.0%}" if share > 0 else "",
                    "GB, stock / ulmfit": memory if row.trains else "",
                }
            )
    peak = results["peak"][results["peak"] > 0].median() / 1e9
    footer = f"\n\nMatrix-product peak: {peak:,.0f} GFLOP/s." if peak > 0 else ""
    return markdown(lines) + footer
