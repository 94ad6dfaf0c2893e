"""Building programs against the TypeScript and Go clients, from outside the checkout."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support.docs import ROOT
from tests.support.programs import require, unavailable

TYPESCRIPT = ROOT / "clients/typescript"
_MODULES = TYPESCRIPT / "node_modules"
_DEBIAN_GRPC = Path("/usr/share/gocode/src/google.golang.org/grpc")


def succeed(*argv, **options):
    """Runs a program, and returns its standard output."""
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def npm_pack(folder):
    """Packs a copy, so that tests can run side by side. Returns the tarball."""
    npm, copy = require("npm"), folder / "source"
    if not _MODULES.exists():
        unavailable("the TypeScript client's packages are missing: run `npm ci` in clients/typescript")
    shutil.copytree(TYPESCRIPT, copy, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (copy / "node_modules").symlink_to(_MODULES)
    return copy / succeed(npm, "pack", "--silent", cwd=copy).split()[-1]


def npm_project(folder):
    """A project with the packed client unpacked in it, and its declared dependencies linked: no network."""
    project = folder / "project"
    package = project / "node_modules/shellgate"
    package.mkdir(parents=True)
    succeed("tar", "-xzf", npm_pack(folder), "--strip-components=1", "-C", package)
    for name in [*json.loads((package / "package.json").read_text())["dependencies"], "@types/node"]:
        (package.parent / name).parent.mkdir(exist_ok=True)
        (package.parent / name).symlink_to(_MODULES / name)
    (project / "package.json").write_text('{"type": "module"}')
    return project


def build_typescript(source, project):
    """Compiles strictly against the package's own types. Returns the argv that runs the program."""
    shutil.copy(source, project)
    flags = ["--strict", "--module", "nodenext", "--types", "node"]
    succeed(_MODULES / ".bin/tsc", *flags, source.name, cwd=project)
    return [require("node"), str(project / f"{source.stem}.js")]


def build_go(source, folder):
    """Returns the argv that runs the program."""
    require("go")
    if not _DEBIAN_GRPC.exists():
        unavailable("Debian's package golang-google-grpc-dev is not installed")
    program = folder / source.stem
    succeed(ROOT / "scripts/go-without-proxy", "build", "-o", program, source)
    return [str(program)]
