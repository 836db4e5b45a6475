"""Where the examples in ``data/`` are, in a checkout and in an installed wheel."""

from pathlib import Path

from cochange.common.errors import CochangeError

PREFIX = "example:"


def data_folder() -> Path:
    """The folder of shipped data."""
    package = Path(__file__).resolve().parents[1]
    return package / "data" if (package / "data").is_dir() else package.parent / "data"


def example_path(source: str, suffix: str) -> Path:
    """The file behind ``example:NAME``, which is ``data/NAME`` + ``suffix``."""
    known = {
        path.name.removesuffix(suffix): path for path in sorted(data_folder().glob(f"*{suffix}"))
    }
    name = source.removeprefix(PREFIX)
    if name not in known:
        raise CochangeError(
            f"There is no example {name!r} of this kind. Try {', '.join(PREFIX + n for n in known)}."
        )
    return known[name]
