import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../../client/src/index.ts";
import { fakeClient, fakeRoom } from "../support/fakes.js";

const properties = (count, prefix = "p") =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [prefix + n, n]));

test("a client needs a web address, a game and a version", () => {
  const game = { game: "chess", version: "1" };
  assert.throws(() => new Client("localhost:7777", game), /not a server's web address; write wss:\/\/HOST/);
  assert.throws(() => new Client(undefined, game), /address must be a string, and is undefined/);
  assert.throws(() => new Client("wss://a.test"), /options must be an object/);
  assert.throws(() => new Client("wss://a.test", { ...game, game: " " }), /the game needs a name/);
  assert.throws(() => new Client("wss://a.test", { game: "chess" }), /version must be a string/);
  assert.throws(
    () => new Client("wss://a.test", { ...game, timeout: -1 }),
    /timeout, in milliseconds, must be/,
  );
});

test("a page's own URL serves as an address", () => {
  const { platform, client } = fakeClient({ address: new URL("https://a.test:8443/play#top") });
  client.join("attic");
  assert.equal(platform.socket.address, "wss://a.test:8443/play");
});

test("a page that is served by https is told that it needs wss", (context) => {
  globalThis.location = { protocol: "https:" };
  context.after(() => delete globalThis.location);
  assert.throws(() => fakeClient({ address: "ws://a.test" }), /use wss:\/\//);
});

test("a token goes over ws:// only to loopback, or to a server that is trusted", async () => {
  for (const address of ["ws://a.test", "ws://127.0.0.1.a.test", "ws://localhost.a.test"]) {
    await assert.rejects(fakeClient({ address }).client.join("attic", { token: "t" }), /could be stolen/);
  }
  const allowed = ["ws://localhost", "ws://127.0.0.1", "ws://[::1]"].map((address) => ({ address }));
  for (const options of [...allowed, { address: "ws://a.test", trustAnyServer: true }]) {
    const { platform, client } = fakeClient(options);
    client.join("attic", { token: "t" });
    assert.equal(platform.socket.open().token, "t");
  }
});

test("a bad request is rejected with its rule, and opens no socket", async () => {
  const { platform, client } = fakeClient();
  const relay = fakeClient({ isRelay: true });
  const requests = [
    [client.join(" "), /needs a room's name/],
    [client.join(7), /name must be a string, and is a number/],
    [client.join("é".repeat(33)), /at most 64 bytes, and this has 66/],
    [client.join("a\0b"), /no control characters/],
    [client.join("a", { member: 1 }), /member id must be a whole number from 2/],
    [client.join("a", { payload: new Uint8Array(1025) }), /at most 1024 bytes/],
    [client.join("a", { filter: {} }), /cannot have "filter"/],
    [client.join("a", { signal: true }), /must be an AbortSignal/],
    [client.join("a", { ticket: "secret" }), /not a ticket/],
    [client.rejoin("nodestrike-ticket-1.AAAA"), /damaged or cut short/],
    [client.create("a", { properties: properties(9) }), /at most 8/],
    [client.create("a", { properties: new Map() }), /must be an object, and is a Map/],
    [client.create("a", { properties: { rank: NaN } }), /"rank" must be a string, a finite number/],
    [client.list({ filter: { map: "ice" } }), /a filter cannot have "map"; use properties, size, joinable/],
    [client.list({ filter: { properties: { rank: { min: 2, max: 1 } } } }), /has no number in it/],
    [
      client.quickPlay({ properties: properties(5), filter: { properties: properties(4, "q") } }),
      /at most 8/,
    ],
    [relay.client.create("a", { pasword: "typo" }), /cannot have "pasword"/],
    [relay.client.create("a", { size: 1025 }), /from 1 to 1024/],
    [relay.client.create("a", { label: "x".repeat(501) }), /at most 500 bytes/],
    [
      relay.client.create("a", { label: "x".repeat(500), password: "x".repeat(600) }),
      /together 83 bytes too long/,
    ],
    [relay.client.join("a", { hold: 1000 }), /cannot have "hold"/],
  ];
  await Promise.all(requests.map(([request, rule]) => assert.rejects(request, rule)));
  assert.deepEqual([platform.sockets, relay.platform.sockets], [[], []]);
});

test("a ticket is shown only for its own game, and to the host that issued it", async () => {
  const { room } = await fakeRoom();
  for (const stranger of [{ game: "go" }, { address: "wss://second.test" }]) {
    const { platform, client } = fakeClient(stranger);
    await assert.rejects(client.rejoin(room.ticket), /another game, version or server/);
    client.join("attic", { ticket: room.ticket });
    assert.equal(platform.socket.open().ticket.length, 0);
  }
  const { platform, client } = fakeClient({ address: "wss://FIRST.test:8443/play" });
  client.join("attic", { ticket: room.ticket });
  assert.equal(platform.socket.open().ticket.length, 16);
});

test("a bad message or listener throws its rule, and sends nothing", async () => {
  const { socket, room } = await fakeRoom();
  assert.throws(
    () => room.send({ x: 1 }),
    /must be a string, an ArrayBuffer or a typed array, and is an object/,
  );
  assert.throws(() => room.send("", { channel: 255 }), /from 0 to 254/);
  assert.throws(() => room.send("", { delivery: "reliable" }), /use one of unreliable, newest-only/);
  assert.throws(() => room.send(new Uint8Array(16_385), { delivery: "unreliable" }), /at most 16384 bytes/);
  assert.throws(() => room.send(new Uint8Array(2 ** 20 + 1)), /at most 1048576 bytes/);
  assert.throws(() => room.on("closed", () => {}), /there is no event "closed"/);
  assert.deepEqual(socket.drain(), []);
});

test("the relay's header counts toward a message's limit, and a guest is told that it is no host", async () => {
  const { socket, room } = await fakeRoom({ isRelay: true });
  assert.throws(() => room.send(new Uint8Array(2 ** 20 - 3)), /at most 1048572 bytes/);
  assert.throws(() => room.send("", { to: 0 }), /member id must be a whole number from 1/);
  assert.throws(() => room.send("", { to: 1, except: 3 }), /not both/);
  assert.throws(() => room.kick(3), /only the room's host/);
  assert.deepEqual(socket.drain(), []);
});
