"""The entry point. It imports only the subcommand that was asked for, since gRPC alone costs 150 ms."""

import os
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("shellgate needs Linux or macOS. On Windows, run it in WSL.")
    # gRPC's fork handlers can crash a child between fork and exec, and are read at import.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    from shellgate_cli.app import build_app

    build_app(sys.argv[1:2])(prog_name="shellgate")
