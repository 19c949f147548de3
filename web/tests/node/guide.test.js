// The examples in docs/browser.md, against the real server, with stand-ins for the parts of a page that they use.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { NodeStrikeError } from "../../client/src/index.ts";
import { scene } from "../support/scene.js";
import { startServer } from "../support/server.js";
import { record, until } from "../support/wait.js";

const server = await startServer();
after(() => server.stop());

const guide = readFileSync(new URL("../../../docs/browser.md", import.meta.url), "utf8");
const examples = [...guide.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
const AsyncFunction = (async () => {}).constructor;

/** The example that has this text, less its import and its client, which the page supplies. */
function example(text) {
  const code = examples.find((code) => code.includes(text));
  assert.ok(code, `the guide has no example with ${text}`);
  return code.replace(/^(import|const client) .*\n/gm, "");
}

/** Runs code as a page would. Gives its `room`, its `document`, and the lines that it has printed. */
async function openPage(client, code, storage = new Map()) {
  const printed = [];
  const elements = [];
  const document = Object.assign(new EventTarget(), {
    elements,
    createElement: () => ({}),
    body: { appendChild: (element) => elements[elements.push(element) - 1] },
  });
  const globals = {
    client,
    document,
    NodeStrikeError,
    console: { log: (...words) => printed.push(words.join(" ")) },
    sessionStorage: { getItem: (key) => storage.get(key) ?? null, setItem: storage.set.bind(storage) },
  };
  const run = new AsyncFunction(...Object.keys(globals), `${code}; return typeof room === "object" && room`);
  return { room: await run(...Object.values(globals)), document, printed };
}

test("the guide's friend joins by the code, and is welcomed", async (context) => {
  const client = scene(context, server).client();
  const host = await openPage(client, example("The join code is"));
  const code = host.printed[0].split(" ").at(-1);
  const friend = await openPage(client, example("K7XM4A").replace("K7XM4A", code));
  await until(() => friend.printed.includes("Welcome!"));
  await until(() => host.printed.some((line) => line.endsWith(" says: e2 e4")));

  const mistaken = await openPage(client, example("K7XM4A"));
  assert.deepEqual(mistaken.printed, ["no_such_room there is no such room"]);
});

test("the guide's room is listed, and quick play joins it", async (context) => {
  const { document, room } = await openPage(scene(context, server).client(), example("listAll"));
  assert.deepEqual(document.elements, [{ textContent: "Beginners welcome: 1 playing" }]);
  assert.equal(room.isHost, false);
});

test("the guide's page has its seat back after a reload", async (context) => {
  const client = scene(context, server).client();
  const storage = new Map();
  const first = await openPage(client, example("sessionStorage"), storage);
  const reloaded = await openPage(client, example("sessionStorage"), storage);
  assert.deepEqual([reloaded.room.member, reloaded.room.isReturn], [first.room.member, true]);
});

test("the guide's host hands over when it is hidden", async (context) => {
  const client = scene(context, server).client();
  const code = example("visibilitychange");
  const host = await openPage(client, code);
  const seen = record(host.room, "hostChanged");
  const guest = await openPage(client, code.replace(/create\(.*\)/, `join("${host.room.name}")`));
  await until(() => host.room.others.length === 1);
  host.document.hidden = true;
  host.document.dispatchEvent(new Event("visibilitychange"));
  await until(() => guest.printed.includes('{"score":3}') && seen.hostChanged.length === 1);
  assert.deepEqual([guest.room.member, host.room.isHost, host.room.isOpen], [1, false, true]);
});
