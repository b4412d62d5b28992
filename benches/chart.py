"""A plain SVG bar chart of ratios, with a line at 1."""

LEFT, TOP, WIDTH, STEP = 130, 34, 420, 22


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    scale, bottom = WIDTH / max(1, *ratios.values()), TOP + STEP * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LEFT}" y="20" font-weight="bold">{title}</text>',
        f'<path d="M{LEFT + scale:.0f} {TOP - 4}V{bottom + 2}" stroke="#bbb"/>',
        f'<text x="{LEFT + scale:.0f}" y="{bottom + 16}" text-anchor="middle">peer</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y, width = TOP + STEP * row, round(max(ratio, 0) * scale)
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{width}" height="16" fill="#3b7dd8"/>',
            f'<text x="{LEFT + width + 6}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
