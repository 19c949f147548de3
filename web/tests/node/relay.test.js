// The relay's messages and commands, against the real server.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bounce, bounceEveryDelivery, EVERY_DELIVERY_INTACT, echo, LONGEST } from "../support/exchanges.js";
import { scene } from "../support/scene.js";
import { startServer } from "../support/server.js";
import { record, until } from "../support/wait.js";

const server = await startServer("--relay-bandwidth", "off");
after(() => server.stop());

const said = (seen) => seen.message.map(({ from, text }) => `${from}: ${text}`);

/** A host and its guests, once they have met. Each has `seen`, its events. */
async function party(context, guests, options = {}) {
  const client = scene(context, server).client();
  const members = [];
  while (members.length <= guests) {
    const room = await (members.length === 0 ? client.create("attic", options) : client.join("attic"));
    members.push(
      Object.assign(room, { seen: record(room, "message", "memberLeft", "hostChanged", "roundTrips") }),
    );
  }
  await until(() =>
    members.every((room) => room.others.length === (options.hostOnly && !room.isHost ? 1 : guests)),
  );
  return [client, ...members];
}

test("every kind of delivery arrives as it was sent", async (context) => {
  const [, host, guest] = await party(context, 1);
  echo(host);
  assert.deepEqual(await bounceEveryDelivery(guest), EVERY_DELIVERY_INTACT);
});

test("1 MiB goes there and back, more often than one window allows, and a small message passes it", async (context) => {
  const [, host, guest] = await party(context, 1);
  echo(host);
  for (let round = 0; round < 3; round++) {
    const echoes = await Promise.all([
      bounce(guest, LONGEST, "reliable-ordered", 1),
      bounce(guest, 9, "reliable-ordered", 2),
    ]);
    assert.deepEqual(
      echoes.map((answer) => answer.isIntact),
      [true, true],
    );
  }
  assert.deepEqual(
    host.seen.message.map((message) => message.channel),
    [2, 1, 2, 1, 2, 1],
  );
});

test("a burst of 40,000 small messages arrives in order", async (context) => {
  const [, host, guest] = await party(context, 1);
  for (let number = 0; number < 40_000; number++) guest.send(String(number));
  await until(() => host.seen.message.length === 40_000);
  assert.ok(host.seen.message.every(({ text }, index) => text === String(index)));
});

test("a message goes to one, to all, or to all but one, and comes before its sender's leaving", async (context) => {
  const [, host, second, third] = await party(context, 2);
  second.send("one", { to: 3 });
  second.send("but one", { except: 3 });
  second.send("all");
  await second.leave();
  await until(() => host.seen.memberLeft[0] && third.seen.memberLeft[0]);
  assert.deepEqual(
    [said(host.seen), said(third.seen)],
    [
      ["2: but one", "2: all"],
      ["2: one", "2: all"],
    ],
  );
  assert.deepEqual([host.seen.memberLeft, host.others], [[{ member: 2, reason: "left" }], [3]]);
  await host.leave();
  assert.equal((await third.closed).reason, "room_closed");
});

test("guests of a host-only room know the host alone", async (context) => {
  const [, host, second, third] = await party(context, 2, { hostOnly: true });
  second.send("up");
  await until(() => host.seen.message[0]);
  host.send("down");
  await until(() => third.seen.message[0]);
  assert.deepEqual([said(third.seen), third.others], [["1: down"], [1]]);
});

test("the host changes the lock, password, size, label and properties", async (context) => {
  const [client, host] = await party(context, 1);
  const listed = (isReady) => until(async () => (await client.list()).find(isReady));
  host.setLabel("Open");
  host.setProperties({ map: "ice" });
  host.setPassword("sesame");
  host.setSize(3);
  host.setLocked(true);
  const listing = await listed((room) => room.isLocked);
  assert.partialDeepStrictEqual(listing, {
    label: "Open",
    size: 3,
    hasPassword: true,
    properties: { map: "ice" },
  });
  await assert.rejects(client.join("attic", { password: "sesame" }), { reason: "locked" });
  host.setLocked(false);
  await listed((room) => !room.isLocked);
  await client.join("attic", { password: "sesame" });
  host.setLabel(null);
  await until(async () => (await client.list()).length === 0);
});

test("a kicked member first gets what was sent to it, and only a banned one stays out", async (context) => {
  const [client, host, guest] = await party(context, 1);
  host.send(new Uint8Array(200_000));
  host.kick(2, "é".repeat(200));
  const { reason, text } = await guest.closed;
  assert.deepEqual([reason, text, guest.seen.message.length], ["kicked", `${"é".repeat(126)}…`, 1]);
  const again = await client.join("attic");
  host.ban(again.member, "enough");
  assert.equal((await again.closed).message, 'banned from the room or the server: "enough"');
  await assert.rejects(client.join("attic"), { reason: "banned" });
});

test("the host can ask for its guests' round trips", async (context) => {
  const [, host] = await party(context, 2);
  host.askRoundTrips();
  const roundTrips = await until(() => host.seen.roundTrips[0]);
  assert.deepEqual([...roundTrips.keys()], [2, 3]);
  assert.ok([...roundTrips.values()].every((time) => time >= 0 && time < 2000));
});

test("a sender over the relay's cap is told", async (context) => {
  const thrifty = await startServer("--relay-bandwidth", "10kB/s");
  context.after(() => thrifty.stop());
  const client = scene(context, thrifty).client();
  const host = await client.create();
  const seen = record(host, "throttled");
  await client.join(host.name);
  await until(() => host.send(new Uint8Array(10_000), { delivery: "unreliable" }) && seen.throttled[0]);
  assert.equal(seen.throttled[0].limit, "sender");
});

test("a host hands over with the room's state and settings, and everyone goes on under the new ids", async (context) => {
  const settings = { label: "fun", size: 5, hold: 9000, migrateHostAfter: 1000, properties: { map: "ice" } };
  const [, first, second, third] = await party(context, 2, settings);
  first.setState("score 3");
  first.send("before");
  first.handOver(2);
  await until(() =>
    [first, second, third].every((room) => room.seen.hostChanged[0] && room.others.length === 2),
  );
  const [change] = second.seen.hostChanged;
  assert.deepEqual(change.settings, { ...settings, password: "", isLocked: false, hostOnly: false });
  assert.deepEqual([Buffer.from(change.state).toString(), change.successor], ["score 3", 2]);
  assert.deepEqual([first.member, second.member, third.member], [change.formerHost, 1, 3]);
  third.send("to the new host", { to: 1 });
  await until(() => second.seen.message.length === 2);
  first.send("from the old host", { to: 3 });
  await until(() => third.seen.message.length === 2);
  assert.deepEqual(said(second.seen), ["1: before", "3: to the new host"]);
  assert.deepEqual(said(third.seen), ["1: before", `${first.member}: from the old host`]);
});

test("a host-only room goes on when its host leaves", async (context) => {
  const [, first, ...guests] = await party(context, 2, { hostOnly: true, migrateHostAfter: 0 });
  await first.leave();
  await until(() => guests.every((room) => room.seen.hostChanged[0] && room.others.length === 1));
  const [host, guest] = guests[0].isHost ? guests : guests.toReversed();
  guest.send("hello");
  await until(() => host.seen.message[0]);
  assert.deepEqual(
    [said(host.seen), host.seen.hostChanged[0].formerHost],
    [[`${guest.member}: hello`], undefined],
  );
});
