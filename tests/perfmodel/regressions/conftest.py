import json

import pytest

import perfmodel as pm


@pytest.fixture
def read(tmp_path):
    """Write a file, or several by their names, and read them."""

    def written_and_read(content, name="run-abc1234", **options):
        for path, one in (content if name is None else {name: content}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            text = one if isinstance(one, str) else json.dumps(one, indent=1)
            (tmp_path / path).write_text(text, encoding="utf-8")
        return pm.read_results(tmp_path, **options)

    return written_and_read
