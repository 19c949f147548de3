// Real browsers, each with a new profile that trusts the tests' own certificate authority.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { launch } from "puppeteer-core";
import { scratchFolder } from "./server.js";

const quietly = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: "pipe" });

/** Makes an authority, and a certificate for 127.0.0.1 that it has signed. Gives their paths, and the key's. */
export function makeCertificate() {
  const folder = scratchFolder();
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
  const authority = "-subj /CN=NodeStrike-tests -keyout ca.key -out ca.pem";
  const server = "-subj /CN=127.0.0.1 -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key";
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  quietly(folder, "openssl", ...`${request} ${authority}`.split(" "));
  quietly(folder, "openssl", ...`${request} ${server} ${extensions}`.split(" "));
  const [ca, cert, key] = ["ca.pem", "server.pem", "server.key"].map((name) => join(folder, name));
  return { ca, cert, key, flags: ["--tls-cert", cert, "--tls-key", key] };
}

function findProgram(...names) {
  const paths = names.flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const path = paths.find(existsSync);
  if (!path)
    throw new Error(`${names[0]} is not on PATH; install Debian's chromium, firefox-esr and libnss3-tools`);
  return path;
}

function trust(database, authority) {
  const certutil = (...args) => quietly(database, findProgram("certutil"), "-d", "sql:.", ...args);
  mkdirSync(database, { recursive: true });
  certutil("-N", "--empty-password");
  certutil("-A", "-n", "NodeStrike tests", "-t", "C,,", "-i", authority);
}

/** Neither browser can look a name up, which keeps its own traffic off the network. */
export function launchBrowser(name, authority) {
  const home = scratchFolder();
  const userDataDir = join(home, "profile");
  const common = { userDataDir, env: { PATH: process.env.PATH, HOME: home }, acceptInsecureCerts: false };
  if (name === "Firefox") {
    trust(userDataDir, authority);
    const executablePath = findProgram("firefox-esr", "firefox");
    return launch({
      ...common,
      browser: "firefox",
      executablePath,
      extraPrefsFirefox: { "network.dns.disabled": true },
    });
  }
  trust(join(home, ".pki/nssdb"), authority);
  return launch({
    ...common,
    executablePath: findProgram("chromium", "chromium-browser"),
    // These would spare a hidden tab what a player's browser does to it.
    ignoreDefaultArgs: ["--disable-background-timer-throttling", "--disable-renderer-backgrounding"],
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  });
}
