"""Writing a small synthetic graph, and reading off its cost."""

import perfmodel as pm
from cochange.common.notes import notes_of


def hlo(body, before=""):
    return f"HloModule m\n{before}\nENTRY main {{\n{body}\n}}\n"


def total(text, column="matrix_flops", **options):
    count = pm.cost_graph(pm.read_graph(text, **options))[column]
    return None if count.hasnans else count.sum()


def said(text, **options):
    return " ".join(notes_of(pm.cost_graph(pm.read_graph(text, **options))))
