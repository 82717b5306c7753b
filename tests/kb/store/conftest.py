from contextlib import ExitStack
from itertools import count

import pytest

from tests.durability.material import opened
from tests.postgres import running_postgres


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_kb(request, tmp_path):
    """Makes empty knowledge bases, on each database in turn."""
    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    numbers = count()
    with ExitStack() as stack:
        yield lambda model="none": stack.enter_context(
            opened(tmp_path / f"kb{next(numbers)}", model, database_url=server and server.new_database())
        )


@pytest.fixture
def kb(new_kb):
    return new_kb()
