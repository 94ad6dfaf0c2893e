// Where a daemon listens.

import { Code } from "@connectrpc/connect";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { lstat } from "node:fs/promises";
import { connect } from "node:net";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { ShellgateError } from "./errors.js";

/** The address that `shellgate serve` takes for this workspace when it is given no socket. */
export function defaultAddress(workspace: string): string {
  return `unix://${defaultSocket(workspace).split("/").map(encodeURIComponent).join("/")}`;
}

function defaultSocket(workspace: string): string {
  const base = process.env.XDG_RUNTIME_DIR ?? "";
  const folder = isAbsolute(base) ? join(base, "shellgate") : `/tmp/shellgate-${process.getuid?.()}`;
  const digest = createHash("sha256").update(realpathSync.native(workspace, "buffer")).digest("hex");
  return join(folder, `${digest.slice(0, 16)}.sock`);
}

/** The daemon of the current folder, or of the nearest folder above. */
export async function findDaemon(): Promise<string> {
  const here = process.cwd();
  for (let folder = here; ; folder = dirname(folder)) {
    if (await isOurDaemon(defaultSocket(folder))) return defaultAddress(folder);
    if (folder === dirname(folder)) break;
  }
  const message = `No daemon serves ${here}. Start one with \`shellgate serve\`.`;
  throw new ShellgateError(message, Code.Unavailable, "NO_DAEMON");
}

/** The socket that an address names, or undefined for `host:port`. */
export function socketPath(address: string): string | undefined {
  if (address.startsWith("unix:")) return resolve(decodeURIComponent(address.slice("unix:".length)));
  return /^[./]|^[^:]*$/.test(address) ? resolve(address) : undefined;
}

/** Another user could have planted a socket in /tmp, and a killed daemon leaves its own behind. */
async function isOurDaemon(path: string): Promise<boolean> {
  try {
    if ((await lstat(path)).uid !== process.geteuid?.()) return false;
    const probe = connect(path);
    await once(probe, "connect");
    probe.destroy();
    return true;
  } catch {
    return false;
  }
}
