// A clock and sockets that a test drives by hand, and the server's half of the protocol.

import assert from "node:assert/strict";
import { Client, RelayClient } from "../../client/src/index.ts";
import { DELIVERIES, Message } from "../../client/src/message.ts";
import { Reader, Writer } from "../../client/src/wire/bytes.ts";
import { countPieces, encodePiece } from "../../client/src/wire/frame.ts";

export const SESSION = new Uint8Array(21).fill(5);
export const SECRET = new Uint8Array(16).fill(9);
export const RUN = 77;

export class FakePlatform {
  time = 0;
  sockets = [];
  timers = new Set();
  pageHideListeners = new Set();
  #soon = [];

  /** The latest socket. */
  get socket() {
    return this.sockets.at(-1);
  }

  now() {
    return this.time;
  }

  after(milliseconds, callback) {
    const timer = { due: this.time + Math.max(Math.ceil(milliseconds), 0), callback };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  soon(callback) {
    this.#soon.push(callback);
  }

  randomBytes(length) {
    return new Uint8Array(length).fill(this.sockets.length + 1);
  }

  openSocket(address, handler) {
    this.sockets.push(new FakeSocket(this, address, handler));
    return this.socket;
  }

  onPageHide(callback) {
    this.pageHideListeners.add(callback);
    return () => this.pageHideListeners.delete(callback);
  }

  hidePage() {
    for (const listener of [...this.pageHideListeners]) listener();
  }

  /** Lets time pass, and runs each timer when it is due. */
  advance(milliseconds = 0) {
    const end = this.time + milliseconds;
    for (let turns = 0; ; turns++) {
      assert.ok(turns < 100_000, "the client's timers spin");
      while (this.#soon.length > 0) this.#soon.shift()();
      const [next] = [...this.timers].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due);
      if (!next) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.due);
      next.callback();
    }
    this.time = end;
  }

  /** Lets time pass in which no code runs, as in a frozen tab. */
  freeze(milliseconds) {
    this.time += milliseconds;
  }
}

class FakeSocket {
  isClosed = false;
  /** The packets that the client has written, and the test has yet to take. */
  written = [];
  #platform;
  #handler;
  #number = 0;
  #lastSeen = 0;

  constructor(platform, address, handler) {
    this.#platform = platform;
    this.#handler = handler;
    this.address = address;
    this.createdAt = platform.time;
  }

  send(packet) {
    assert.ok(packet.length <= 1179 || packet[0] === 0x90, "a packet is too long");
    this.written.push(readPacket(packet));
    this.#lastSeen = this.written.at(-1).number ?? this.#lastSeen;
  }

  close() {
    this.isClosed = true;
  }

  take() {
    return this.written.splice(0);
  }

  takeFrames(type) {
    return this.take().flatMap(({ frames }) => frames.filter((frame) => !type || frame.type === type));
  }

  /** Gives the client's greeting. */
  open() {
    this.#handler.opened();
    return this.written.shift();
  }

  break() {
    this.isClosed = true;
    this.#handler.broke();
  }

  deliver(packet) {
    if (!this.isClosed) this.#handler.received(packet);
  }

  accept({ timeout = 10_000, run = RUN } = {}) {
    this.deliver(
      new Writer().u8(0x91).put(SESSION).u32(timeout).u32(run).put(new Uint8Array(32).fill(3)).finish(),
    );
  }

  resumed(newest) {
    this.#lastSeen = newest;
    this.#number = 1000 * this.#platform.sockets.length;
    this.deliver(new Writer().u8(0x94).u32(newest).finish());
  }

  unknown(run = RUN) {
    this.deliver(new Writer().u8(0x95).u32(run).finish());
  }

  /** Sends a Data packet, which by default acknowledges all that the client has written. */
  data(frames = [], { newest = this.#lastSeen, delay = 0 } = {}) {
    const out = new Writer()
      .u8(0x92)
      .u32(++this.#number)
      .u32(newest)
      .u16(delay / 0.016);
    for (const frame of frames) out.put(frame);
    this.deliver(out.finish());
  }

  /** Acknowledges until the client has nothing more to write, and gives its messages' frames. */
  drain() {
    this.#platform.advance();
    const frames = [];
    while (this.written.length > 0) {
      frames.push(...this.takeFrames("message"));
      this.data();
    }
    return frames;
  }

  /** Opens, accepts, and answers Enter with these frames. Gives the Hello. */
  answer(...frames) {
    const hello = this.open();
    this.accept();
    this.data(frames);
    return hello;
  }
}

function readPacket(bytes) {
  const from = new Reader(bytes);
  const type = from.u8();
  if (type === 0x93)
    return { type: "resume", version: from.u8(), session: from.take(21), newest: from.u32() };
  if (type === 0x90) {
    const head = { type: "hello", version: from.u8(), clientId: from.take(5), timeout: from.u32() };
    return { ...head, ...readEnter(new Reader(from.bytes())) };
  }
  const packet = {
    type: "data",
    number: from.u32(),
    newest: from.u32(),
    delay: from.u16() * 0.016,
    frames: [],
  };
  while (from.remaining > 0) packet.frames.push(readFrame(from));
  return { ...packet, length: bytes.length };
}

function readEnter(from) {
  from.u8();
  const enter = { intent: from.u8(), game: from.text(), gameVersion: from.text(), room: from.text() };
  Object.assign(enter, {
    wanted: from.u32(),
    token: from.text(),
    payload: from.bytes(),
    spelling: from.text(),
  });
  Object.assign(enter, { after: from.text(), ticket: from.bytes(), search: from.bytes() });
  return { ...enter, willAskAgain: (enter.search[0] & 2) !== 0, hops: enter.search[1] };
}

function readFrame(from) {
  const type = from.u8();
  if (type === 1) return { type: "ping" };
  if (type === 3) return { type: "window", limit: from.varint() };
  if (type === 7) return { type: "close", code: from.u8(), text: from.text() };
  if (type === 8) return { type: "leaving" };
  assert.equal(type & 0xf8, 0x10);
  const frame = { type: "message", delivery: DELIVERIES[type & 3], channel: from.u8() };
  if (type & 6) frame.sequence = from.u24();
  if (!(type & 4)) return { ...frame, bytes: from.bytes() };
  const length = from.u24();
  const index = from.u16();
  return { ...frame, length, index, bytes: from.take(Math.min(1152, length - 1152 * index)) };
}

/** The server's frames. */
export const frames = {
  ping: Uint8Array.of(1),
  window: (limit) => new Writer().u8(3).varint(limit).finish(),
  clock: (milliseconds) =>
    new Writer()
      .u8(4)
      .varint(1000 * milliseconds)
      .finish(),
  close: (code, text = "") => new Writer().u8(7).u8(code).text(text).finish(),
  pieces(bytes, { channel = 0, delivery = "reliable-ordered" } = {}) {
    const message = new Message(channel, delivery, Buffer.from(bytes));
    return Array.from({ length: countPieces(message.bytes.length) }, (_, index) =>
      encodePiece(message, 0, index),
    );
  },
  message: (bytes, options) => frames.pieces(bytes, options)[0],
  control: (bytes) => frames.message(bytes, { channel: 255 }),
  welcome({ member = 2, room = "attic", hold = 0, isReturn = false, clock = 0, hertz = 20 } = {}) {
    const out = new Writer()
      .u8(2)
      .u32(member)
      .text(room)
      .varint(1000 * clock)
      .varint(0)
      .u16(hertz);
    return frames.control(
      out
        .put(SECRET)
        .u8(Number(isReturn))
        .varint(1000 * hold)
        .finish(),
    );
  },
};

export function fakeClient({ address = "wss://first.test", isRelay = false, ...options } = {}) {
  const platform = new FakePlatform();
  const client = isRelay
    ? new RelayClient(address, { game: "chess", ...options }, platform)
    : new Client(address, { game: "chess", version: "1", ...options }, platform);
  return { platform, client };
}

/** A room that has just been joined, and a list that gets its events as `[name, event]`. */
export async function fakeRoom({ isRelay = false, ...welcome } = {}) {
  const { platform, client } = fakeClient({ isRelay });
  const joining = client.join("attic");
  const { socket } = platform;
  socket.answer(frames.welcome(welcome));
  const room = await joining;
  const events = recordEvents(room);
  platform.advance();
  socket.take();
  return { platform, client, socket, room, events };
}

export function recordEvents(room) {
  const events = [];
  const names = ["message", "away", "back", "throttled", "retiring", "close"];
  if ("others" in room)
    names.push("memberJoined", "memberLeft", "memberAway", "memberBack", "hostChanged", "roundTrips");
  for (const name of names) room.on(name, (event) => events.push([name, summarize(name, event)]));
  return events;
}

function summarize(name, event) {
  if (name === "message") return "from" in event ? `${event.from}: ${event.text}` : event.text;
  return name === "close" ? event.reason : event;
}
