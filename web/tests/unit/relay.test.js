import assert from "node:assert/strict";
import { test } from "node:test";
import { Reader, utf8, Writer } from "../../client/src/wire/bytes.ts";
import { fakeClient, fakeRoom, frames, recordEvents } from "../support/fakes.js";

const ROUTE = 0x40000009;
const EXCEPT = 2 ** 31;

const notice = (type, write) =>
  frames.message(write(new Writer().u32(0).u8(type)).finish(), { channel: 254 });
const from = (route, text, options) =>
  frames.message(new Writer().u32(route).put(utf8(text)).finish(), options);
const joined = (route) => notice(1, (out) => out.u32(route));
const left = (route, code) => notice(2, (out) => out.u32(route).u8(code));
const joinedAs = (route, member) => notice(4, (out) => out.u32(route).u32(member).u8(1));
const standBy = (request, state = "") => notice(8, (out) => out.u32(request).put(utf8(state)));
const position = ({ flags = 0, member, hostRoute = 1, successor = 1, formerHost = 0 }) =>
  notice(9, (out) => out.u8(flags).u32(member).u32(hostRoute).u32(successor).u32(formerHost));

const met = (member, isReturn = false) => ["memberJoined", { member, player: undefined, isReturn }];
const headers = (socket) => socket.drain().map(({ bytes }) => new Reader(bytes).u32());
const commandsSent = (socket) =>
  socket
    .takeFrames("message")
    .filter(({ channel }) => channel === 254)
    .map(({ bytes }) => [...bytes.subarray(4)]);

async function relayRoom(member, others, welcome = {}) {
  const scene = await fakeRoom({ isRelay: true, member, ...welcome });
  scene.socket.data(others.map(joined));
  scene.events.length = 0;
  return scene;
}

test("a reliable message waits for news of its sender, and an unreliable one is dropped", async () => {
  const { socket, events } = await relayRoom(2, []);
  socket.data([from(3, "kept"), from(3, "dropped", { delivery: "unreliable" }), joined(3)]);
  assert.deepEqual(events, [met(3), ["message", "3: kept"]]);
});

test("a server that sends over 16 MiB from members that it never names is hung up on", async () => {
  const { socket, events } = await relayRoom(2, []);
  for (let count = 0; count < 14_000; count++) socket.data([from(3, "x".repeat(1000))]);
  assert.deepEqual(events, [["close", "protocol_violation"]]);
});

test("a member that starts afresh keeps its id, and is addressed by its new route", async () => {
  const { socket, room, events } = await relayRoom(2, [1, 3]);
  socket.data([left(3, 19), joinedAs(ROUTE, 3), from(ROUTE, "hi")]);
  assert.deepEqual(events, [
    ["memberLeft", { member: 3, reason: "replaced" }],
    met(3, true),
    ["message", "3: hi"],
  ]);
  room.send("", { to: 3 });
  room.send("", { except: 3 });
  room.send("");
  assert.deepEqual(headers(socket), [ROUTE, EXCEPT + 3, 0]);
});

test("only changes in who is away are events, and unknown notices and routes are ignored", async () => {
  const { socket, events } = await relayRoom(2, [1, 3, 4]);
  const away = (route) => notice(5, (out) => out.u32(route));
  socket.data([
    away(3),
    away(3),
    away(9),
    left(9, 0),
    notice(99, (out) => out),
    notice(3, (out) => out.u8(9)),
  ]);
  socket.data([notice(7, (out) => out.u32(4))]);
  assert.deepEqual(events, [
    ["memberAway", { member: 3 }],
    ["memberBack", { member: 3 }],
    ["memberAway", { member: 4 }],
  ]);
});

test("a throttle names its limit, and says what to do", async () => {
  const { socket, events } = await relayRoom(2, []);
  socket.data([notice(3, (out) => out.u8(0)), frames.control([5])]);
  assert.deepEqual(
    events.map(([, { limit }]) => limit),
    ["sender", "room"],
  );
  assert.match(events[0][1].message, /--relay-bandwidth/);
});

test("a kick waits until the host's earlier messages have been acknowledged", async () => {
  const { platform, socket, room } = await relayRoom(1, [2]);
  room.send("the last thing that you hear");
  room.kick(2, "!");
  platform.advance();
  assert.deepEqual(commandsSent(socket), []);
  socket.data();
  assert.deepEqual(commandsSent(socket), [[2, 2, 0, 0, 0, 33]]);
});

test("a client that stands by sends nothing, drops its waiting kick, and answers only the last request", async () => {
  const { platform, socket, room } = await relayRoom(1, [2]);
  room.send("unacknowledged");
  room.kick(2);
  platform.advance();
  socket.take();
  socket.data([standBy(5), standBy(6)], { newest: 1 });
  room.send("nowhere");
  room.setLocked(true);
  platform.advance();
  assert.deepEqual([socket.takeFrames("message"), room.others], [[], []]);
  socket.data();
  assert.deepEqual(commandsSent(socket), [[9, 6, 0, 0, 0]]);
});

test("a successor becomes member 1, and is given the state", async () => {
  const { socket, room, events } = await relayRoom(2, [1, 3]);
  socket.data([standBy(1, "score"), position({ flags: 1 | 4, member: 1, hostRoute: ROUTE, successor: 2 })]);
  const [[name, change], ...rest] = events;
  assert.deepEqual([name, rest, room.isHost], ["hostChanged", [], true]);
  assert.partialDeepStrictEqual(change, {
    successor: 2,
    member: 1,
    state: utf8("score"),
    settings: { isLocked: true },
  });
});

test("any other guest forgets the old host and the successor, and reaches the new host by its route", async () => {
  const { socket, room, events } = await relayRoom(3, [1, 2, 4]);
  socket.data([position({ flags: 1, member: 3, hostRoute: ROUTE, successor: 2, formerHost: 5 })]);
  const change = { successor: 2, formerHost: 5, member: 3, state: new Uint8Array(), settings: undefined };
  assert.deepEqual([events, room.others], [[["hostChanged", change]], [4]]);
  room.send("", { to: 1 });
  assert.deepEqual(headers(socket), [ROUTE]);
});

test("in a host-only room, a guest's message for all goes to the new host's route", async () => {
  const { socket, room } = await relayRoom(3, [1]);
  socket.data([position({ flags: 1 | 2, member: 3, hostRoute: ROUTE, successor: 2 })]);
  room.send("");
  room.send("", { except: 1 });
  assert.deepEqual(headers(socket), [ROUTE]);
});

test("a candidate that stood by for nothing has a fresh start, and never sees the state", async () => {
  const { socket, events } = await relayRoom(3, [1, 2]);
  socket.data([standBy(1, "secret"), position({ flags: 1, member: 3, hostRoute: ROUTE, successor: 2 })]);
  assert.deepEqual(events.slice(0, 2), [
    ["away", undefined],
    ["back", { isFreshStart: true }],
  ]);
  assert.equal(events[2][1].state.length, 0);
});

test("after a fresh start, the client is back only once it has its position", async () => {
  const { platform, socket, room, events } = await relayRoom(2, [1], { hold: 30_000 });
  socket.break();
  platform.advance(250);
  platform.socket.open();
  platform.socket.unknown();
  platform.socket.answer(frames.welcome({ isReturn: true, hold: 30_000 }));
  assert.deepEqual([room.isAway, room.others], [true, []]);
  platform.socket.data([position({ member: 2 }), joinedAs(1, 1)]);
  assert.deepEqual(events, [["away", undefined], ["back", { isFreshStart: true }], met(1, true)]);
});

test("a returning player's id is the one in its position, and not the one in Welcome", async () => {
  const { platform, client } = fakeClient({ isRelay: true });
  const joining = client.join("attic");
  platform.socket.answer(
    frames.welcome({ member: 1, isReturn: true }),
    position({ member: 6 }),
    joinedAs(ROUTE, 1),
  );
  const room = await joining;
  const events = recordEvents(room);
  platform.advance();
  assert.deepEqual([room.member, room.isHost, room.isReturn, events], [6, false, true, [met(1, true)]]);
});
