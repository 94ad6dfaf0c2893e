"""The workspace to assume when none is named and no daemon serves the folder."""

import os


def project_root(folder: str) -> str:
    """The repository that holds `folder`, else the topmost folder with a project policy, else `folder`.

    The home folder and those above it never count: a repository of dot files is not the project.
    """
    home = os.path.realpath(os.path.expanduser("~")) + "/"
    root = current = os.path.realpath(folder)
    while not home.startswith(current.rstrip("/") + "/"):
        if os.path.lexists(os.path.join(current, ".git")):
            return current
        if os.path.lexists(os.path.join(current, ".shellgate.yaml")):
            root = current
        current = os.path.dirname(current)
    return root
