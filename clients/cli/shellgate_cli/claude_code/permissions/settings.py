"""Reading a settings file, strictly enough that no rule can go missing."""

import json
import os
from typing import Any, NamedTuple

from shellgate_policy import yamlfile
from shellgate_policy.errors import PolicyError
from shellgate_policy.rules.globs import escape

_LISTS = ("deny", "ask", "allow", "additionalDirectories")
# Keys beside `permissions` that also limit or allow things.
_RELATED = (*_LISTS, "defaultMode", "sandbox", "allowedTools", "disallowedTools", "ignorePatterns")


class Permissions(NamedTuple):
    lists: dict[str, list[str]]
    mode: str
    other_keys: list[str]
    root: str
    """Where a path with one leading slash starts, as a pattern."""


def read_permissions(path: str) -> Permissions:
    """Raises PolicyError."""
    settings = _parse(yamlfile.read_text(path), path)
    if not isinstance(settings, dict) or not isinstance(section := settings.get("permissions"), dict):
        hint = "Give a file such as .claude/settings.json."
        raise PolicyError("there is no `permissions` object", path, suggestion=hint)
    lists: dict[str, Any] = {key: [] if section.get(key) is None else section[key] for key in _LISTS}
    for key, items in lists.items():
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise PolicyError(f"`permissions.{key}` is not a list of texts", path)
    other = [f"permissions.{key}" for key in section if key not in (*_LISTS, "defaultMode")]
    other += [key for key in settings if key in _RELATED]
    return Permissions(lists, str(section.get("defaultMode") or "default"), other, _root(path))


def _parse(text: str, path: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if key in values:
                raise PolicyError(f"the key `{key[:80]}` is repeated", path, suggestion="Join the two.")
            values[key] = value
        return values

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        hint = "JSON has no comments and no trailing commas."
        raise PolicyError(f"this is not JSON: {error.msg}", path, error.lineno, error.colno, hint) from None
    except (RecursionError, ValueError):
        raise PolicyError("it is nested too deeply, or holds too long a number", path) from None


def _root(path: str) -> str:
    """The user's own settings start from their folder, and a project's from the project."""
    own = os.path.realpath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))
    return escape(own) if os.path.realpath(os.path.dirname(path)) == own else "."
