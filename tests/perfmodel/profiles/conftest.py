import pytest
from places import SAMPLES
from repos import Repo

import cochange as cc
import perfmodel as pm

ADA = "Ada Lovelace <ada@example.org>"
BEN = "Ben Okri <ben@example.org>"
CY = "Cy Twombly <cy@example.org>"


@pytest.fixture(scope="session")
def recordings():
    """What perf, py-spy and cProfile recorded of the programs in its folder ``program``.

    callgrind, Node and Go recorded those in ``others``. The files in ``synthetic`` are made up.
    """
    return SAMPLES / "profiles"


@pytest.fixture(scope="session")
def program(recordings):
    folder = recordings / "program"
    files = [path for path in folder.rglob("*.*") if "__pycache__" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture(scope="session")
def demo(program, tmp_path_factory):
    """The programs' repository.

    Cy wrote the trees, and left. Ada wrote the rest, but for Ben's Mesh and Encoder's loop.
    """
    repo = Repo(tmp_path_factory.mktemp("profiled") / "demo")
    repo.commit(files={path: program[path] for path in ("src/tree.cpp", "app/tree.py")}, author=CY)
    first = program | {"app/model.py": program["app/model.py"].replace("6 * UNIT", "UNIT + 1")}
    first["app/model.py"] = first["app/model.py"].replace("total ^= number", "total += number", 1)
    del first["src/mesh.cpp"]
    repo.commit(files=first, author=ADA, days=500)
    for number in range(4):
        repo.commit(files={"app/model.py": f"{first['app/model.py']}\nV = {number}\n"}, author=ADA)
    repo.commit(files=program, author=BEN)
    return repo


@pytest.fixture(scope="session")
def history(demo):
    return cc.mine(demo)


@pytest.fixture
def read(tmp_path):
    def read_text(content, **options):
        path = tmp_path / "profile"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return pm.read_profile(path, **options)

    return read_text
