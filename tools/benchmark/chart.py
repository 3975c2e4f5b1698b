"""A bar chart of the timings, as SVG."""

from html import escape

from .speed import ENGINES, Results

COLOURS = ("#1b7f5c", "#d9a400", "#a05bb1", "#5b7db1")
BAR = 15
LEFT = 90
WIDTH = 480


def draw(results: Results) -> str:
    """Each workload has its own scale, on which the slowest engine fills the width."""
    parts = []
    y = 4
    for workload, times in results.medians():
        if len(times) < 2:
            continue
        y += 22
        parts.append(f'<text x="8" y="{y - 6}" font-weight="bold">{escape(workload)}</text>')
        for kind, colour in zip(ENGINES, COLOURS):
            if kind.name not in times:
                continue
            length = WIDTH * times[kind.name] / max(times.values())
            parts += [
                f'<text x="16" y="{y + 11}">{kind.name}</text>',
                f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR - 2}"'
                f' fill="{colour}"/>',
                f'<text x="{LEFT + length + 6:.0f}" y="{y + 11}">{times[kind.name]:.2f} s</text>',
            ]
            y += BAR
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 70}" height="{y + 8}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
