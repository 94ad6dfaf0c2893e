"""Which settings hold a login, and that showing a file without them loses nothing."""

import pytest

from shellgate_policy.support.logins import holds_login, logins_in, with_logins_of, with_placeholders

VALUE = "made-up-7d41c09be25a6f38"


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
@pytest.mark.parametrize(
    "line",
    [
        "\turl = https://me:{}@example.test/a.git",
        "\turl = https://{}@example.test/a.git",
        "\textraheader = AUTHORIZATION: basic {}==",
        "//example.test/:_authToken={}",
        '    npmAuthToken: "{}"',
        'BUNDLE_GEMS__EXAMPLE__TEST: "me:{}"',
        "export api_token='{}'",
        '      "Authorization": "Bearer {}",',
        '{{"servers": {{"a": {{"env": {{"API_KEY": "{}"}}}}}}}}',
        '"args": ["serve", "--api-key", "{}"]',
        '"args": ["serve", "--token={}"]',
        'env = {{ API_KEY = "{}" }}',
    ],
)
def test_a_login_is_found_hidden_and_put_back(line, ending):
    text = "[first]\n" + line.format(VALUE) + ending
    shown = with_placeholders(text)
    assert logins_in(text) == {VALUE}
    assert VALUE not in shown and not logins_in(shown)
    assert with_logins_of(text, f"[added]\n{shown}") == f"[added]\n{text}"


@pytest.mark.parametrize(
    "line",
    [
        "\turl = git@example.test:team2026/a.git",
        "\turl = ssh://git@example.test:2222/a.git",
        "\turl = https://team2026@example.test/a.git",
        "\turl = https://firstname.lastname2026@example.test/a.git",
        "\tsigningkey = 3AA5C34371567BD2",
        "\tsslKey = /etc/keys/client2026.pem",
        '[branch "fix/token-refresh2026"]',
        "\tmerge = refs/heads/sk-1234-mend-the-slow-start-up",
        "//example.test/:_authToken=${NPM_TOKEN2}",
        "export API_KEY=$OTHER_KEY_2026",
        'BUNDLE_BUILD__PG: "--with-pg-config=pg16/bin/pg_config"',
    ],
)
def test_ordinary_settings_hold_none(line):
    assert not logins_in(line)


def test_a_file_that_is_too_long_to_search_counts_as_holding_one(tmp_path):
    (file := tmp_path / ".npmrc").write_text("#\n" * (128 << 10))
    assert not holds_login(str(file))
    file.write_text("#\n" * (128 << 10) + "#")
    assert holds_login(str(file))
