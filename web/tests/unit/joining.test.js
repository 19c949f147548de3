import assert from "node:assert/strict";
import { test } from "node:test";
import { Writer } from "../../client/src/wire/bytes.ts";
import { fakeClient, frames, recordEvents, SECRET } from "../support/fakes.js";

const sentOn = (server, room = "", refusedBy = "") => frames.close(32, `${server}\n${room}\n${refusedBy}`);
const includes = (bytes, text) => Buffer.from(bytes).includes(text);

test("Hello carries the names as they were typed, without the blanks at their ends", () => {
  const { platform, client } = fakeClient({ timeout: 5000 });
  client.join("\u200b École ❤\ufe0f \n", { token: "t", payload: "Ada", member: 7 });
  const expected = {
    version: 1,
    timeout: 5000,
    intent: 0,
    game: "chess",
    room: "École ❤\ufe0f",
    spelling: "",
  };
  assert.partialDeepStrictEqual(platform.socket.open(), { ...expected, token: "t", wanted: 7 });
});

test("a socket that fails is tried again ever more slowly, for 10 s", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  while (platform.time < 10_000) {
    if (!platform.socket.isClosed) platform.socket.break();
    platform.advance(250);
  }
  await assert.rejects(joining, { name: "NodeStrikeError", reason: "no_answer", message: /certificate/ });
  const times = platform.sockets.map((socket) => socket.createdAt);
  assert.deepEqual(times, [0, 250, 750, 1750, 3750, 5750, 7750, 9750]);
  assert.deepEqual([platform.timers.size, platform.pageHideListeners.size], [0, 0]);
});

test("a server that accepts and never answers Enter is given up on", async () => {
  const { platform, client } = fakeClient({ connectTimeout: 1000 });
  const joining = client.join("attic");
  platform.socket.answer();
  platform.advance(1000);
  await assert.rejects(joining, { reason: "no_answer" });
});

test("an address that the browser forbids fails at once, with the browser's words", async () => {
  const { platform, client } = fakeClient();
  platform.openSocket = () => {
    throw new Error("The operation is insecure.");
  };
  const joining = client.join("attic");
  platform.advance();
  await assert.rejects(joining, { reason: "no_answer", text: "The operation is insecure." });
});

test("a Refusal ends the join with its reason", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  platform.socket.open();
  platform.socket.deliver(Uint8Array.of(0x96, 1, 2, 3));
  await assert.rejects(joining, { reason: "wrong_version" });
  assert.equal(platform.socket.isClosed, true);
});

test("a CLOSE is acknowledged, and ends the join with its reason and text", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  platform.socket.answer(frames.close(16, "no\nway"));
  await assert.rejects(joining, {
    reason: "refused",
    code: 16,
    text: "no\nway",
    message: 'the room refused: "no\\nway"',
  });
  assert.partialDeepStrictEqual(platform.socket.take(), [{ newest: 1, frames: [] }]);
});

test("messages that overtake Welcome or come with it reach listeners that are added after the join", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  platform.socket.answer(frames.message("early"), frames.welcome(), frames.message("late"), frames.close(17));
  const events = recordEvents(await joining);
  platform.advance();
  assert.deepEqual(events, [
    ["message", "early"],
    ["message", "late"],
    ["close", "room_closed"],
  ]);
});

test("a server that sends without end before Welcome is hung up on", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  platform.socket.answer();
  for (let count = 0; count < 5000; count++) {
    platform.socket.data([frames.message(new Uint8Array(1000), { delivery: "unreliable" })]);
  }
  await assert.rejects(joining, { reason: "protocol_violation" });
});

test("waiting for a room asks every 400 ms, and says which time is the last", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic", { waitForRoom: 1000 });
  const asked = [];
  while (platform.time <= 1000) {
    if (!platform.socket.isClosed)
      asked.push([platform.time, platform.socket.answer(frames.close(12)).willAskAgain]);
    platform.advance(100);
  }
  assert.deepEqual(asked, [
    [0, true],
    [400, true],
    [800, true],
    [1000, false],
  ]);
  await assert.rejects(joining, { reason: "no_such_room" });
});

test("quick play follows the server to another room and server, and names the rooms that refused it", async () => {
  const { platform, client } = fakeClient();
  const joining = client.quickPlay();
  const first = platform.socket.answer(sentOn("", "", "AAAAAA"));
  assert.equal(platform.socket.address, "wss://first.test/");
  platform.socket.answer(sentOn("wss://second.test:444", "BBBBBB"));
  const last = platform.socket.answer(frames.welcome({ room: "BBBBBB" }));
  assert.equal(platform.socket.address, "wss://second.test:444/");
  assert.partialDeepStrictEqual(last, { room: "BBBBBB", hops: 2, clientId: first.clientId });
  assert.ok(includes(last.search, "AAAAAA"));
  assert.equal((await joining).name, "BBBBBB");
});

test("a next server that is silent for 3 s is named to the first", () => {
  const { platform, client } = fakeClient();
  client.quickPlay();
  platform.socket.answer(sentOn("wss://dead.test", "BBBBBB"));
  platform.advance(3000);
  const hello = platform.socket.open();
  assert.deepEqual([platform.socket.address, hello.room, hello.hops], ["wss://first.test/", "", 2]);
  assert.ok(includes(hello.search, "\x06BBBBBB\x0fwss://dead.test"));
});

test("a next server that stays silent is the one that the error names", async () => {
  const { platform, client } = fakeClient({ connectTimeout: 2000 });
  const joining = client.join("attic");
  platform.socket.answer(sentOn("wss://dead.test"));
  platform.advance(2000);
  await assert.rejects(joining, { reason: "unavailable", message: /dead\.test/ });
});

test("being sent on never drops encryption, shows a token, or leads to something that is no web address", async () => {
  for (const [address, next, options] of [
    ["wss://first.test", "ws://second.test", {}],
    ["ws://localhost", "ws://second.test", { token: "t" }],
    ["wss://first.test", "second.test:7777", {}],
  ]) {
    const { platform, client } = fakeClient({ address });
    const joining = client.join("attic", options);
    platform.socket.answer(sentOn(next));
    await assert.rejects(joining, { reason: "unavailable" });
    assert.equal(platform.sockets.length, 1);
  }
});

test("a client is sent on 12 times and no more", async () => {
  const { platform, client } = fakeClient();
  const joining = client.join("attic");
  while (!platform.socket.isClosed) platform.socket.answer(sentOn(""));
  await assert.rejects(joining, { reason: "sent_on" });
  assert.equal(platform.sockets.length, 13);
});

test("a join that is aborted before its socket opens leaves nothing behind", async () => {
  const { platform, client } = fakeClient();
  const controller = new AbortController();
  const joining = client.join("attic", { signal: controller.signal });
  controller.abort();
  await assert.rejects(joining, { name: "AbortError" });
  assert.deepEqual([platform.socket.isClosed, platform.timers.size], [true, 0]);
  await assert.rejects(client.join("attic", { signal: controller.signal }), { name: "AbortError" });
  assert.equal(platform.sockets.length, 1);
});

test("a join that is aborted after its Hello gives up the seat that it wins", async () => {
  const { platform, client } = fakeClient();
  const controller = new AbortController();
  const joining = client.join("attic", { signal: controller.signal });
  platform.socket.open();
  controller.abort();
  await assert.rejects(joining, { name: "AbortError" });
  assert.deepEqual(platform.socket.take(), []);
  platform.socket.accept();
  assert.deepEqual(platform.socket.takeFrames(), [{ type: "close", code: 0, text: "" }]);
  assert.deepEqual([platform.socket.isClosed, platform.timers.size], [true, 0]);
});

test("a join that the server forgets between Accept and Welcome asks again", async () => {
  const { platform, client } = fakeClient();
  const joining = client.create("attic");
  platform.socket.open();
  platform.socket.accept();
  platform.socket.break();
  platform.advance(250);
  platform.socket.open();
  platform.socket.unknown();
  assert.equal(platform.socket.answer(frames.welcome()).intent, 1);
  assert.equal((await joining).name, "attic");
});

test("a wait for a room can be aborted between its tries", async () => {
  const { platform, client } = fakeClient();
  const controller = new AbortController();
  const joining = client.join("attic", { waitForRoom: 5000, signal: controller.signal });
  platform.socket.answer(frames.close(12));
  controller.abort();
  await assert.rejects(joining, { name: "AbortError" });
  assert.equal(platform.timers.size, 0);
});

test("listAll asks for each page after the last name of the one before", async () => {
  const { platform, client } = fakeClient();
  const listing = Array.fromAsync(client.listAll());
  const afters = [];
  for (const [start, count] of [
    [0, 200],
    [200, 3],
  ]) {
    const out = new Writer().u8(4).u16(count);
    for (let index = start; index < start + count; index++) out.text(`room ${index}`).u32(1).text("");
    afters.push(platform.socket.answer().after);
    for (const piece of frames.pieces(out.finish(), { channel: 255 })) platform.socket.data([piece]);
    await new Promise(setImmediate);
  }
  assert.equal((await listing).length, 203);
  assert.deepEqual(afters, ["", "room 199"]);
});

test("a player that was banned shows its ticket again, to that room and server alone", async () => {
  const { platform, client } = fakeClient({ address: "wss://banning.test" });
  const joining = client.join("attic");
  platform.socket.answer(frames.welcome(), frames.close(30));
  await (await joining).closed;
  client.join("ATTIC");
  assert.deepEqual(platform.socket.open().ticket, SECRET);
  client.join("cellar");
  assert.equal(platform.socket.open().ticket.length, 0);
  const other = fakeClient({ address: "wss://other.test" });
  other.client.join("attic");
  assert.equal(other.platform.socket.open().ticket.length, 0);
});
