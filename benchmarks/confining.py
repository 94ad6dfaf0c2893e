"""What the sandbox and the exec gate cost."""

from functools import partial
from pathlib import Path

from benchmarks.subjects import bare, shellgate
from benchmarks.timing import Row, interleaved

_EXECS = 200


def sandbox(project: Path) -> list[Row]:
    rows = _sandboxed_true(project, "Sandboxed `true`")
    for folder in (project / f"src/{outer}/{inner}" for outer in range(50) for inner in range(100)):
        folder.mkdir(parents=True)
        for number in range(20):
            (folder / f"{number}.py").touch()
    return rows + _sandboxed_true(project, "Sandboxed `true`, 100,000 files")


def _sandboxed_true(project: Path, name: str) -> list[Row]:
    with shellgate(project, "sandboxed") as daemon:
        return interleaved(
            name, {"floor": partial(bare, "true"), "shellgate": partial(daemon.client.run, "true")}, 300
        )


def exec_gate(project: Path) -> list[Row]:
    (project / "loop.sh").write_text(f"for i in $(seq {_EXECS}); do /bin/ls -d .; done >/dev/null")
    policy = project.parent / "gated.yaml"
    policy.write_text("{version: 1, extends: developer, exec_gate: true}")
    with shellgate(project) as plain, shellgate(project, str(policy)) as gated:
        contenders = {
            "off": partial(plain.client.run, "bash loop.sh"),
            "on": partial(gated.client.run, "bash loop.sh"),
        }
        off, on = interleaved("", contenders, 15)
    return [Row("Exec gate", "added to each exec", (on.value - off.value) / _EXECS)]
