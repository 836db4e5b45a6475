"""The colours of figures and pages: Okabe and Ito's colour-blind-safe set, then two of Tol's."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
GREY = "#9AA0A6"
MUTED = "#5F6368"
INK = "#202124"
GRID = "#E8EAED"

# From light to dark: OrRd and Blues of Cynthia Brewer's ColorBrewer.
REDS = "fff7ec fee8c8 fdd49e fdbb84 fc8d59 ef6548 d7301f b30000 7f0000"
BLUES = "f7fbff deebf7 c6dbef 9ecae1 6baed6 4292c6 2171b5 08519c 08306b"


def shade(ramp: str, darkness: float) -> str:
    """The colour that lies so far along a ramp, from 0 to 1."""
    steps = [bytes.fromhex(step) for step in ramp.split()]
    place = min(darkness, 1) * (len(steps) - 1)
    at = min(int(place), len(steps) - 2)
    ends = zip(steps[at], steps[at + 1], strict=True)
    return "#" + bytes(round(light + (dark - light) * (place - at)) for light, dark in ends).hex()
