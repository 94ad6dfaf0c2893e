"""The files of `mktemp` and `<(...)` are judged by where they lie, and their names stay unknown."""

import pytest

FOLDER = "d=$(mktemp -d); "
# Runs `other` unless $x is the example name, which it never is in a real shell.
TAKE_APART = "x=${x#/tmp/tmp.XXXXXXXXXX}; ${x:+other} echo"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("diff <(ls) <(ls -a) | tee >(wc -l)", "allow"),
        ("grep --file=<(echo a) notes.txt", "allow"),
        ('f() { cat "$1"; }; f <(ls)', "allow"),
        ('t=$(mktemp --suffix=.json); sort a > $t.sorted; rm "$t"', "allow"),
        (FOLDER + "cd $d && git init && echo a > f; rm -rf $d", "allow"),
        (FOLDER + 'go build -o "$d/app" . && "$d/app"', "allow"),
        (FOLDER + "go test -coverprofile=$d/c.out ./...", "allow"),
        (FOLDER + "cat $d/.env", "deny"),
        (FOLDER + "cd $d && cat .env", "deny"),
        (FOLDER + "cat $d/../../opt/a", "escalate"),
    ],
)
def test_the_file_is_judged(project, command, verdict):
    assert project.verdict(project.load(), command) == verdict


@pytest.mark.parametrize(
    "command",
    [
        "set -- <(:) <(:); cat f${2##*/}",
        "sh -c 'cat f${2##*/}' _ <(:) <(:)",
        "cat <(:) ./<(:)",
        "cat $(basename <(:))",
        f"x=$(mktemp); {TAKE_APART}",
        FOLDER + f"cd $d && {{ x=$PWD; {TAKE_APART}; }}",
        FOLDER + f"env -C $d bash -c 'x=$(pwd); {TAKE_APART}'",
        FOLDER + f'eval "x=$d"; {TAKE_APART}',
    ],
)
def test_the_name_is_not_known(project, command):
    assert project.verdict(project.load(), command) == "escalate"


@pytest.mark.parametrize(
    "maybe_nothing",
    [
        "TMPDIR=/tmp/missing mktemp -d",
        "mktemp -t too-few-X",
        "mktemp --suffix=/a",
        "mktemp -d | grep nothing",
        "mktemp -d | head -0",
        "mktemp -d >/dev/null",
    ],
)
def test_a_name_that_may_be_missing_places_nothing(project, maybe_nothing):
    assert project.verdict(project.load(), f'd=$({maybe_nothing}); cat "$d/opt/a"') == "escalate"
