"""The environment that every command starts from."""

import os

from shellgate_policy.environment import inherited
from shellgate_policy.settings import EnvSettings

# Editors fail instead of succeeding: one that exits 0 would silently carry out `git rebase -i`.
_UNATTENDED = {
    **dict.fromkeys(["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER"], "cat"),
    **dict.fromkeys(["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"], "false"),
    "AWS_PAGER": "",
    # On a terminal, a pager would run what is typed after `!`.
    "LESSSECURE": "1",
    "MORESECURE": "1",
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GH_PROMPT_DISABLED": "1",
    "PIP_NO_INPUT": "1",
    "DEBIAN_FRONTEND": "noninteractive",
}
_STANDARD_PATH = "/usr/local/bin:/usr/bin:/bin"


def base_environment(settings: EnvSettings) -> dict[str, str]:
    """Also what `check` and `policy diff` decide with, so that they agree with the daemon."""
    environ = inherited(os.environ, settings) | _UNATTENDED
    # With `.` on the path, as in bash's own default, `ls` could be any file in the working directory.
    environ["PATH"] = ":".join(filter(os.path.isabs, environ.get("PATH", "").split(":"))) or _STANDARD_PATH
    return environ | dict(settings.set)
