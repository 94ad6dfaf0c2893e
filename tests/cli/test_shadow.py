"""`shellgate shadow`, with no daemon running."""

import re

import pytest

from tests.support.daemon import ALLOW_ALL
from tests.support.docs import ROOT, run_page
from tests.support.programs import require
from tests.support.terminal import Terminal


@pytest.fixture
def shadow_id(home):
    require("bwrap")
    done = home.shellgate("run", "--sandbox", "shadow", "echo hello > a.txt")
    return re.search(r"shadow ([0-9a-f]{16})", done.stderr)[1]


def test_diff_then_apply(home, shadow_id):
    assert home.shellgate("shadow", "diff", shadow_id).stdout.endswith("+++ b/a.txt\n@@ -0,0 +1 @@\n+hello\n")
    elsewhere = home.path / "elsewhere"
    elsewhere.mkdir()
    assert "is not served" in home.shellgate("shadow", "apply", shadow_id, cwd=elsewhere).stderr
    assert home.shellgate("shadow", "apply", shadow_id).stdout == "added     a.txt\n"
    assert (home.workspace / "a.txt").read_text() == "hello\n"


def test_discard(home, shadow_id):
    assert home.shellgate("shadow", "discard", shadow_id).returncode == 0
    done = home.shellgate("shadow", "diff", shadow_id)
    assert (done.returncode, "no shadow" in done.stderr, list(home.workspace.iterdir())) == (2, True, [])


def test_an_escalation_is_asked_at_a_terminal_and_refused_elsewhere(home, shadow_id):
    policy = home.write_policy(ALLOW_ALL | {"rules": [{"decision": "escalate", "write": "*.txt"}]})
    assert home.shellgate("shadow", "apply", "--policy", policy, shadow_id).returncode == 126
    with Terminal(home, "shadow", "apply", "--policy", policy, shadow_id) as terminal:
        terminal.expect("[y]")
        terminal.type("y\n")
        terminal.expect("added")


@pytest.mark.parametrize("page", ["sandbox.md", "shadow.md"])
def test_the_pages_run_as_written(home, page):
    require("bwrap")
    run_page(ROOT / "docs" / page, home)
