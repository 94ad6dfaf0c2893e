"""What a confined command sees, given the files in a home folder and the caller's environment."""

import os
from pathlib import Path

import pytest

from shellgate_policy.isolation.settings_files import without_credentials
from shellgate_policy.isolation.visible import visible
from shellgate_policy.toolchains import toolchains

PROGRAM = "#!/bin/sh\n"
PYTHON = {"py/bin/python": PROGRAM, "py/lib/python3.12/os.py": ""}


def view(home, files, **environ):
    """A Path value is a link. `~` in a text stands for the home folder."""
    (home / "code/app").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(home / content)
        else:
            path.write_text(content.replace("<home>", str(home)))
            path.chmod(0o755 if content == PROGRAM else 0o644)
    environ = {"HOME": "~", "PATH": "/nowhere", **environ}
    return visible(f"{home}/code/app", {name: text.replace("~", str(home)) for name, text in environ.items()})


@pytest.mark.parametrize(
    ("environ", "shown", "absent"),
    [
        ({"PATH": "~"}, {"tool": PROGRAM}, {"notes": "", "code/other/a": ""}),
        ({"PATH": "~/code"}, {}, {"code/other/a": ""}),
        ({"PATH": "~/code/other"}, {"code/other/run": PROGRAM}, {"code/other/.env": PROGRAM}),
        ({"PATH": "~/code/other/bin"}, {"code/other/bin/run": PROGRAM}, {"code/other/lib/a": ""}),
        ({"PATH": "~/bin"}, {"bin/run": PROGRAM}, {"bin/tokens.txt": "", "bin/project/a": ""}),
        (
            {"PATH": "~/.local/bin"},
            {".local/bin/n": PROGRAM, ".local/include/node/a": ""},
            {".local/share/a": ""},
        ),
        ({"PATH": "~/bin"}, {"bin/run": Path("code/cli/run"), "code/cli/run": PROGRAM}, {"code/cli/a": ""}),
        ({"PATH": "~/jdk/bin"}, {"jdk/bin/java": PROGRAM, "jdk/lib/jvm.cfg": "", "jdk/conf/a": ""}, {}),
        ({"PATH": "~/v/bin"}, {"v/bin/a": PROGRAM, "v/pyvenv.cfg": "home = <home>/py/bin", **PYTHON}, {}),
        ({"PATH": "~/o/bin"}, {"o/bin/a": PROGRAM}, {"o/pyvenv.cfg": "", "o/.git/HEAD": "", "o/a": ""}),
        ({}, {"code/app/.venv/pyvenv.cfg": "home = <home>/py/bin", **PYTHON}, {}),
        ({}, {"code/app/.venv/pyvenv.cfg": "home = <home>/code/other/bin"}, {"code/other/bin/a": PROGRAM}),
        ({"PATH": "~/code/app/bin"}, {}, {"code/app/bin": Path("private"), "private/a": PROGRAM}),
        ({"PATH": "~/code/app/bin"}, {}, {"code/app/bin/a": Path("private/a"), "private/a": PROGRAM}),
        ({}, {".pyenv/shims/a": "", ".nvm/versions/a": "", ".sdkman/candidates/a": ""}, {".ssh/id": ""}),
        ({}, {".cargo/bin/a": "", ".cargo/registry/a": ""}, {".cargo/credentials.toml": ""}),
        ({}, {"go/pkg/mod/a": "", ".m2/repository/a": ""}, {"go/src/a": "", ".m2/settings-security.xml": ""}),
        ({"RUSTUP_HOME": "~/rust"}, {"rust/toolchains/a": ""}, {".rustup/a": ""}),
        ({"PYENV_ROOT": "~", "JAVA_HOME": "~/code"}, {}, {"notes": "", "code/other/a": ""}),
        ({}, {".pip/pip.conf": "find-links = <home>/wheels", "wheels/a": ""}, {}),
        (
            {},
            {
                ".gitconfig": '[includeIf "gitdir:~/code/"]\r\n\tPath = git/work ; mine\r\n',
                "git/work": '[core]\n excludesFile = "~/git/my ignore"\n[include] path = ../.gitconfig',
                "git/my ignore": "",
            },
            {"git/other": "", ".git-credentials": "", ".config/git/credentials": ""},
        ),
        ({}, {}, {".git/HEAD": "", ".git/objects/a": "", "notes": ""}),
    ],
)
def test_what_is_shown(tmp_path, monkeypatch, environ, shown, absent):
    monkeypatch.setenv("HOME", str(tmp_path))
    found = view(tmp_path, shown | absent, **environ)
    assert {name for name in shown | absent if found.shows(os.path.realpath(tmp_path / name))} == set(shown)


def test_the_answer_is_kept_until_the_files_change(tmp_path):
    first = view(tmp_path, {})
    assert view(tmp_path, {"code/app/new": "", "notes": ""}) is first
    assert view(tmp_path, {".nvm/a": ""}).shows(f"{tmp_path}/.nvm/a")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("index-url = https://me:SECRET@example.test/simple", "index-url = https://example.test/simple"),
        ('[url "https://SECRET@example.test/"]', '[url "https://example.test/"]'),
        ("[github]\n\ttoken = SECRET\n[user]\n\tsigningKey = A1", "[github]\n\n[user]\n\tsigningKey = A1"),
        ("\textraHeader = Authorization: Bearer SECRET", ""),
        ("<id>a</id><password>\nSECRET\n</password>", "<id>a</id>"),
        ("nexusPassword=SECRET\r\norg.gradle.caching=true", "\norg.gradle.caching=true"),
        ("//example.test/:_authToken=SECRET", ""),
        ("  npmAuthToken: SECRET", ""),
        ("GITHUB_PAT=SECRET\nossrhPw=SECRET\ncompat=1", "\n\ncompat=1"),
        ("signingKey=SECRET\\\n SECRET\na=b", "\na=b"),
        ("signingkey = ~/.ssh/a.pub", "signingkey = ~/.ssh/a.pub"),
        ("proxy = me:SECRET@proxy:80", "proxy = proxy:80"),
        ('DB = "postgres://me:SECRET@db/a"', 'DB = "postgres://db/a"'),
        ('[url "ssh://git@example.test:22/"]', '[url "ssh://git@example.test:22/"]'),
        ("insteadOf = git@example.test:a/", "insteadOf = git@example.test:a/"),
        ("index-url = https://example.test/a?key=SECRET", "index-url = https://example.test/a?"),
        ("a = !curl -u me:SECRET -H 'A: Bearer SECRETSECRET'", "a = !curl  -H 'A: '"),
        (f"A = 'ghp_{'SECRET' * 6}'", "A = ''"),
        ("  - https://example.test/t/SECRET-SECRET-SECRET-1/main", "  - https://example.test/t/main"),
    ],
)
def test_credentials_are_cut_out_of_settings(text, shown):
    assert without_credentials(text) == shown


def test_every_path_of_a_toolchain_is_absolute():
    for toolchain in toolchains({"HOME": "/home/a"}):
        paths = (*toolchain.installs, *toolchain.folders, *toolchain.settings, *toolchain.caches)
        assert all(path.startswith("/") and "$" not in path for path in (*paths, *toolchain.credentials))
