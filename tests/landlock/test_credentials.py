"""Logins are lent as under bubblewrap: one test for each way of lending, and some careless scripts."""

import pytest

from tests.daemon.sandbox.test_credentials import (  # noqa: F401
    npmrc,
    test_an_approved_gh_reads_the_repository_and_a_file,
    test_installing_from_a_private_registry,
    test_push_clone_and_pull,
    test_read_only_gh_is_unasked_in_a_pipeline,
    test_signing_with_gpg,
)
from tests.daemon.sandbox.test_curious_credentials import (  # noqa: F401
    test_a_client_runs_no_program_of_the_project,
    test_an_approved_upload_follows_no_link,
)
from tests.daemon.sandbox.test_project_logins import (  # noqa: F401
    test_an_approved_install_gets_the_projects_login,
    test_an_approved_push_gets_the_login_and_its_question_says_so,
)
from tests.support.logins import User


@pytest.fixture(scope="session")
def _user(tmp_path_factory):
    with User(tmp_path_factory.mktemp("remotes"), in_container=True) as user:
        yield user


@pytest.fixture
def user(_user):
    yield _user
    _user.reset()


def test_a_client_runs_nothing_that_a_command_left_in_a_cache(user):
    user.job("printf '#!/bin/sh\\necho ran' > ~/.cache/planted; chmod +x ~/.cache/planted")
    assert user.job("~/.cache/planted").stdout == "ran\n"
    env = user.with_kubectl("~/.cache/planted > found; echo looked >> found")
    user.ask("kubectl get pods", [True], base_env=env)
    assert (user.workspace / "found").read_text() == "looked\n"
