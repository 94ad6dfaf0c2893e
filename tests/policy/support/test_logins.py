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
        "\turl = https://{}:x-oauth-basic@example.test/a.git",
        "\turl = https://{}:@example.test/a.git",
        "\turl = https://me:a$b@{}@example.test/a.git",
        "REDIS=redis://:{}@example.test",
        "//example.test/:_authToken={}",
        "#//example.test/:_authToken={}",
        "//example.test/:_password=/A{}==",
        '# export DB_PASSWORD="Xk9#m$v!{}"',
        "SECRET_KEY_BASE={}",
        "SECRETKEY=-{}",
        'API_KEY="${{API_KEY:-{}}}"',
        'API_KEY = {{ value = "{}", redact = true }}',
        '"Bash(curl -u admin:{} localhost)"',
        "\turl = https://me@example.test:{}@example.test/a.git",
        "API_KEY_PROD={} # the real one",
        "SLACK_WEBHOOK_URL=https://hooks.example.test/A/{}",
        '"Bash(API_KEY={} npm test)",',
        '"--api-key",\n  "{}"',
        '"url": "https://example.test/mcp?a=b&apiKey={}"',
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
    assert logins_in(text)
    assert VALUE not in shown and not logins_in(shown)
    assert with_logins_of(text, f"[added]\n{shown}") == f"[added]\n{text}"


@pytest.mark.parametrize(
    "line",
    [
        "\turl = git@example.test:team2026/a.git",
        "\turl = ssh://git@example.test:2222/a.git",
        "\turl = https://team2026@example.test/a.git",
        "\turl = https://firstname.lastname2026@example.test/a.git",
        "\turl = https://my-company-engineering2@dev.azure.com/my-company-engineering2/p/_git/r",
        '[branch "sk-PROJ-1234-fix-slow-start-up"]',
        '[branch "dependabot/npm_and_yarn-security-group-5a1b2c3d4e"]',
        '"API_KEY": "${env:CONTEXT7_API_KEY}", "token": "${input:context7-api-key}", "key": "{env:A7_KEY}"',
        'env_key = "E2B_API_KEY"',
        '"-e", "API_KEY", "mcp/context7"',
        "TOKEN=$(aws sts --region us-east-1) PASS=$(pass show work/auth0-dev) KEY=op://vault1/A/key",
        "SSH_KEY=keys/id_ed25519 GOOGLE_APPLICATION_CREDENTIALS=gcp-sa-2024.json AUTH_CLIENT_ID=4f9c1e7a22d0",
        "DATABASE_URL=postgres://postgres:postgres@localhost/app",
        "\tsigningKey = key::ssh-ed25519 AAAAC3NzaC1lZDI1NTE5",
        '[tasks."auth:e2e-tests"]',
        "AUTH_URL=localhost:3000 ACCESS_TOKEN_EXPIRES_IN=15minutes WEBHOOK_URL=http://localhost:3000/Hook",
        "TOKEN=$(gcloud secrets versions access latest --secret=api-token-v2)",
        "GITHUB_TOKEN=ghp_your_personal_access_token_here",
        "\turl = ssh://firstnamelastname1985@example.test:29418/a",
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


def test_no_login_is_put_back_into_another_setting():
    original = f"\turl = https://me:{VALUE}@example.test/a\n"
    assert VALUE not in with_logins_of(original, "\tname = \\\n" + with_placeholders(original))


@pytest.mark.parametrize(
    "piece", ["key:", "key=", 'key="', "--key ", "://a:", "sk-a-", "://a@", "key=${", " -u a", "\nBUNDLE_"]
)
def test_a_long_line_of_names_is_searched_to_its_end(piece):
    assert VALUE in logins_in(f"{piece * 40_000}\ntoken={VALUE}")


def test_only_the_password_of_a_url_is_replaced():
    text = f"url = https://x-access-token:{VALUE}@example.test/a.git"
    assert with_placeholders(text) == text.replace(VALUE, "hidden-login-1")


@pytest.mark.parametrize("ending", ["\n", "\\n"])
def test_a_private_key_is_found(ending):
    lines = ["key=-----BEGIN PRIVATE KEY-----", "MadeUp+" * 9, "-----END PRIVATE KEY-----"]
    assert logins_in(ending.join(lines)) == {lines[1]}
