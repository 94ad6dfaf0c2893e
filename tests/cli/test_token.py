"""`shellgate token`."""

import json
import stat

import pytest
from typer.testing import CliRunner

from shellgate_cli.app import build_app
from shellgate_daemon.identity import local_user
from shellgate_daemon.identity.tokens import Tokens


@pytest.fixture
def token(tmp_path):
    return lambda *words: CliRunner().invoke(
        build_app(["token"]), ["token", *words, f"--state-dir={tmp_path}"]
    )


def test_a_token_is_shown_once_listed_and_revoked(token, tmp_path):
    secret = token("create", "ci", "--role", "audit", "--role", "approve", "--expires", "2h").stdout.strip()
    token("create", "agent")
    store, stored = tmp_path / "tokens.json", Tokens(str(tmp_path)).find(secret)
    assert stored.expires - stored.created == pytest.approx(7200, abs=60)
    assert secret.removeprefix("sgt_") not in store.read_text() + token("list").stdout
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
    listed = map(json.loads, token("list", "--json").stdout.splitlines())
    assert [(row["name"], row["roles"], bool(row["expires"])) for row in listed] == [
        ("ci", ["approve", "audit"], True),
        ("agent", ["execute"], False),
    ]
    assert token("revoke", "ci").exit_code == 0
    assert [line.split()[0] for line in token("list").stdout.splitlines()] == ["NAME", "agent"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["create", "CI"], "There is a token named ci"),
        (["create", local_user().name], "belongs to the local user"),
        (["create", "a\x1bb"], "is not allowed"),
        (["create", "new", "--role", "boss"], "--role"),
        (["create", "new", "--expires", "soon"], "a whole number"),
        (["revoke", "absent"], "no token named"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(token, tmp_path, words, cause):
    token("create", "ci")
    before = (tmp_path / "tokens.json").read_text()
    result = token(*words)
    assert result.exit_code
    assert cause in result.stderr
    assert (tmp_path / "tokens.json").read_text() == before
