"""How alike the paths are. A matrix here has a row for each query path, a column for each file."""

from __future__ import annotations

import numpy as np

from cochange.analysis.prediction import names
from cochange.analysis.prediction.signals.evidence import Signals, log_scaled
from cochange.analysis.prediction.timeline import KnownBefore, Query


def likeness_signals(
    moment: KnownBefore, query: Query, spelled: np.ndarray, files: np.ndarray
) -> Signals:
    """The signals of the shortlisted ``files``. ``spelled`` holds the query's rows of `Names`."""
    listed = moment.timeline.names.rows[moment.name[files]]
    same = spelled[:, None, :] == listed[None]
    same_folder = same[..., names.FOLDER]
    same_suffix = same[..., names.SUFFIX]
    same_core = same[..., names.CORE]
    words = names.cosine(spelled[:, names.WORDS], listed[:, names.WORDS], moment.name_word_rarity)
    path_words = names.cosine(
        spelled[:, names.PATH_WORDS], listed[:, names.PATH_WORDS], moment.path_word_rarity
    )
    common_folders = same[..., names.ANCESTORS] & (listed[:, names.ANCESTORS] != names.PADDING)
    folders_apart = _depths(listed) + _depths(spelled)[:, None] - 2 * common_folders.sum(axis=2)

    def living_files_with_same(column: int) -> np.ndarray:
        return np.bincount(moment.spelling[:, column])[listed[:, column]]

    def variety_in_query(column: int) -> float:
        return len(set(spelled[:, column].tolist())) / len(spelled)

    return {
        "same_folder": same_folder.any(axis=0),
        "same_folder_share": same_folder.mean(axis=0),
        "same_suffix_share": same_suffix.mean(axis=0),
        "same_stem": same[..., names.STEM].any(axis=0),
        "same_base": same[..., names.BASE].any(axis=0),
        "same_core": same_core.any(axis=0),
        "same_core_share": same_core.mean(axis=0),
        "twin": (same_core & same_folder).any(axis=0),
        "sibling_share": (same_folder & same_suffix).mean(axis=0),
        "words_most": words.max(axis=0),
        "words_mean": words.mean(axis=0),
        "path_words_most": path_words.max(axis=0),
        "path_words_mean": path_words.mean(axis=0),
        "path_words_new": path_words[len(query.files) :].max(axis=0, initial=0),
        "distance_least": log_scaled(folders_apart.min(axis=0)),
        "distance_mean": log_scaled(folders_apart.mean(axis=0)),
        "at_top": _depths(listed) == 0,
        "folder_crowd": log_scaled(living_files_with_same(names.FOLDER)),
        "core_crowd": log_scaled(living_files_with_same(names.CORE)),
        "folders": variety_in_query(names.FOLDER),
        "cores": variety_in_query(names.CORE),
    }


def _depths(spelled: np.ndarray) -> np.ndarray:
    return np.count_nonzero(spelled[:, names.ANCESTORS], axis=1)
