"""Rules about paths and hosts. Theirs bind the host's own tools, and ours bind every command."""

import re

from shellgate_cli.claude_code.permissions.model import Decision, Rule, Translation, left_out

# Claude Code asks before it changes these, whatever its rules allow.
_PROTECTED_FOLDERS = ".git .claude .vscode .idea .husky"
_PROTECTED_FILES = ".mcp.json .claude.json .gitconfig .gitmodules .ripgreprc .profile .bash* .zshrc .zprofile"
PROTECTED = tuple(f"/**/{name}" for name in f"{_PROTECTED_FOLDERS} {_PROTECTED_FILES}".split())


def translate_path(decision: Decision, kind: str, text: str, root: str) -> Translation:
    if text.startswith("!"):
        return left_out("allow", "an exception belongs under the `unless` of the rule that it limits")
    if decision == "allow":
        return _allow_path(kind, text, root)
    # Claude Code does not let a file be changed that it may not read.
    kinds = ("read", "write") if (decision, kind) == ("deny", "read") and text else (kind,)
    if not text:
        rule = Rule(decision, kind, ("/",), ("/dev/null",))
        return Translation((rule,), f"Stricter: it also stops every {kind} by a shell command.")
    # A restriction on one name holds at any depth.
    name = re.fullmatch(r"(?:\./)?([^/~][^/]*(?:/\*\*|/)?)", text)
    pattern = "**/" + _plain_braces(name[1]) if name and name[1][:2] != ".." else _pattern(text, root)
    note = "Stricter: it also matches in the folders below." if name and text.startswith("./") else ""
    return Translation(tuple(Rule(decision, each, (pattern,)) for each in kinds), note)


def _allow_path(kind: str, text: str, root: str) -> Translation:
    # Our `x/**` includes `x` itself, and so would allow removing it. Our `x/*` covers all that is below.
    pattern = _pattern(text or "./**", root)
    pattern = re.sub(r"/\*\*\Z", "/*", pattern) if kind == "write" else pattern
    rule = Rule("allow", kind, (pattern,), PROTECTED if kind == "write" else ())
    note = f"Wider: any command that is allowed to run may {kind} there too."
    return Translation((rule,), note if text else f"{note} Narrower: only in the workspace.")


def _pattern(text: str, root: str) -> str:
    text = _plain_braces(text)
    if text.startswith("//"):
        return text[1:]
    return root + text if text.startswith("/") else text


def _plain_braces(text: str) -> str:
    return re.sub(r"(?<!\\)\{", r"\\{", text)


def translate_host(decision: Decision, text: str) -> Translation:
    label, colon, name = (part.strip() for part in (text or "domain:*").partition(":"))
    if (label, colon) != ("domain", ":"):
        return left_out(decision, "it is not of the form `domain:NAME`")
    if decision != "allow":
        note = "Stricter: it also stops commands that name such a host."
    elif re.search(r"[*?/]", name.removeprefix("*.")):
        return left_out(decision, "it would let commands such as curl reach hosts that you did not name")
    else:
        note = "Wider: commands such as curl may download from that host too."
    return Translation((Rule(decision, "host", (name,)),), note)
