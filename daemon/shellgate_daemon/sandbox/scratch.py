"""A workspace's private temp and cache folders, and the environment that points tools at them."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product

from shellgate_daemon.sandbox.access import TEMP_FOLDERS
from shellgate_daemon.sandbox.folders import open_folder, remove_tree
from shellgate_daemon.sandbox.mounts import Kind, Mount, Plan
from shellgate_policy.rules.paths import home, is_within, names_of

_CACHE = "/run/shellgate/cache"
_SOURCES = {_CACHE: "cache", "/tmp": "tmp", "/var/tmp": "var-tmp"}
# Each variable, with the folder that tools use without it.
_CACHE_VARIABLES = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm", "CCACHE_DIR": ".ccache"}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# npm's look for a newer npm would be reported as a blocked connection.
_FIXED_VARIABLES = {"TMPDIR": "/tmp", "NODE_USE_ENV_PROXY": "1", "npm_config_update_notifier": "false"}
_UNUSED_SECONDS = 14 * 86_400


class Scratch:
    def __init__(self, state_dir: str, workspace: str, principal: str) -> None:
        name = hashlib.sha256(os.fsencode(f"{principal}\0{workspace}")).hexdigest()[:16]
        self._folder = os.path.join(state_dir, "scratch", name)

    def prepare(self, mounts: Sequence[Mount]) -> list[Mount]:
        """Returns `mounts` with its own among them."""
        # One that is a link, or is the workspace, gets no mount.
        taken = {mount.path for mount in mounts}
        temps = [path for path in TEMP_FOLDERS if _is_real_folder(path) and path not in taken]
        own = [Mount(Kind.PRIVATE, path, f"{self._folder}/{_SOURCES[path]}") for path in (_CACHE, *temps)]
        for folder in (self._folder, *(mount.source for mount in own)):
            os.makedirs(folder, 0o700, exist_ok=True)
            os.chmod(folder, 0o700)
        os.utime(self._folder)
        self._remove_unused()
        for private, mount in product(own, mounts):
            if mount.kind is not Kind.PIN and is_within(mount.path, private.path):
                _clear_way(private, mount)
        return [*own, *mounts]

    def _remove_unused(self) -> None:
        with os.scandir(os.path.dirname(self._folder)) as others:
            for other in others:
                with suppress(OSError):
                    if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                        remove_tree(other.path)


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def _clear_way(private: Mount, mount: Mount) -> None:
    """An earlier command may have put a link, or a thing of the wrong kind, where a mount is to go."""
    names = names_of(mount.path.removeprefix(private.path))
    for count, name in enumerate(names, 1):
        needs_folder = count < len(names) or os.path.isdir(mount.source)
        with suppress(OSError), open_folder(private.source, names[: count - 1]) as parent:
            path = f"{parent}/{name}"
            if os.path.islink(path) or (needs_folder and not os.path.isdir(path)):
                os.unlink(path)
            elif not needs_folder:
                os.rmdir(path)


def cache_variables(plan: Plan, environ: Mapping[str, str]) -> dict[str, str]:
    """For the caches that cannot be written in their usual place."""
    usual = {name: environ.get(name) or os.path.join(home(), way) for name, way in _CACHE_VARIABLES.items()}
    return {
        name: f"{_CACHE}/{_CACHE_VARIABLES[name].lstrip('.')}"
        for name, folder in usual.items()
        if not plan.can_create(os.path.join(os.path.realpath(folder), "entry"))
    }


def environment(
    job: Mapping[str, str], request: Mapping[str, str], caches: Mapping[str, str], port: int
) -> dict[str, str]:
    """What the request itself sets stands."""
    proxies = {v: f"http://127.0.0.1:{port}" for name in _PROXY_VARIABLES for v in (name, name.upper())}
    inherited = {name: value for name, value in job.items() if name.lower() != "no_proxy"}
    return {**inherited, **_FIXED_VARIABLES, **proxies, **caches} | {name: job[name] for name in request}
