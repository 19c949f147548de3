// The real server and its other commands, on loopback.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./wait.js";

const program = process.env.NODESTRIKE;
if (!program) throw new Error("set NODESTRIKE to the server's binary, or run web/test");

/** A folder that is deleted when this process ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "nodestrike-web-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function run(...args) {
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe" }).trim();
}

export function start(...args) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  const exited = once(child, "close").finally(() => process.off("exit", kill));
  const running = {
    output: "",
    hasExited: () => child.exitCode !== null,
    async stop(signal = "SIGKILL") {
      child.kill(signal);
      await exited;
    },
  };
  process.on("exit", kill);
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      running.output += text;
    });
  }
  return running;
}

/** Gives the process, with its `web` and `udp` addresses. */
export async function startServer(...flags) {
  const listen = ["--listen", "127.0.0.1:0", "--web-listen", "127.0.0.1:0", "--metrics-listen", "off"];
  const server = start("serve", ...listen, "--shards", "2", "--cores", "none", ...flags);
  const [line] = await until(() => {
    if (server.hasExited()) throw new Error(`the server did not start: ${server.output}`);
    return server.output.match(/listening.*\n/);
  });
  return Object.assign(server, { web: line.match(/ web=(\S+)/)[1], udp: line.match(/ listen=(\S+)/)[1] });
}

/** Starts UDP players in a room, for at most a minute. */
export function startBots(server, room, count, ...flags) {
  const playing = ["--protocol", "link", "--room", room, "--clients", String(count), "--duration", "60s"];
  return start("load", server.udp, ...playing, ...flags);
}
