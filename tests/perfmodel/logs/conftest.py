import pytest

import perfmodel as pm


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """``read(line, line, ...)`` gives the calls table of a log with these lines."""
    path = tmp_path_factory.mktemp("logs") / "run.log"

    def call(*lines, end="\n"):
        path.write_text("\n".join(lines) + end, encoding="utf-8")
        return pm.read_calls(path)

    return call
