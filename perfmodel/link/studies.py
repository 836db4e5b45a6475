"""The published address of the ownership studies, which live in `perfmodel.studies.ownership`."""

from perfmodel.studies.ownership import (
    FOLDER,
    calibration,
    flexflow_links,
    numpy_links,
    numpy_timings,
    zendnn_links,
)

__all__ = [
    "FOLDER",
    "calibration",
    "flexflow_links",
    "numpy_links",
    "numpy_timings",
    "zendnn_links",
]
