import colorsys

from app.model import UNIT


def walk(depth):
    if depth:
        walk(depth - 1)
    total = 0
    for number in range(UNIT):
        total ^= number


def save():
    for _ in range(100_000):
        colorsys.rgb_to_hls(0.1, 0.5, 0.9)
