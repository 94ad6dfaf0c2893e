"""ssh and git's HTTP transport, run outside with the user's keys, configuration and credential helpers."""

import asyncio
import getopt
import netrc
import os
import re
import socket
import stat
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlsplit

from shellgate_daemon.errors import RefusedError
from shellgate_daemon.sandbox.credentials.outside import Outside
from shellgate_daemon.sandbox.credentials.remotes import Remotes, host_of
from shellgate_daemon.sandbox.credentials.request import NotLentError, Request, readable
from shellgate_policy.support.logins import PLACEHOLDER

# The options that run nothing, open no port, write no file and leave the destination as it is.
_SSH_FLAGS = "46CTanqtvxi:l:o:p:"
_SSH_VALUES = {
    "-l": r"\w[\w.-]*",
    "-p": r"\d{1,5}",
    "-o": r"(?i:SendEnv=GIT_PROTOCOL|StrictHostKeyChecking[= ](yes|accept-new)"
    r"|(BatchMode|ConnectTimeout|IdentitiesOnly|LogLevel|ServerAlive(Interval|CountMax))[= ]\w+)",
}
_SSH_DESTINATION = re.compile(r"(\w[\w.-]*@)?\w[\w.:-]*", re.ASCII)
_GIT_SERVICE = re.compile(r"git-(upload-pack|upload-archive|receive-pack) '([^'\s]+)'")
# A connection that others share would end with the command.
_SSH_ALWAYS = ("-e", "none", "-o", "ControlMaster=no")

_HTTP_URL = re.compile(r"https?://[\w.:@%\[\]-]+(/[\w./~%+@-]*)?", re.ASCII)
_HTTP_LOGINS = re.compile(r"^http\.(extraheader|sslcert|cookiefile|emptyauth) ", re.MULTILINE)
# Outside the sandbox, no `host` rule would see where one leads.
_NO_REDIRECTS = {"GIT_CONFIG_PARAMETERS": "'http.followRedirects=false'"}
# Of the remote helper's commands, `get` is missing: it would write any URL to any file.
_COMMAND = re.compile(
    rb"|capabilities|option .*|(?P<fetch>list|fetch .*|stateless-connect git-upload-pack)"
    rb"|(?P<push>list for-push|push .*)"
)
_PACKET_LENGTH = re.compile(rb"[0-9a-f]{4}")
_READ_BYTES = 1 << 16


async def run_ssh(request: Request, outside: Outside, remotes: Remotes) -> int:
    options, destination, command = _parse_ssh(request, outside)
    user, port = dict(options).get("-l"), dict(options).get("-p")
    address = f"{user}@{destination.rpartition('@')[2]}" if user else destination
    address += f":{port}" if port else ""
    if service := _GIT_SERVICE.fullmatch(" ".join(command)):
        url = f"ssh://{address}/{service[2].lstrip('/')}"
        await remotes.admit(request.pid, url, pushes=service[1] == "receive-pack")
    else:
        await remotes.admit_command(request.argv, host_of(f"ssh://{address}"))
    flags = [word for option in options for word in option if word]
    argv = ["ssh", *_SSH_ALWAYS, *flags, "--", destination, *command]
    version = request.env.get("GIT_PROTOCOL") == "version=2"
    return await outside.run(argv, request.streams, {"GIT_PROTOCOL": "version=2"} if version else {})


def _parse_ssh(request: Request, outside: Outside) -> tuple[list[tuple[str, str]], str, list[str]]:
    try:
        options, words = getopt.getopt(request.argv[1:], _SSH_FLAGS)
    except getopt.GetoptError as error:
        raise NotLentError("" if error.opt in "GVQ" else f"ssh gets no keys with -{error.opt}.") from None
    if not words or not _SSH_DESTINATION.fullmatch(words[0]) or "".join(words[1:2]).startswith("-"):
        raise NotLentError("ssh gets keys only as `ssh [OPTIONS] [USER@]HOST [COMMAND]`.")
    for flag, value in options:
        if flag == "-i":
            key = os.path.expanduser(value)
            if not (os.path.isabs(key) and os.path.isfile(key)) or outside.is_writable(key):
                raise NotLentError
        # ssh takes the first of several, and the gate must see the same one.
        elif not re.fullmatch(_SSH_VALUES.get(flag, ""), value, re.ASCII) or (
            flag != "-o" and dict(options)[flag] != value
        ):
            raise NotLentError(f"ssh gets no keys with {flag} {value[:100]}.")
    return options, words[0], words[1:]


async def run_http(request: Request, outside: Outside, remotes: Remotes, real: str, helpers: str) -> int:
    """The real transport gets an empty repository. The stand-in runs `git send-pack` on the true one."""
    url = request.argv[-1]
    if PLACEHOLDER in url:
        raise NotLentError("This remote's login is hidden. Ask with the need `secret:.git/config`.")
    if not _HTTP_URL.fullmatch(url) or not await _has_login(url, outside):
        raise NotLentError
    with ExitStack() as stack:
        repository = stack.enter_context(tempfile.TemporaryDirectory(prefix="shellgate-"))
        await outside.output("git", "init", "--bare", "--template=", repository)
        ours, theirs = map(stack.enter_context, socket.socketpair())
        # Opened anew, so that the command can neither make it block nor pass another kind of file.
        if not stat.S_ISFIFO(os.fstat(request.streams[0]).st_mode):
            raise NotLentError
        source = os.open(f"/proc/self/fd/{request.streams[0]}", os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, source)
        env = {"GIT_DIR": repository, "PATH": f"{helpers}:{outside.filtered['PATH']}"}
        env |= _NO_REDIRECTS
        relay = asyncio.create_task(_relay(source, ours, partial(remotes.admit, request.pid, url)))
        try:
            status = await outside.run([real, url, url], [theirs.fileno(), *request.streams[1:]], env)
        finally:
            relay.cancel()
            await asyncio.wait([relay])
            refusal = None if relay.cancelled() else relay.exception()
        if refusal:
            raise RefusedError("DENIED", str(refusal))
        return status


async def _has_login(url: str, outside: Outside) -> bool:
    """Without one the transport stays in the sandbox, where the proxy also decides on redirects."""
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        if urlsplit(url).hostname in netrc.netrc().hosts:
            return True
    if _HTTP_LOGINS.search(await outside.output("git", "config", "--get-urlmatch", "http", url)):
        return True
    has_own = re.match(r"\w+://[^/@]*:[^/@]*@", url)
    return not has_own and bool(
        await outside.output("git", "credential", "fill", stdin=f"url={url}\n".encode())
    )


async def _relay(source: int, transport: socket.socket, admit: Callable[..., Awaitable[None]]) -> None:
    """Passes git's commands to the transport, each once the gate has admitted what it does."""
    send = partial(asyncio.get_running_loop().sock_sendall, transport)
    data, admitted = b"", set[bool]()
    transport.setblocking(False)
    with transport, suppress(ConnectionError):
        while not _PACKET_LENGTH.match(data):
            line, newline, rest = data.partition(b"\n")
            if not newline and len(data) < _READ_BYTES:
                if not (more := await _read(source)):
                    return
                data += more
                continue
            if not (newline and (command := _COMMAND.fullmatch(line))):
                raise RefusedError("DENIED", "With credentials, this transport only fetches and pushes.")
            if command.lastgroup and (pushes := command.lastgroup == "push") not in admitted:
                await admit(pushes=pushes)
                admitted.add(pushes)
            await send(line + newline)
            data = rest
        # Packets follow. A transport that expects a command instead exits, since none starts like this.
        while data:
            await send(data)
            data = await _read(source)


async def _read(pipe: int) -> bytes:
    while True:
        try:
            return os.read(pipe, _READ_BYTES)
        except BlockingIOError:
            await readable(pipe)
