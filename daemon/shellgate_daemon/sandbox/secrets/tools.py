"""The lists and variables that make git and tar pass over secret files, instead of storing a decoy."""

import os
import re
from collections.abc import Iterable, Mapping

from shellgate_daemon.sandbox.plan.cache import Layout
from shellgate_daemon.sandbox.secrets.survey import SecretFile
from shellgate_policy.isolation.observations import Observations
from shellgate_policy.support.tracked import ignore_file, read_secret

FOLDER = "/run/shellgate/secret-files"

_SPECIAL = re.compile(r"[][*?\\ !#]")
# With these, git goes by size and time alone, and so takes a decoy for the unchanged file.
_LOOSE_COMPARISON = {"core.checkStat": "minimal", "core.trustctime": "false"}


def own_ignores(layout: Layout, environ: Mapping[str, str], seen: Observations) -> bytes:
    """Git takes only one ignore file from its configuration, so ours must repeat the user's."""
    visible = layout.planner.visible
    for settings in (f"{visible.home}/.gitconfig", f"{visible.home}/.config/git/config"):
        seen.note(settings)
    if visible.repository:
        seen.note(f"{visible.repository.git_folder}/config")
    seen.note(path := ignore_file(visible.workspace, environ))
    return read_secret(path) or b"" if visible.shows(path) and not layout.hides(path) else b""


def write_lists(folder: str, ignores: bytes, files: Iterable[SecretFile]) -> None:
    in_git, in_tar = set[str](), set[str]()
    for each in files:
        for ending in (_SPECIAL.sub(r"\\\g<0>", ending.replace("\n", "?")) for ending in each.endings):
            # Git wants a path from the top of its checkout, which the command may be about to make.
            in_git.add(f"/{ending}")
            # Tar matches a bare name in every folder.
            is_safe = each.has_secret_name or "/" in ending
            in_tar.update([f"./{ending}", *[ending, f"*/{ending}"] * is_safe])
    for name, head, lines in (("git", ignores + b"\n", in_git), ("tar", b"", in_tar)):
        with open(f"{folder}/{name}.new", "wb") as file:
            file.write(head + os.fsencode("".join(f"{line}\n" for line in lines)))
        os.replace(file.name, f"{folder}/{name}")


def with_variables(env: Mapping[str, str], *, any_tracked: bool) -> dict[str, str]:
    settings = {"core.excludesFile": f"{FOLDER}/git", **(_LOOSE_COMPARISON if any_tracked else {})}
    given = env.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() and len(given) < 5 else 0
    added = {
        "GIT_CONFIG_COUNT": str(count + len(settings)),
        # Unlike --exclude-from, it has no say in extracting.
        "TAR_OPTIONS": f"{env.get('TAR_OPTIONS', '')} --exclude-ignore={FOLDER}/tar".lstrip(),
    }
    for number, (key, value) in enumerate(settings.items(), count):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **added}
