import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClient, fakeRoom, frames, RUN, SECRET, SESSION } from "../support/fakes.js";

const unreliable = { delivery: "unreliable" };
const texts = (list) => list.map((frame) => Buffer.from(frame.bytes).toString());
const AWAY = ["away", undefined];
const back = (isFreshStart) => ["back", { isFreshStart }];

/** Breaks the socket, and gives the Resume that opens the next one. */
function breakAndReopen(platform) {
  platform.socket.break();
  while (platform.socket.isClosed) platform.advance(250);
  return platform.socket.open();
}

test("after a broken socket, the reliable messages that were lost go first, and nothing else is repeated", async () => {
  const { platform, socket, room, events } = await fakeRoom();
  for (const [text, options] of [["arrived"], ["lost"], ["gone", unreliable]]) {
    room.send(text, options);
    platform.advance();
  }
  const [arrived, lost, gone] = socket.take();
  assert.deepEqual(breakAndReopen(platform), { type: "resume", version: 1, session: SESSION, newest: 1 });
  room.send("later", { channel: 1 });
  platform.advance();
  assert.deepEqual(platform.socket.take(), []);
  platform.socket.resumed(arrived.number);
  const [packet] = platform.socket.take();
  assert.deepEqual(texts(packet.frames), ["lost", "later"]);
  assert.deepEqual([packet.frames[0].sequence, packet.number], [lost.frames[0].sequence, gone.number + 1]);
  assert.deepEqual(events, []);
});

test("a large message keeps its order through one broken socket after another", async () => {
  const { platform, room } = await fakeRoom();
  room.send(new Uint8Array(300_000));
  const indices = [];
  for (let round = 0; round < 5; round++) {
    platform.advance();
    indices.push(...platform.socket.takeFrames("message").map((frame) => frame.index));
    platform.socket.data();
    const [first] = platform.socket.take();
    indices.push(first.frames[0].index);
    breakAndReopen(platform);
    platform.socket.resumed(first.number);
  }
  indices.push(...platform.socket.drain().map((frame) => frame.index));
  assert.deepEqual(indices, [...Array(261).keys()]);
  assert.equal(room.bufferedAmount, 0);
});

test("a resumed client goes on with the message that it was receiving, and repeats its window", async () => {
  const { platform, socket, events } = await fakeRoom();
  for (const piece of frames.pieces(new Uint8Array(70_000), { channel: 1 })) socket.data([piece]);
  const windows = socket.takeFrames("window");
  const [start, end] = frames.pieces("a".repeat(2000));
  socket.data([start]);
  breakAndReopen(platform);
  platform.socket.resumed(1);
  assert.deepEqual(platform.socket.takeFrames("window"), [windows[0]]);
  platform.socket.data([end]);
  assert.deepEqual(events.at(-1), ["message", "a".repeat(2000)]);
});

test("a socket that has worked is replaced with no timer, which a hidden tab would delay", async () => {
  const { platform, socket } = await fakeRoom();
  platform.advance(500);
  socket.break();
  assert.equal(platform.sockets.length, 2);
});

test("an idle client pings once a second", async () => {
  const { platform, socket, events } = await fakeRoom();
  for (let second = 0; second < 30; second++) {
    platform.advance(1000);
    assert.deepEqual(socket.takeFrames(), [{ type: "ping" }]);
    socket.data();
  }
  assert.deepEqual(events, []);
});

test("silence makes the client away at 2 s, leave its socket at 4 s, and give up at the timeout", async () => {
  const { platform, socket, room, events } = await fakeRoom();
  platform.advance(1999);
  assert.equal(room.isAway, false);
  platform.advance(1);
  assert.deepEqual([room.isAway, socket.isClosed, events], [true, false, [AWAY]]);
  platform.advance(2000);
  assert.deepEqual([socket.isClosed, platform.sockets.length], [true, 2]);
  platform.advance(5999);
  assert.equal(room.isOpen, true);
  platform.advance(1);
  assert.deepEqual([events.at(-1), room.send("x"), platform.timers.size], [["close", "timed_out"], false, 0]);
});

test("with a hold, the client tries for 2 s and the hold", async () => {
  const { platform, socket, room } = await fakeRoom();
  socket.data([frames.control([6, 0x80, 0x87, 0xa7, 0x0e])]);
  assert.equal(room.hold, 30_000);
  platform.advance(31_999);
  assert.equal(room.isOpen, true);
  platform.advance(1);
  assert.equal((await room.closed).reason, "timed_out");
});

test("while away with a hold, reliable messages are kept, and stale unreliable ones are dropped both ways", async () => {
  const { platform, socket, room, events } = await fakeRoom({ hold: 30_000 });
  platform.advance(2500);
  room.send("dropped", unreliable);
  room.send("kept");
  platform.advance();
  assert.deepEqual(texts(socket.takeFrames("message")), ["kept"]);
  socket.data([frames.message("stale", unreliable), frames.message("reliable")], { newest: 1 });
  socket.data([frames.message("fresh", unreliable)]);
  assert.deepEqual(events, [AWAY, back(false), ["message", "reliable"], ["message", "fresh"]]);
});

test("a tab that was frozen for minutes pings, and counts the silence from then", async () => {
  const { platform, socket, room, events } = await fakeRoom();
  platform.freeze(600_000);
  platform.advance();
  assert.deepEqual(socket.takeFrames(), [{ type: "ping" }]);
  platform.advance(10);
  socket.data([frames.message("stale", unreliable)], { newest: 1 });
  socket.data([frames.message("fresh", unreliable)]);
  assert.deepEqual([events, socket.isClosed], [[["message", "fresh"]], false]);
  assert.ok(room.roundTrip < 10);
});

test("a tab whose timers never fire stays connected, by answering the server", async () => {
  const { platform, socket, events } = await fakeRoom();
  for (let second = 0; second < 600; second++) {
    platform.freeze(1000);
    socket.data([frames.ping]);
    assert.equal(socket.take().length, 1);
  }
  platform.advance();
  assert.deepEqual(events, []);
});

test("a listener that blocks for longer than the timeout does not time the client out", async () => {
  const { platform, socket, room, events } = await fakeRoom();
  room.on("message", () => platform.freeze(20_000));
  socket.data([frames.message("load the level")]);
  platform.advance(100);
  assert.deepEqual(events, [["message", "load the level"]]);
});

test("a server that talks but acknowledges nothing is too slow", async () => {
  const { platform, socket, events } = await fakeRoom();
  for (let second = 0; second < 12; second++) {
    platform.advance(1000);
    socket.data([frames.ping], { newest: 1 });
  }
  assert.deepEqual(events, [["close", "too_slow"]]);
});

test("Unknown ends a room with no hold, and any room if the server has restarted", async () => {
  for (const [hold, run, reason] of [
    [0, RUN, "timed_out"],
    [30_000, RUN + 1, "server_restarted"],
  ]) {
    const { platform, events } = await fakeRoom({ hold });
    breakAndReopen(platform);
    platform.socket.unknown(run);
    assert.deepEqual(events, [["close", reason]]);
  }
});

test("Unknown in a room with a hold leads to a fresh start, which nothing older reaches", async () => {
  const { platform, room, events } = await fakeRoom({ hold: 30_000 });
  room.send("before");
  const flushed = room.flush();
  breakAndReopen(platform);
  platform.socket.unknown();
  room.send("meanwhile");
  const hello = platform.socket.answer(
    frames.message("state"),
    frames.welcome({ isReturn: true, hold: 30_000 }),
  );
  assert.partialDeepStrictEqual(hello, {
    intent: 4,
    room: "attic",
    wanted: 1,
    clientId: new Uint8Array(5).fill(1),
  });
  assert.deepEqual(hello.ticket, SECRET);
  assert.deepEqual([events, await flushed], [[AWAY, back(true), ["message", "state"]], false]);
  room.send("after");
  const sent = platform.socket.drain();
  assert.deepEqual([texts(sent), sent[0].sequence], [["after"], 0]);
});

test("a fresh start ends as the server says, or when the hold runs out", async () => {
  const endings = {
    seat_lost: (platform) => platform.socket.answer(frames.close(29)),
    timed_out: (platform) => platform.advance(32_000),
    left: (_, room) => room.leave(),
    server_restarted: ({ socket }) => {
      socket.open();
      socket.accept({ run: RUN + 1 });
      socket.data([frames.close(29)]);
    },
  };
  for (const [reason, end] of Object.entries(endings)) {
    const { platform, room, events } = await fakeRoom({ hold: 30_000 });
    breakAndReopen(platform);
    platform.socket.unknown();
    end(platform, room);
    assert.deepEqual([events, platform.timers.size], [[AWAY, ["close", reason]], 0]);
  }
});

test("a client that was sent on resumes at the room's server", async () => {
  const { platform, client } = fakeClient();
  client.join("attic");
  platform.socket.answer(frames.close(32, "wss://second.test\n\n"));
  platform.socket.answer(frames.welcome({ hold: 30_000 }));
  breakAndReopen(platform);
  platform.socket.unknown();
  assert.deepEqual(
    platform.sockets.slice(1).map((socket) => socket.address),
    Array(3).fill("wss://second.test/"),
  );
});

test("leaving waits for its messages, then for its CLOSE, even through a broken socket", async () => {
  const { platform, socket, room } = await fakeRoom();
  room.send("last words");
  const leaving = room.leave();
  assert.equal(room.send("too late"), false);
  platform.advance();
  assert.deepEqual(
    socket.takeFrames().map((frame) => frame.type),
    ["message", "leaving"],
  );
  socket.data();
  const [close] = socket.take();
  assert.deepEqual(close.frames, [{ type: "close", code: 0, text: "" }]);
  breakAndReopen(platform);
  platform.socket.resumed(close.number - 1);
  assert.deepEqual(platform.socket.takeFrames(), close.frames);
  platform.socket.data();
  assert.deepEqual(
    [(await leaving).reason, platform.socket.isClosed, platform.timers.size],
    ["left", true, 0],
  );
});

test("leaving gives up on a CLOSE after 3 s, and on its messages after 30 s", async () => {
  const idle = await fakeRoom();
  idle.room.leave();
  idle.platform.advance(3000);
  assert.deepEqual(idle.events.at(-1), ["close", "left"]);
  const busy = await fakeRoom({ hold: 120_000 });
  busy.room.send("never acknowledged");
  busy.room.leave();
  busy.platform.advance(30_000);
  assert.deepEqual(busy.events.at(-1), ["close", "too_slow"]);
});

test("on pagehide, a room with no hold is left at once, after the messages that were just sent", async () => {
  const { platform, socket, room, events } = await fakeRoom();
  room.send("bye");
  platform.hidePage();
  assert.deepEqual(
    socket.takeFrames().map((frame) => frame.type),
    ["message", "close"],
  );
  assert.deepEqual([events, socket.isClosed], [[["close", "left"]], true]);
});

test("on pagehide, a held seat is kept", async () => {
  const { platform, socket, room } = await fakeRoom({ hold: 30_000 });
  platform.hidePage();
  assert.deepEqual([socket.take(), room.isOpen], [[], true]);
});
