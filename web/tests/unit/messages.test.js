import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeRoom, frames } from "../support/fakes.js";

const MIB = 1 << 20;
const unreliable = { delivery: "unreliable" };
const texts = (list) => list.map((frame) => Buffer.from(frame.bytes).toString());
const bytesOf = (packets) => packets.reduce((sum, packet) => sum + packet.length, 0);

test("messages that are sent together share a packet, and each channel numbers its reliable ones", async () => {
  const { platform, socket, room } = await fakeRoom();
  room.send("a");
  room.send("b", { channel: 3, delivery: "reliable-unordered" });
  room.send("c");
  platform.advance();
  const packets = socket.take();
  assert.equal(packets.length, 1);
  assert.deepEqual(
    packets[0].frames.map(({ channel, sequence }) => [channel, sequence]),
    [
      [0, 0],
      [3, 0],
      [0, 1],
    ],
  );
});

test("a game may use its buffer again straight after sending it", async () => {
  const { socket, room } = await fakeRoom();
  const buffer = Buffer.from("-first-");
  room.send(buffer.subarray(1, 6));
  buffer.fill(0);
  assert.deepEqual(texts(socket.drain()), ["first"]);
});

test("a message is split from 1,161 bytes on", async () => {
  const { socket, room } = await fakeRoom();
  room.send(new Uint8Array(1160));
  room.send(new Uint8Array(1161));
  const pieces = socket.drain().map(({ index, bytes }) => [index, bytes.length]);
  assert.deepEqual(pieces, [
    [undefined, 1160],
    [0, 1152],
    [1, 9],
  ]);
});

test("little of a large message is written ahead, and a small one passes it", async () => {
  const { platform, socket, room } = await fakeRoom();
  room.send(new Uint8Array(MIB), { channel: 1 });
  platform.advance();
  assert.equal(socket.take().length, 7);
  room.send("urgent");
  platform.advance();
  assert.deepEqual(texts(socket.takeFrames("message")), ["urgent"]);
});

test("a stream of small messages does not starve a large one", async () => {
  const { socket, room } = await fakeRoom();
  for (let count = 0; count < 1000; count++) room.send("small");
  room.send(new Uint8Array(5000), { channel: 1 });
  assert.ok(socket.drain().findLastIndex((frame) => frame.channel === 1) < 20);
});

test("the allowance grows while the round trip is steady, and shrinks when a queue shows", async () => {
  const { platform, socket, room } = await fakeRoom();
  for (let count = 0; count < 3; count++) room.send(new Uint8Array(600_000));
  const round = (roundTrip) => {
    platform.advance(roundTrip);
    const kibibytes = Math.floor(bytesOf(socket.take()) / 1024);
    socket.data([frames.window(10 * MIB)]);
    return kibibytes;
  };
  assert.deepEqual([20, 20, 20, 20, 20, 20, 20].map(round), [8, 16, 32, 64, 128, 256, 256]);
  assert.deepEqual([200, 200, 200, 200, 200, 200, 200].map(round), [256, 128, 63, 32, 16, 8, 4]);
  // A delay that remains with so little in flight is the path's own.
  assert.deepEqual([200, 200, 200, 200].map(round), [9, 18, 36, 73]);
});

test("reliable messages wait for the server's window, and leave some of it to other channels", async () => {
  const { socket, room } = await fakeRoom();
  room.send(new Uint8Array(MIB));
  room.send(new Uint8Array(MIB - 30_000));
  assert.equal(socket.drain().length, 911);
  room.send("small", { channel: 1 });
  assert.deepEqual(texts(socket.drain()), ["small"]);
  socket.data([frames.window(3 * MIB)]);
  assert.equal(socket.drain().length, 885);
});

test("the client keeps to 4,000 packets a second, counting one more for every 16 messages", async () => {
  const { platform, socket, room } = await fakeRoom();
  socket.data([frames.window(100 * MIB)]);
  const sendAll = () => {
    while (room.bufferedAmount < 3 * MIB) room.send("");
    let cost = 0;
    for (platform.advance(); socket.written.length > 0; socket.data()) {
      for (const packet of socket.take().filter(({ frames }) => frames.length > 0))
        cost += 1 + (packet.frames.length >> 4);
    }
    return cost;
  };
  const burst = sendAll() + sendAll() + sendAll();
  assert.ok(burst >= 4000 && burst < 4020, `the burst cost ${burst}`);
  platform.freeze(100);
  const later = sendAll();
  assert.ok(later > 380 && later < 420, `the next 100 ms cost ${later}`);
});

test("an unreliable message that has waited 150 ms is dropped", async () => {
  const { platform, socket, room } = await fakeRoom();
  for (let count = 0; count < 20; count++) room.send(new Uint8Array(1000), { channel: 1 });
  platform.advance();
  room.send("stale", unreliable);
  platform.advance(100);
  room.send("fresh", unreliable);
  platform.advance(50);
  assert.deepEqual(texts(socket.drain().filter((frame) => frame.channel === 0)), ["fresh"]);
});

test("a full queue is an error for a reliable message, and flush says when there is room again", async () => {
  const { socket, room } = await fakeRoom();
  for (let count = 0; count < 3; count++) room.send(new Uint8Array(MIB));
  assert.equal(room.bufferedAmount, 3 * (MIB + 64));
  assert.throws(() => room.send(new Uint8Array(MIB)), { name: "RangeError", message: /await flush/ });
  const flushed = room.flush();
  socket.data([frames.window(10 * MIB)]);
  socket.drain();
  assert.deepEqual([await flushed, room.bufferedAmount], [true, 0]);
});

test("pieces of two channels' messages are put together side by side", async () => {
  const { socket, events } = await fakeRoom();
  const [first, second] = [frames.pieces("a".repeat(2000)), frames.pieces("b".repeat(2000), { channel: 1 })];
  for (const piece of [first[0], second[0], second[1], first[1]]) socket.data([piece]);
  assert.deepEqual(events, [
    ["message", "b".repeat(2000)],
    ["message", "a".repeat(2000)],
  ]);
});

test("an unreliable message that lacks a piece is dropped, and the next one arrives", async () => {
  const { socket, events } = await fakeRoom();
  const [broken, whole] = ["a", "b"].map((letter) => frames.pieces(letter.repeat(3000), unreliable));
  for (const piece of [broken[0], broken[2], ...whole]) socket.data([piece]);
  assert.deepEqual(events, [["message", "b".repeat(3000)]]);
});

test("a reliable message or a PING is acknowledged with no timer", async () => {
  const { socket } = await fakeRoom();
  socket.data([frames.message("x")]);
  socket.data([frames.ping]);
  assert.deepEqual(
    socket.take().map((packet) => packet.newest),
    [2, 3],
  );
});

test("unreliable messages are acknowledged after 100 ms, or at the fourth", async () => {
  const { platform, socket } = await fakeRoom();
  socket.data([frames.message("x", unreliable)]);
  platform.advance(99);
  assert.deepEqual(socket.take(), []);
  platform.advance(1);
  assert.partialDeepStrictEqual(socket.take(), [{ newest: 2, delay: 100 }]);
  for (let count = 0; count < 4; count++) socket.data([frames.message("x", unreliable)]);
  assert.deepEqual(
    socket.take().map((packet) => packet.newest),
    [6],
  );
});

test("the window is raised once 65,536 have been taken, Welcome included", async () => {
  const { socket } = await fakeRoom();
  const costOfWelcome = frames.welcome().length - 6 + 64;
  for (let count = 0; count < 65; count++) socket.data([frames.message(new Uint8Array(936))]);
  assert.deepEqual(socket.takeFrames("window"), []);
  socket.data([frames.message(new Uint8Array(936))]);
  assert.deepEqual(socket.takeFrames("window"), [
    { type: "window", limit: 2 * MIB + 66_000 + costOfWelcome },
  ]);
});

test("the round trip leaves out the time for which the server held its acknowledgement", async () => {
  const { platform, socket, room } = await fakeRoom();
  for (let count = 0; count < 100; count++) {
    room.send("x");
    platform.advance(56);
    socket.data([], { delay: 16 });
  }
  assert.equal(Math.round(room.roundTrip), 40);
});

test("the server's time follows the reading that was delayed least", async () => {
  const { platform, socket, room } = await fakeRoom({ clock: 5000 });
  platform.advance(100);
  socket.data([frames.clock(5130)], { newest: 0 });
  platform.advance(100);
  socket.data([frames.clock(5190)], { newest: 0 });
  assert.equal(room.serverTime(), 5230);
  assert.deepEqual([room.tickRate, room.timeUntilNextSend()], [20, 18]);
  socket.data([frames.control([3, 0, 0, 0])]);
  assert.deepEqual([room.tickRate, room.timeUntilNextSend()], [0, undefined]);
});

test("news of a throttle or a retirement is an event, and an unknown control message is ignored", async () => {
  const { socket, events } = await fakeRoom();
  socket.data([[5], [7, 1, 0xc0, 0x84, 0x3d], [99], [7, 0, 0]].map((bytes) => frames.control(bytes)));
  assert.deepEqual(events, [
    ["throttled", undefined],
    ["retiring", { closesIn: 1000 }],
    ["retiring", { closesIn: undefined }],
  ]);
});

test("a listener can be removed, or asked to run once", async () => {
  const { socket, room } = await fakeRoom();
  const heard = [];
  const stop = room.on("message", ({ text }) => heard.push(`on ${text}`));
  room.once("message", ({ text }) => heard.push(`once ${text}`));
  socket.data([frames.message("1"), frames.message("2")]);
  stop();
  socket.data([frames.message("3")]);
  assert.deepEqual(heard, ["on 1", "once 1", "on 2"]);
});

test("a listener that throws is reported, and costs no other listener its message", async (context) => {
  const { socket, room } = await fakeRoom();
  const reports = context.mock.method(globalThis, "queueMicrotask", () => {});
  const heard = [];
  room.once("message", () => assert.fail("the game's bug"));
  room.on("message", ({ text }) => heard.push(text));
  socket.data([frames.message("1"), frames.message("2")]);
  reports.mock.restore();
  assert.deepEqual(heard, ["1", "2"]);
  assert.throws(reports.mock.calls[0].arguments[0], /the game's bug/);
});

const misdeeds = {
  "a text message": (socket) => socket.deliver(new Uint8Array()),
  "a second Accept": (socket) => socket.accept(),
  "a second Welcome": (socket) => socket.data([frames.welcome()]),
  "an unknown frame": (socket) => socket.data([[0x09]]),
  "a frame that is cut short": (socket) => socket.data([frames.message("hello").subarray(0, 8)]),
  "a packet that is too long": (socket) => socket.data([new Uint8Array(1169).fill(1)]),
  "an acknowledgement of nothing": (socket) => socket.data([], { newest: 99 }),
  "a reliable piece out of order": (socket) => socket.data([frames.pieces(new Uint8Array(3000))[1]]),
  "more than the window": (socket) => {
    for (const channel of [1, 2]) socket.data([frames.message(new Uint8Array(MIB), { channel })]);
  },
};

for (const [name, commit] of Object.entries(misdeeds)) {
  test(`${name} ends the connection as a protocol violation`, async () => {
    const { socket, events } = await fakeRoom();
    commit(socket);
    assert.deepEqual(events, [["close", "protocol_violation"]]);
    assert.equal(socket.takeFrames("close")[0].code, 22);
  });
}

test("no damaged packet makes the client throw", async () => {
  let seed = 1;
  const random = (below) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
  const notice = (type) => frames.message([0, 0, 0, 0, type, ...new Uint8Array(30).fill(1)]);
  const samples = [
    frames.welcome(),
    frames.control([4, 1, 0, 1, 65, 1, 0, 0, 0, 0]),
    frames.message(new Uint8Array(2000)),
  ];
  samples.push(...[1, 2, 4, 7, 8, 9, 10].map(notice));
  const outcomes = new Set();
  for (let round = 0; round < 3000; round++) {
    const { socket, room, events } = await fakeRoom({ isRelay: round % 2 === 0 });
    const frame = samples[random(samples.length)].slice();
    for (let count = random(4); count > 0; count--) frame[random(Math.min(frame.length, 40))] = random(256);
    socket.data([frame]);
    outcomes.add(room.isOpen ? "open" : events.at(-1)[1]);
  }
  assert.ok(outcomes.has("open") && outcomes.has("protocol_violation"));
});
