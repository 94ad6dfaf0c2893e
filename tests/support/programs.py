"""Optional programs: a missing one skips a test for users, and fails it in CI."""

import os
import shutil

import pytest


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")
