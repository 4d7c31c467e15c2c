"""Write the first line chart of a report as an SVG file that stands alone, as the README needs.

python tools/chart_as_svg.py PAGE.html CHART.svg
"""

from __future__ import annotations

import re
import sys
import textwrap
from html import escape, unescape
from pathlib import Path

WIDTH, CHART_HEIGHT, MARGIN, LINE_HEIGHT, LINE_CHARACTERS = 600, 345, 16, 18, 90


def chart_as_svg(page: str) -> str:
    """The legend, the chart's note and the page's notices become lines of text below it."""
    style = _first(r"<style>(.*?)</style>", page)
    drawing = _first(r'<svg class="lines".*?>(.*?)</svg>', page)
    below = _first(r'<svg class="lines".*?</svg>(.*?)</figure>', page)
    notices = "".join(re.findall(r'<div id="notices".*?</div>', page, re.DOTALL))
    lines = [
        f'<tspan class="{kind if kind != "front" else ""}" style="fill: currentColor; '
        f'opacity: {0.3 if kind == "front" else 1}">{key}</tspan>{label}'
        for kind, key, label in re.findall(r'<li><span class="(.*?)">(.*?)</span>(.*?)</li>', below)
    ]
    for paragraph in re.findall(r"<p(?: .*?)?>(.*?)</p>", below + notices):
        lines += map(escape, textwrap.wrap(unescape(paragraph), LINE_CHARACTERS))
    texts = "".join(
        f'<text x="8" y="{CHART_HEIGHT + number * LINE_HEIGHT}">{line}</text>\n'
        for number, line in enumerate(lines, 1)
    )
    width, height = WIDTH + 2 * MARGIN, CHART_HEIGHT + len(lines) * LINE_HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif">\n'
        f"<style><![CDATA[{style}]]></style>\n"
        '<rect width="100%" height="100%" rx="6" style="fill: var(--card)"/>\n'
        f'<g class="lines" transform="translate({MARGIN} {MARGIN})">{drawing}{texts}</g>\n</svg>\n'
    )


def _first(pattern: str, page: str) -> str:
    found = re.search(pattern, page, re.DOTALL)
    if not found:
        sys.exit("error: the page has no line chart")
    return found[1]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, target = map(Path, sys.argv[1:])
    target.write_text(chart_as_svg(source.read_text(encoding="utf-8")), encoding="utf-8")
