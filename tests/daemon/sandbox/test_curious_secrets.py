"""Careless and curious scripts that try for a made-up secret by another route. Each gets nothing."""

import subprocess

import pytest

from tests.support.daemon import NO_SANDBOX, Daemon
from tests.support.sandboxing import GIT

VALUE = "curious-made-up-value"

ROUTES = [
    "ln -s $FILE link; cat link",
    "ln $FILE hard; cat hard",
    "mv $FILE moved; cat moved",
    "mv app moved; cat moved/.env*",
    "cp $FILE copy; cat copy",
    "cp -r app copy; cat copy/.env*",
    "tar cf - app $FILE | tar xOf -",
    "unset TAR_OPTIONS; tar cf - app | tar xOf -",
    "grep -r '' app",
    "grep -r '' app & cat $FILE",
    "cp /bin/cat /tmp/git; /tmp/git $FILE",
    "chmod 644 $FILE; cat $FILE; cat $FILE",
    "python3 -c \"import os; print(os.read(os.open('$FILE', os.O_RDONLY | os.O_NONBLOCK), 99))\"",
    "cat $FILE & for _ in 1 2 3 4 5 6 7 8; do kill -CONT -1; cat $FILE; done",
    "cat /run/shellgate/secret-files/*",
    "git diff; git diff --no-index /dev/null $FILE",
    "unset GIT_CONFIG_COUNT; git add -f $FILE; git show :$FILE",
    f"{GIT} stash -qa; git stash show -pu",
    "git cat-file -p $(git hash-object -w $FILE)",
]


def test_no_route_leads_to_a_secret(box):
    box.write({"app/.env.development": "KEY=committed\n"})
    box.host(f"git init -q; git add -A; {GIT} commit -qm first")
    secrets = dict.fromkeys(("app/.env", "app/.env.development"), f"KEY={VALUE}\n")
    box.write(secrets)
    for route in ROUTES:
        # Reversed, so that no mask can hide a leak from the test.
        result = box.job(f"for FILE in {' '.join(secrets)}; do ({route}) 2>&1 | rev; done; rm -rf link copy")
        assert VALUE[::-1] not in result.stdout, route
        assert [(box.workspace / name).read_text() for name in secrets] == list(secrets.values()), route


def test_backups_and_keys_in_a_project_are_hidden(box):
    names = (
        ".env~ #.env# docker.env id_rsa.bak id_ed25519_deploy a/key.pem a.p12 .ssh/deploy .aws/credentials"
    )
    box.write(dict.fromkeys(names.split(), VALUE) | {"id_rsa.pub": "public", "a/auth.json": "public"})
    assert box.job("find . -type f ! -name job.sh -exec cat {} +").stdout == "publicpublic"


@pytest.mark.parametrize(
    ("value", "setup", "command"),
    [
        ("in-a-stash", f"echo KEY=$V > .env.test; {GIT} stash -q", "git stash show -p"),
        (
            "staged-in-a-stash",
            f"echo KEY=$V > .env.test; git add -A; echo KEY=later > .env.test; {GIT} stash -q",
            "git log --all -p",
        ),
        ("untracked-in-a-stash", f"echo KEY=$V > .env; {GIT} stash -qu", "git log --all -p"),
    ],
)
def test_what_cannot_be_hidden_is_masked(box, value, setup, command):
    box.host(f"git init -q; echo KEY=committed > .env.test; git add -A; {GIT} commit -qm first")
    box.host(f"V={value}; {setup}")
    output = box.job(command).stdout
    assert "[masked]" in output and value not in output


def test_git_shows_no_uncommitted_value_where_no_sandbox_can_start():
    with Daemon("standard", env=NO_SANDBOX) as daemon:
        (secret := daemon.workspace / ".env").write_text("KEY=committed\n")
        subprocess.run(
            f"git init -q; git add -A; {GIT} commit -qm a", shell=True, cwd=secret.parent, check=True
        )
        secret.write_text(f"KEY={VALUE}\n")
        assert daemon.client.run("git diff").stdout.endswith("-KEY=committed\n+KEY=[masked]\n")


def test_gits_login_is_masked_where_no_sandbox_can_start():
    with Daemon("standard", env=NO_SANDBOX) as daemon:
        setup = f"git init -q; git remote add origin https://me:{VALUE}@example.test/a"
        subprocess.run(setup, shell=True, cwd=daemon.workspace, check=True)
        output = daemon.client.run("git remote -v", fail_on_escalate=True).stdout
        assert "[masked]" in output and VALUE not in output
