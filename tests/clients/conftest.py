import pytest

from tests.support import clients
from tests.support.certificates import TcpDaemon


@pytest.fixture(scope="session")
def tcp_daemon():
    with TcpDaemon() as daemon:
        yield daemon


@pytest.fixture(scope="session")
def npm_project(tmp_path_factory):
    return clients.npm_project(tmp_path_factory.mktemp("npm"))


@pytest.fixture(scope="session")
def build(request, tmp_path_factory):
    """Takes a .ts or .go file, and gives the argv that runs it."""

    def build(source):
        if source.suffix == ".go":
            return clients.build_go(source, tmp_path_factory.mktemp("go"))
        return clients.build_typescript(source, request.getfixturevalue("npm_project"))

    return build
