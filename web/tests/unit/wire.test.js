// The bytes, against the vectors that every implementation of Link shares.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Message } from "../../client/src/message.ts";
import { NodeStrikeError } from "../../client/src/reason.ts";
import { commands } from "../../client/src/relay/commands.ts";
import { decodeNotice } from "../../client/src/relay/notices.ts";
import { decodeSettings, encodeSettings } from "../../client/src/relay/settings.ts";
import { Reader, shorten, Writer } from "../../client/src/wire/bytes.ts";
import { decodeControl } from "../../client/src/wire/control.ts";
import { encodeEnter } from "../../client/src/wire/enter.ts";
import { decodeFrames, encodeClose, encodePiece, encodeWindow } from "../../client/src/wire/frame.ts";
import { readProperties, writeProperties } from "../../client/src/wire/lobby.ts";
import { formatTicket, parseTicket } from "../../client/src/wire/ticket.ts";

const readDoc = (name) => readFileSync(new URL(`../../../docs/${name}`, import.meta.url), "utf8");
const hex = (bytes) => Buffer.from(bytes).toString("hex");

function vector(name) {
  const [, digits] = readDoc("link-vectors.txt").match(new RegExp(`^${name} = (\\w+(?:\\n  \\w+)*)`, "m"));
  return new Uint8Array(Buffer.from(digits.replace(/\s/g, ""), "hex"));
}

const assertVector = (bytes, name) => assert.equal(hex(bytes), hex(vector(name)), name);

test("frames are written as the vectors have them", () => {
  const hi = Buffer.from("hi");
  assertVector(encodeWindow(2_162_688), "frame_window");
  assertVector(encodeClose(new NodeStrikeError("kicked", "bye")), "frame_close");
  assertVector(encodePiece(new Message(7, "unreliable", hi), 0, 0), "frame_unreliable");
  assertVector(encodePiece(new Message(7, "reliable-unordered", hi), 0x1000203, 0), "frame_unordered");
  assertVector(
    encodePiece(new Message(7, "reliable-ordered", Buffer.alloc(2307, 0xee)), 5, 2),
    "frame_last_piece",
  );
});

test("frames are read as the vectors have them", () => {
  const read = (name) => decodeFrames(vector(name))[0];
  assert.deepEqual(read("frame_window"), { type: "window", limit: 2_162_688 });
  assert.deepEqual(read("frame_clock"), { type: "clock", milliseconds: 90_000 });
  assert.equal(read("frame_close").error.message, 'kicked from the room: "bye"');
  assert.partialDeepStrictEqual(read("frame_newest"), {
    channel: 7,
    delivery: "newest-only",
    wantsReceipt: true,
  });
  assert.deepEqual(read("frame_last_piece").split, { length: 2307, index: 2 });
  for (const name of ["frame_padding", "frame_older_acks", "frame_challenge"]) {
    assert.throws(() => read(name), { reason: "protocol_violation" });
  }
});

test("quick play's Enter is written as the vector has it", () => {
  const filter = { size: 4, properties: { map: "ice", rank: { min: 5, max: 9 } } };
  const search = { hops: 2, properties: { rank: 7 }, filter, refusedBy: ["K7XM4A"] };
  assertVector(
    encodeEnter({ intent: "quickPlay", game: "chat", version: "1", room: "", ...search }),
    "enter_quick",
  );
});

test("control messages are read as the vectors have them", () => {
  assert.deepEqual(decodeControl(vector("welcome_return")), {
    type: "welcome",
    member: 7,
    room: "lobby",
    clock: 90_000,
    ticks: { origin: 25, hertz: 20 },
    secret: new Uint8Array(16).fill(9),
    isReturn: true,
    hold: 30_000,
  });
  assert.deepEqual(decodeControl(vector("hold")), { type: "hold", hold: 1000 });
  const plain = { name: "K7XM4A", players: 3, label: "fun", isFull: false, isLocked: false };
  assert.deepEqual(decodeControl(vector("rooms")).rooms, [
    { ...plain, size: undefined, hasPassword: false, properties: {} },
  ]);
  assert.deepEqual(decodeControl(vector("rooms_details")).rooms, [
    { ...plain, size: 4, hasPassword: true, properties: { map: "ice", pro: true, rank: 7 } },
  ]);
  assert.equal(decodeControl(Uint8Array.of(200, 1, 2)), undefined);
});

test("the relay's options and commands are written as the vectors have them", () => {
  assertVector(encodeSettings({ hostOnly: true, size: 4, password: "pw", label: "fun" }), "relay_options");
  assertVector(encodeSettings({ hold: 30_000, migrateHostAfter: 3000 }), "relay_options_migrating");
  const written = {
    lock: commands.lock(true),
    kick: commands.kick(7, "bye"),
    list: commands.list("fun"),
    unlist: commands.unlist(),
    password: commands.password("pw"),
    size: commands.size(4),
    state: commands.state("hi"),
    hand_over: commands.handOver(),
    hand_over_to_7: commands.handOver(7),
    ready: commands.ready(3),
  };
  for (const [name, command] of Object.entries(written)) assertVector(command.bytes, `relay_${name}`);
});

test("the relay's options and notices are read as the vectors have them", () => {
  const settings = decodeSettings(vector("relay_options_migrating"), true);
  assert.partialDeepStrictEqual(settings, {
    size: 128,
    hold: 30_000,
    migrateHostAfter: 3000,
    isLocked: true,
  });
  const expected = {
    joined: { route: 7, member: 7, player: "ada", isReturn: false },
    joined_as: { route: 0x40000009, member: 7, player: "ada", isReturn: true },
    left: { route: 7, reason: "timed_out" },
    throttled_address: { limit: "address" },
    away: { type: "away", route: 7 },
    back: { type: "back", route: 7 },
    all_away: { routes: [7, 0x40000009] },
    stand_by: { request: 3 },
    position: { hasHostChanged: true, isHostOnly: true, member: 2, hostRoute: 0x40000009, successor: 7 },
  };
  for (const [name, fields] of Object.entries(expected)) {
    assert.partialDeepStrictEqual(decodeNotice(new Reader(vector(`relay_${name}`).subarray(4))), fields);
  }
});

test("every reason in the manual has its number and label", () => {
  const rows = [...readDoc("link.md").matchAll(/^\| (\d+) \| `([a-z_]+)` \|/gm)];
  assert.ok(rows.length > 30);
  for (const [, code, label] of rows) assert.equal(new NodeStrikeError(Number(code)).reason, label);
  assert.partialDeepStrictEqual(
    { ...new NodeStrikeError(rows.length) },
    { reason: "other", code: rows.length },
  );
});

test("a varint keeps numbers past 32 bits", () => {
  assert.equal(new Reader(new Writer().varint(2 ** 50 + 3).finish()).varint(), 2 ** 50 + 3);
});

test("a long text is shortened between characters", () => {
  assert.equal(shorten("é".repeat(200)), `${"é".repeat(126)}…`);
  assert.equal(shorten("x".repeat(255)), "x".repeat(255));
});

test("a property named __proto__ is a property like any other", () => {
  const properties = JSON.parse('{"__proto__": "x"}');
  const read = readProperties(new Reader(writeProperties(new Writer(), properties).finish()));
  assert.deepEqual(Object.entries(read), [["__proto__", "x"]]);
});

test("a ticket is the URL-safe base64 of its fields, and reads back", () => {
  const [secret, serverKey] = [new Uint8Array(16).fill(0xfb), new Uint8Array(32).fill(0xff)];
  const ticket = {
    secret,
    serverKey,
    member: 7,
    game: "chat",
    version: "1",
    room: "École",
    webHost: "a.test",
  };
  const bytes = Buffer.concat([secret, serverKey, Buffer.from("\x07\0\0\0\x04chat\x011\x06École\x06a.test")]);
  assert.equal(formatTicket(ticket), `nodestrike-ticket-1.${bytes.toString("base64url")}`);
  assert.deepEqual(parseTicket(` ${formatTicket(ticket)}\n`), ticket);
});
