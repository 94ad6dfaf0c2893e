"""A real shell does nothing that the walk did not predict, unless the walk flagged the script.

SHELLGATE_DIFFERENTIAL_SCRIPTS and SHELLGATE_DIFFERENTIAL_SEED choose a longer or another run.
SHELLGATE_OLD_BASH is the path of a bash 3.2, such as macOS's /bin/bash. No registry offers one for Linux.
"""

import contextlib
import os
import random
import select
import shutil
import signal
import subprocess

import pytest

from shellgate_policy.model.actions import Write
from shellgate_policy.support.budget import OverBudgetError
from tests.support.programs import require
from tests.support.scripts import generate
from tests.support.walking import walked

SCRIPTS = int(os.environ.get("SHELLGATE_DIFFERENTIAL_SCRIPTS", "600"))
SEED = int(os.environ.get("SHELLGATE_DIFFERENTIAL_SEED", "1"))
OLD_BASH = os.environ.get("SHELLGATE_OLD_BASH")

FILES = {"a1": "a\nb c\n", "b1": "", "d/a2": ""}
# bash calls this in place of each program, since PATH holds none. `m` succeeds, and all others fail.
MARKER = r"""
command_not_found_handle() {
    set +eu
    local exported=
    [[ -v x && ${x@a} == x ]] && exported="=$x"
    printf '%s\0' "$PWD" "$exported" "$@" > "$LOG/$BASHPID"
    echo 'o p'
    [[ $1 == m ]]
}
"""
# For the other shells, PATH holds the two markers.
MARKER_PROGRAM = r"""
printf '%s\0' "$PWD" "${x+=}$x" "${0##*/}" "$@" > "$LOG/$$"
echo 'o p'
[ "${0##*/}" = m ]
"""


class RealShell:
    def __init__(self, root, program):
        self.is_old = program.startswith("old ")
        self.dialect = "sh" if program == "dash" else program.removeprefix("old ")
        self.program = str(root / self.dialect) if self.is_old else require(program)
        if self.is_old:
            os.symlink(OLD_BASH or pytest.skip("SHELLGATE_OLD_BASH names no bash 3.2"), self.program)
        self.folder, self.log = root / "work", root / "log"
        self.log.mkdir()
        (root / "marker").write_text(MARKER)
        (root / "bin").mkdir()
        for name in "mn" if program != "bash" else "":
            (root / "bin" / name).write_text(f"#!/bin/sh{MARKER_PROGRAM}")
            (root / "bin" / name).chmod(0o755)
        self.environ = {"PATH": str(root / "bin"), "HOME": "d", "LC_ALL": "C.UTF-8", "LOG": str(self.log)}
        self.start_up = {} if self.is_old else {"BASH_ENV": str(root / "marker")}
        self.reset()

    def reset(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "d").mkdir(parents=True)
        for name, text in FILES.items():
            (self.folder / name).write_text(text)
        self.before = self.files()

    def files(self):
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(self.folder) for name in names)
        return {(path, os.path.getsize(path)) for path in paths}

    def run(self, script):
        """The programs that it ran, as (folder, exported x, argv), and the files that it wrote."""
        ended, held = os.pipe()
        process = subprocess.Popen(
            [self.program, "-c", "--", script, "shell"],
            cwd=self.folder,
            env=self.environ | self.start_up,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[held],
            start_new_session=True,
        )
        os.close(held)
        select.select([ended], [], [], 1)  # Until the last background job is gone.
        os.close(ended)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        runs = set()
        for record in self.log.iterdir():
            fields = record.read_bytes().decode(errors="surrogateescape").split("\0")[:-1]
            record.unlink()
            if len(fields) > 2:
                runs.add((fields[0], fields[1], tuple(fields[2:])))
        written = {path for path, _ in self.files() - self.before}
        if written:
            self.reset()
        return runs, written


def fits(value, text):
    if isinstance(value, str):
        return value == text
    return text.startswith(value.prefix) and not (value.numeric and text.strip("-0123456789"))


def fits_all(values, words):
    places = {0}
    for value in values:
        if not isinstance(value, str) and value.splits:
            places = set(range(min(places), len(words) + 1)) if places else places
        else:
            places = {place + 1 for place in places if place < len(words) and fits(value, words[place])}
    return len(words) in places


def predicts(command, folder, exported, argv):
    x = command.scope.changed.get("x")
    is_exported_right = not exported or (x is not None and fits(x, exported[1:]))
    return fits_all(command.argv, argv) and fits(command.scope.cwd, folder) and is_exported_right


def surprises(prediction, runs, written):
    paths = [action.path for action in prediction.actions if isinstance(action, Write)]
    paths = [os.path.normpath(path) if isinstance(path, str) else path for path in paths]
    return [
        *(run for run in runs if not any(predicts(command, *run) for command in prediction.programs)),
        *(file for file in written if not any(fits(path, file) for path in paths)),
    ]


def predict(script, shell):
    """None if the script is flagged, as it is by any policy when it runs a program of unknown name."""
    try:
        options = {"shell": shell.dialect, "may_be_old": shell.is_old, "steps": 20_000}
        prediction = walked(script, shell.folder, inherited=shell.environ, **options)
    except OverBudgetError:
        return None
    is_named = all(isinstance(command.argv[0], str) for command in prediction.programs)
    # Our parser must be right where tree-sitter disputes it too, or a deny there would not hold.
    is_followed = all("parsers disagree" in doubt.reason for doubt in prediction.doubts)
    return prediction if is_named and is_followed else None


ONCE_MISPREDICTED = {
    "bash": [
        "set -- $! b; m $1",
        "linux='i[$(m X)]'; : $((OSTYPE))",
        "y='i[$(m X)]'; readonly -A x; : ${x[$y]}",
        "declare -i x; f() { local x; g; }; g() { unset x; x='i[$(m X)]'; }; f",
        "f() { x=b; declare -g x=c; m $x; }; x=a f",
        "x=a; readonly y=1; y=1; x=b\nm $x",
        "x=a; trap 'm $x' ERR; trap 'x=b; false' EXIT",
        "x=a; trap break ERR; for y in a; do false; x=b; done; m $x",
        "x=a; eval 'x=b; [[ a b ]]'; m $x",
        "x=a; let x=1 y=1/0 x=2; m $x",
        "m $(set -u; unset y; : $((y)); echo a)",
        "x=a; : ${y[]}; x=b\nm $x",
        "x=a; : ${x:}; x=b\nm $x",
        "m $(: ${y[@]:?}; echo a)",
        "x=a; x=b y=$((1/0)) m\nm $x",
        "x=a; f() { y=b; : $((1/0)); y=c; }; y=a; x=b f\nm $x $y",
        "IFS=(:); x=a:b; m $x",
        "LC_ALL=C; >é; m ??",
        "echo b <b1 >&0 >/dev/stdout",
        "m <(:)x={a,}",
        "set -- <(:) <(:); m f${2##*/}",
        "x=a; x=b y=$(m $x; m $x) n",
        "x=a; x=b y=$(trap 'm $x' EXIT; :) n",
        "x=a; x=b y=${z:-`:; m $x`} n",
        "x=a; x=b y=<(:; m $x) n",
        "x=a; trap 'm $x' EXIT; x=b y=${y:?} n | n",
        "x=a; trap 'm $x' EXIT; x=b y=${y:?} n & wait",
        "x=a; trap 'm $x' EXIT; n | x=b y=${y:?} n & wait",
        '! m "$(set -e; false; echo a)"',
        'f() { set -e; false; echo a; }; m "$(! f)"',
        "trap ': >g' ERR; false; m *",
        "(trap ': >g' EXIT); m *",
        "eval 'exit; ('; m",
        "f() { eval 'return; ${x'; m; }; f",
        "m <(time case a in a) m b\nm c;; esac)",
        "x=a; eval 'x=b; : $(time x=(a) m)'; m $x",
        "x=a; f() { local x=b; trap 'm $x' EXIT; }; f | n",
        "x=a; f() { trap 'm $x $1' EXIT; local x=b; }; f c & wait",
        "m * $(: >f)",
        'x=a; m "${x#${u-"{a,b}"}}"',
        ': "`m "{a,b}"`"',
        "m <<E; m $(y=(\\;))\nm X\nE",
        r"""u=(a); : "$(: ${u[1-1]#$'\x24(m X)'})" """,
        r""": "$([[ a =~ ($'\x24(m X)') ]])" """,
        r""": "$(: ${u-$'\x24(m X)'})" """,
        r"""u=a; : "$(m ${u:+$'a b'}; : ${u^$'\x24(m X)'})" """,
        "{ until [[ -e g ]]; do :; done; m $(echo a; : <no; echo b); } 2>&1 | { exec <&-; : >g; }",
        "x=a; eval 'x=b; m < 2>&1'; m $x",
        "x=a; eval 'x=b; m >& {y}>&1'; m $x",
        "x=a; eval 'x=b; [[ 1>2 ]]'; m $x",
        "m a 2\\\n>&- b",
        "m a {x}\\\n\\\n>a1 b",
        "m a &\\\n>a1 b",
        "n='i[$(m X)]'; (\\\n(n))",
        "n='i[$(m X)]'; : $(\\\n(n))",
    ],
    "old bash": ["unset x; declare -x x; m", "m <(m {a,b})", "x=; x=b y=${x:=a} m"],
    "old sh": ["time m a"],
    "dash": [
        "m ~+",
        "PWD=a; cd d; m $OLDPWD",
        "m $(shift 5; echo a)",
        "m $(: <no; echo a)",
        "m $(local x; echo a)",
        "x=1; : $((--x)); m $x",
    ],
}


@pytest.mark.parametrize("program", ONCE_MISPREDICTED)
def test_rare_behaviour_is_predicted_or_flagged(tmp_path, program):
    shell = RealShell(tmp_path.resolve(), program)
    for script in ONCE_MISPREDICTED[program]:
        prediction = predict(script, shell)
        assert prediction is None or not surprises(prediction, *shell.run(script)), script


@pytest.mark.timeout(180 + SCRIPTS // 10)
@pytest.mark.parametrize(
    ("program", "most_flagged"),
    [("bash", 0.6), ("dash", 0.9), ("zsh", 0.6), ("old bash", 0.75), ("old sh", 0.9)],
)
def test_the_shell_does_only_what_was_predicted(tmp_path, program, most_flagged):
    shell = RealShell(tmp_path.resolve(), program)
    generator = random.Random(SEED)
    flagged = programs = 0
    wrong = []
    for _ in range(SCRIPTS):
        script = generate(generator, "plain" if program == "zsh" else "script")
        prediction = predict(script, shell)
        if prediction is None:
            flagged += 1
            continue
        runs, written = shell.run(script)
        programs += len(runs)
        if unexpected := surprises(prediction, runs, written):
            wrong.append(script)
            print(f"{script!r} did {unexpected[0]}", flush=True)
    print(f"{SCRIPTS} scripts, {flagged} flagged, {programs} programs run, {len(wrong)} mispredicted")
    assert not wrong
    assert flagged < SCRIPTS * most_flagged
    assert programs > (SCRIPTS - flagged) / 2
