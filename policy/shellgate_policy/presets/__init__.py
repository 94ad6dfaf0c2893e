"""The policies that come with shellgate."""

import os

from shellgate_policy.support.yamlfile import read_text

# The denials end a preset's own list of rules. In a file that it extended, its allow rules would beat them.
_PARTS = {
    "standard": ("standard",),
    "sandboxed": ("sandboxed",),
    "developer": ("developer", "denials"),
    "readonly": ("readonly", "denials"),
}
PRESETS = tuple(_PARTS)
SECRET_RULES = ("secret-files", "project-keys", "project-logins")
"""The presets' denials of a project's own secrets. A person may lend one of those files to a command."""


def preset_text(name: str) -> str:
    folder = os.path.dirname(__file__)
    return "\n".join(read_text(os.path.join(folder, f"{part}.yaml")) for part in _PARTS[name])
