// Joining and finding rooms, against the real server.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "../../client/src/index.ts";
import { scene } from "../support/scene.js";
import { run, scratchFolder, startServer } from "../support/server.js";
import { record, until } from "../support/wait.js";

const server = await startServer();
after(() => server.stop());

test("a room of the server's own answers, ticks, and gives its time and round trip", async (context) => {
  const room = await new Client(server.web, { game: "positions", version: "1" }).joinOrCreate("Attic");
  context.after(() => room.hangUp());
  const seen = record(room, "message");
  assert.deepEqual(
    [room.member, room.name, room.tickRate, room.hold, room.isReturn],
    [1, "Attic", 20, 0, false],
  );
  const [serverStart, start] = [room.serverTime(), performance.now()];
  room.send(Uint8Array.of(2, 1, 3, 0, 4, 0, 0, 0, 0, 0, 5, 0, 6, 0));
  await until(() => seen.message.length > 25);
  const tick = seen.message.at(-1);
  assert.deepEqual([tick.delivery, [...tick.bytes]], ["newest-only", [2, 1, 1, 3, 0, 4, 0, 5, 0, 6, 0]]);
  assert.ok(Math.abs(room.serverTime() - serverStart - (performance.now() - start)) < 500);
  assert.ok(room.roundTrip > 0 && room.roundTrip < 1000, `the round trip is ${room.roundTrip}`);
  assert.equal((await room.leave()).reason, "left");
});

test("a join code or a name finds its room however it is typed", async (context) => {
  const client = scene(context, server).client();
  const coded = await client.create();
  assert.match(coded.name, /^[A-Z0-9]{6}$/);
  assert.equal((await client.join(` ${coded.name.toLowerCase()} `, { member: 7 })).member, 7);
  await client.create("École Straße");
  assert.equal((await client.joinOrCreate("E\u0301COLE STRASSE")).name, "École Straße");
});

test("each refusal has its reason", async (context) => {
  const client = scene(context, server).client();
  await client.create("attic", { password: "sesame", size: 3 });
  await client.join("attic", { password: "sesame", member: 5 });
  await assert.rejects(client.join("attic", { password: "sesame", member: 5 }), { reason: "id_taken" });
  await assert.rejects(client.join("attic"), { reason: "wrong_password", message: "the password is wrong" });
  await assert.rejects(client.create("attic"), { reason: "room_exists" });
  await assert.rejects(client.join("cellar"), { reason: "no_such_room" });
  await client.join("attic", { password: "sesame" });
  await assert.rejects(client.join("attic", { password: "sesame" }), { reason: "full" });
  const other = (game, version) => new Client(server.web, { game, version }).joinOrCreate("attic");
  await assert.rejects(other("chess", "1"), { reason: "wrong_game" });
  await assert.rejects(other("positions", "2"), { reason: "wrong_game_version" });
});

test("a name that is too long once it is folded is refused with a reason", async (context) => {
  await assert.rejects(scene(context, server).client().create("ﷺ".repeat(10)), { reason: "refused" });
});

test("a name can be used again as soon as its room has been left", async (context) => {
  const client = scene(context, server).client();
  for (let round = 0; round < 10; round++) {
    const room = await client.create("attic");
    assert.equal(room.isHost, true);
    if (round % 2 === 0) await room.leave();
    else room.hangUp();
    await room.closed;
  }
});

test("a guest that comes first waits for its host", async (context) => {
  const client = scene(context, server).client();
  const guest = client.join("friday", { waitForRoom: 20_000 });
  await assert.rejects(client.join("friday"), { reason: "no_such_room" });
  await client.create("friday");
  assert.equal((await guest).member, 2);
});

test("a list shows the public rooms that pass its filter", async (context) => {
  const client = scene(context, server).client();
  const properties = { map: "ice", rank: 1200, ranked: true };
  await client.create("a", { label: "Beginners", size: 4, password: "x", properties });
  await client.create("b", { label: "", size: 1, properties: { map: "ice", rank: 2000 } });
  await client.create("c", { label: "", properties: { map: "lava" } });
  await client.create("private", { properties });
  await until(async () => (await client.list()).length === 3);
  const names = async (filter) => (await client.list({ filter })).map((room) => room.name).join("");
  assert.deepEqual(await client.list({ filter: { size: 4 } }), [
    {
      name: "a",
      label: "Beginners",
      players: 1,
      size: 4,
      properties,
      isFull: false,
      isLocked: false,
      hasPassword: true,
    },
  ]);
  assert.equal(await names({ properties: { map: "ice" } }), "ab");
  assert.equal(await names({ properties: { rank: { min: 1500 } } }), "b");
  assert.equal(await names({ joinable: true }), "ac");
});

test("more than 200 rooms come in pages", async (context) => {
  const client = scene(context, server).client();
  const names = Array.from({ length: 205 }, (_, index) => `room ${1000 + index}`);
  for (const name of names) await client.create(name, { label: "" });
  await until(async () => (await client.list({ after: names[199] })).length === 5);
  assert.equal((await client.list()).length, 200);
  assert.deepEqual(await Array.fromAsync(client.listAll(), (room) => room.name), names);
});

test("quick players who ask together fill one room before the next", async (context) => {
  const client = scene(context, server).client();
  const filter = { size: 3, properties: { mode: "ctf" } };
  const rooms = await Promise.all(Array.from({ length: 9 }, () => client.quickPlay({ filter })));
  const matches = [...Map.groupBy(rooms, (room) => room.name).values()];
  const hostsAndSizes = matches.map((match) => [match.filter((room) => room.isHost).length, match.length]);
  assert.deepEqual(hostsAndSizes, [
    [1, 3],
    [1, 3],
    [1, 3],
  ]);
});

test("a server with tokens names its players, and refuses others", async (context) => {
  const key = join(scratchFolder(), "token.key");
  run("keygen", "--token-key", key);
  const guarded = await startServer("--token-key-file", key);
  context.after(() => guarded.stop());
  const client = scene(context, guarded).client();
  const token = (player, room) => run("token", "--token-key-file", key, "--player", player, "--room", room);
  const seen = record(await client.create("École", { token: token("grace", "école") }), "memberJoined");
  await assert.rejects(client.join("École"), { reason: "bad_token" });
  await assert.rejects(client.join("École", { token: token("eve", "other") }), {
    reason: "bad_token",
    text: /room/,
  });
  await client.join("ÉCOLE", { token: token("ada", "école") });
  assert.equal((await until(() => seen.memberJoined[0])).player, "ada");
});

test("a server that stops says so, and one that is not there is no answer", async (context) => {
  const stopping = await startServer();
  const { client, proxy } = scene(context, stopping);
  const room = await client().create();
  await stopping.stop("SIGTERM");
  assert.equal((await room.closed).reason, "shutting_down");
  const dead = await proxy();
  dead.goDown();
  const impatient = new Client(dead.web, { game: "positions", version: "1", connectTimeout: 500 });
  await assert.rejects(impatient.join("attic"), { reason: "no_answer" });
});
