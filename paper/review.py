"""FlexFlow's architecture, from its history."""

import functools

import cochange as cc


@functools.cache
def history() -> cc.History:
    return cc.select(cc.mine("example:flexflow"), exclude=["examples/", "tests/"])


@functools.cache
def pairs():
    return cc.pairs(history())


@functools.cache
def hotspots():
    return cc.hotspots(history())


FIGURES = {
    "flexflow-coupling": lambda: cc.plot.coupling(pairs()),
    "flexflow-hotspots": lambda: cc.plot.hotspots(hotspots(), top=60),
    "flexflow-ownership": lambda: cc.plot.ownership(
        cc.owners(history()), hotspots()["path"].head(12)
    ),
    "flexflow-structure": lambda: cc.plot.structure_matrix(cc.structure_matrix(history()), top=10),
    "flexflow-timeline": lambda: cc.plot.timeline(cc.timeline(history())),
}
TABLES = {
    "flexflow-pairs": lambda: pairs().head(10)[
        ["file_a", "file_b", "shared", "jaccard", "lift", "q_value"]
    ],
    "flexflow-hotspots": lambda: hotspots().head(10)[
        ["path", "commits", "lines", "authors", "owner_share"]
    ],
}
