"""Where the examples in ``data/`` are, in a checkout and in an installed wheel."""

from pathlib import Path

from cochange.common.errors import CochangeError

PREFIX = "example:"


def data_folder() -> Path:
    """The folder of shipped data."""
    package = Path(__file__).resolve().parents[1]
    in_a_wheel = package / "data"
    in_a_checkout = package.parent / "data"
    return in_a_wheel if in_a_wheel.is_dir() else in_a_checkout


def example_path(source: str, suffix: str) -> Path:
    """The file behind ``example:NAME``, which is ``data/NAME`` + ``suffix``."""
    paths = sorted(data_folder().glob(f"*{suffix}"))
    known = {path.name.removesuffix(suffix): path for path in paths}
    name = source.removeprefix(PREFIX)
    if name not in known:
        choices = ", ".join(PREFIX + other for other in known)
        raise CochangeError(f"There is no example {name!r} of this kind. Try {choices}.")
    return known[name]
