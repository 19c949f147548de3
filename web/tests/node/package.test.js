// The package as its users get it: packed, and installed outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scratchFolder, startServer } from "../support/server.js";

const web = join(import.meta.dirname, "../..");
const project = scratchFolder();
const inProject = (program, ...args) =>
  execFileSync(program, args, { cwd: project, encoding: "utf8", stdio: "pipe", timeout: 60_000 });

inProject("npm", "pack", join(web, "client"));
writeFileSync(join(project, "package.json"), '{ "type": "module" }');
inProject(
  "npm",
  "install",
  "--offline",
  "--no-audit",
  readdirSync(project).find((name) => name.endsWith(".tgz")),
);

function typeErrors(source) {
  writeFileSync(join(project, "game.ts"), source);
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "game.ts"];
  const { status, stdout } = spawnSync(join(web, "node_modules/.bin/tsc"), flags, {
    cwd: project,
    encoding: "utf8",
  });
  return status === 0 ? "" : stdout || "tsc failed";
}

test("it brings nothing else, and has the server's version and licence", () => {
  const installed = join(project, "node_modules/nodestrike");
  const read = (...path) => readFileSync(join(...path), "utf8");
  assert.deepEqual(readdirSync(join(project, "node_modules")), [".package-lock.json", "nodestrike"]);
  assert.deepEqual(readdirSync(installed), ["LICENSE", "README.md", "dist", "package.json"]);
  assert.equal(read(installed, "LICENSE"), read(web, "../LICENSE"));
  const [, version] = read(web, "../Cargo.toml").match(/^version = "(.*)"/m);
  assert.equal(JSON.parse(read(installed, "package.json")).version, version);
  assert.ok(
    read(web, "../docs/browser.md").includes(`/nodestrike-${version}.tgz`),
    "the guide names another",
  );
});

test("the server has been built with this checkout's page", async (context) => {
  const server = await startServer("--web-demo");
  context.after(() => server.stop());
  for (const [path, file] of [
    ["/", "index.html"],
    ["/style.css", "style.css"],
    ["/game.js", "game.js"],
  ]) {
    const served = await (await fetch(server.web.replace("ws", "http") + path)).text();
    assert.ok(
      served === readFileSync(join(web, "page", file), "utf8"),
      `${file} differs; build the server again`,
    );
  }
});

test("the lock file names no registry", () => {
  const { packages } = JSON.parse(readFileSync(join(web, "package-lock.json")));
  assert.deepEqual(
    Object.values(packages).flatMap((entry) => entry.resolved ?? []),
    ["client"],
  );
});

test("the README's example prints what it says, and lets Node exit", async (context) => {
  const server = await startServer();
  context.after(() => server.stop());
  const readme = readFileSync(join(project, "node_modules/nodestrike/README.md"), "utf8");
  const [, example] = readme.match(/```js\n(.*?)```/s);
  const [, output] = readme.match(/```text\n(.*?)```/s);
  writeFileSync(join(project, "game.js"), example.replace("ws://localhost:8080", server.web));
  assert.equal(inProject(process.execPath, "game.js"), output);
  assert.equal(typeErrors(example), "");
});

test("its types accept the manual's examples", () => {
  const manual = readFileSync(join(web, "../docs/browser.md"), "utf8");
  const examples = [...manual.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
  const imports = examples.flatMap((code) => code.match(/^import .*\n/gm) ?? []);
  // Each example goes on from the first, and may give its names new meanings.
  const [first, ...rest] = examples.map((code) => code.replace(/^import .*\n/gm, ""));
  assert.ok(rest.length > 0);
  assert.equal(typeErrors([...imports, first, ...rest.map((code) => `{${code}}`)].join("\n")), "");
});

test("its types catch a wrong event, field and option", () => {
  const errors = typeErrors(`
    import { RelayClient } from "nodestrike";
    const room = await new RelayClient("wss://a.test", { game: "chess" }).join("attic", { hold: 1 });
    room.on("closed", () => {});
    room.on("memberLeft", (event) => event.player);
  `);
  for (const mistake of [/'hold'/, /"closed"/, /'player'/]) assert.match(errors, mistake);
});
