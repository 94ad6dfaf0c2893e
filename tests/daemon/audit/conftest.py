from contextlib import closing

import pytest

from shellgate_daemon.audit.log import AuditLog


@pytest.fixture
def state(tmp_path):
    return str(tmp_path / "state")


@pytest.fixture
def log(state):
    with closing(AuditLog(state)) as opened:
        yield opened
