"""Which calls load a model, and so are paid for once and not in every step."""

from __future__ import annotations

import numpy as np
import pandas as pd

LOAD_PHASES = ("load", "compile")
_PRODUCTS = ("matmul", "convolution", "attention")
_PREPARING_KINDS = ("reorder", "copy", "fill", "random")
_PACKING = "(?i)pack"


def loading_calls(
    calls: pd.DataFrame, shapes: pd.DataFrame, shape_of_call: np.ndarray
) -> np.ndarray:
    """For each call of one run, whether it is part of loading.

    The log's own word counts first. Without it, the order of the calls shows what is done once.
    """
    loading = _prepared_once(shapes, shape_of_call)[shape_of_call]
    if "phase" in calls:
        loading |= calls["phase"].isin(LOAD_PHASES).to_numpy()
    return loading


def _prepared_once(shapes: pd.DataFrame, shape_of_call: np.ndarray) -> np.ndarray:
    """For each shape, whether it prepares data that later products use again and again."""
    repacks = ((shapes["kind"] == "reorder") | shapes["operator"].str.contains(_PACKING)).to_numpy()
    is_product = shapes["kind"].isin(_PRODUCTS).to_numpy()
    repacks = repacks & ~is_product
    prepares = repacks | shapes["kind"].isin(_PREPARING_KINDS).to_numpy()
    products = np.flatnonzero(is_product[shape_of_call])
    if not prepares.any() or len(products) <= is_product.sum():  # no product runs twice
        return np.zeros(len(shapes), bool)
    last_call = np.zeros(len(shapes), np.int64)
    np.maximum.at(last_call, shape_of_call, np.arange(len(shape_of_call)))
    # The call just before the first product may well be for its input, which each step has anew.
    before_all_products = prepares & (last_call < products[0] - 1)
    return before_all_products | _outlived_by_users(repacks, shape_of_call, products, last_call)


def _outlived_by_users(
    repacks: np.ndarray, shape_of_call: np.ndarray, products: np.ndarray, last_call: np.ndarray
) -> np.ndarray:
    """The reorders that stop while the products which they fed go on, as often again or more.

    These are weights that are packed at first use and then kept.
    """
    reorders = np.flatnonzero(repacks[shape_of_call][: products[-1]])
    next_product = products[np.searchsorted(products, reorders)]
    feeds = pd.DataFrame({"reorder": shape_of_call[reorders], "user": shape_of_call[next_product]})
    places_of = pd.Series(products).groupby(shape_of_call[products]).indices
    outlived = np.zeros(len(repacks), bool)
    for reorder, users in feeds.groupby("reorder")["user"]:
        later_uses = 0
        for user in users.unique():
            places = products[places_of[user]]
            later_uses += len(places) - np.searchsorted(places, last_call[reorder])
        outlived[reorder] = later_uses > len(users)  # the first of them is the one that it fed
    return outlived
