import os

import pytest

from tests.support.bundles import BundleServer


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    server = BundleServer(tmp_path)
    yield server
    server.stop()
