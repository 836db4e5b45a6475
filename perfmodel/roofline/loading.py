"""Which calls load a model, and so are paid for once and not in every step."""

from __future__ import annotations

import numpy as np
import pandas as pd

LOAD_PHASES = ("load", "compile")
_PRODUCTS = ("matmul", "convolution", "attention")
_PREPARING_KINDS = ("reorder", "copy", "fill", "random")
_PACKING = "(?i)pack"


def loading_calls(calls: pd.DataFrame, works: pd.DataFrame, work: np.ndarray) -> np.ndarray:
    """For each call of one run, whether it is part of loading. ``work`` is its row in ``works``.

    The log's own word counts first. Without it, the order of the calls shows what is done once.
    """
    loading = _prepared_once(works, work)[work]
    if "phase" in calls:
        loading |= calls["phase"].isin(LOAD_PHASES).to_numpy()
    return loading


def _prepared_once(works: pd.DataFrame, work: np.ndarray) -> np.ndarray:
    """For each work, whether it prepares data that later products use again and again."""
    repacks = ((works["kind"] == "reorder") | works["operator"].str.contains(_PACKING)).to_numpy()
    is_product = works["kind"].isin(_PRODUCTS).to_numpy()
    repacks = repacks & ~is_product
    prepares = repacks | works["kind"].isin(_PREPARING_KINDS).to_numpy()
    products = np.flatnonzero(is_product[work])
    if not prepares.any() or len(products) <= is_product.sum():  # no product runs twice
        return np.zeros(len(works), bool)
    last_call = np.zeros(len(works), np.int64)
    np.maximum.at(last_call, work, np.arange(len(work)))
    # The call just before the first product may well be for its input, which each step has anew.
    before_all_products = prepares & (last_call < products[0] - 1)
    return before_all_products | _outlived_by_users(repacks, work, products, last_call)


def _outlived_by_users(
    repacks: np.ndarray, work: np.ndarray, products: np.ndarray, last_call: np.ndarray
) -> np.ndarray:
    """The reorders that stop while the products which they fed go on, as often again or more.

    These are weights that are packed at first use and then kept.
    """
    reorders = np.flatnonzero(repacks[work][: products[-1]])
    next_product = products[np.searchsorted(products, reorders)]
    feeds = pd.DataFrame({"reorder": work[reorders], "user": work[next_product]})
    places_of = pd.Series(products).groupby(work[products]).indices
    outlived = np.zeros(len(repacks), bool)
    for reorder, users in feeds.groupby("reorder")["user"]:
        later_uses = 0
        for user in users.unique():
            places = products[places_of[user]]
            later_uses += len(places) - np.searchsorted(places, last_call[reorder])
        outlived[reorder] = later_uses > len(users)  # the first of them is the one that it fed
    return outlived
