import pytest

from tests.support.certificates import TcpDaemon
from tests.support.daemon import ALLOW_ALL


@pytest.fixture(scope="session")
def _tcp_daemon():
    with TcpDaemon() as daemon:
        yield daemon


@pytest.fixture
def tcp(_tcp_daemon):
    """A daemon that takes tokens on TCP."""
    yield _tcp_daemon
    _tcp_daemon.set_policy(ALLOW_ALL)
