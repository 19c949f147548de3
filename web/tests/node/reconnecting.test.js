// Broken connections, against the real server. These mostly wait, and so run side by side.

import assert from "node:assert/strict";
import { after, suite, test } from "node:test";
import { bounce, bounceNumbers, echo, LONGEST } from "../support/exchanges.js";
import { scene } from "../support/scene.js";
import { startServer } from "../support/server.js";
import { record, until } from "../support/wait.js";

const server = await startServer("--relay-bandwidth", "off");
after(() => server.stop());

const EVENTS = [
  "message",
  "away",
  "back",
  "memberJoined",
  "memberLeft",
  "memberAway",
  "memberBack",
  "hostChanged",
];
const watch = (room) => Object.assign(room, { seen: record(room, ...EVENTS) });
const texts = (room) => room.seen.message.map((message) => message.text);

/** A host, and a guest that is behind a proxy. */
async function pair(context, options, onServer = server) {
  const { client, proxy: startProxy } = scene(context, onServer);
  const proxy = await startProxy();
  const host = watch(await client().create("attic", options));
  const guest = watch(await client(proxy.web).join("attic"));
  await until(() => host.others[0] && guest.others[0]);
  return { client: client(), proxy, host, guest };
}

suite("a broken connection", { concurrency: true }, () => {
  test("loses and repeats nothing, though it breaks again and again", async (context) => {
    const { proxy, host, guest } = await pair(context);
    echo(host);
    proxy.cutEvery(500_000, 4);
    const [numbers, large] = await Promise.all([
      bounceNumbers(guest, 2000),
      bounce(guest, LONGEST, "reliable-ordered"),
    ]);
    assert.deepEqual([numbers, large.isIntact, proxy.cuts], [[...Array(2000).keys()], true, 4]);
    assert.deepEqual([host.seen.message.length, host.seen.memberLeft], [2001, []]);
  });

  test("is away and then back, with the reliable messages of both ends", async (context) => {
    const { proxy, host, guest } = await pair(context, { hold: 60_000 });
    proxy.goDown();
    await until(() => guest.isAway && host.seen.memberAway[0]);
    for (const room of [host, guest]) {
      room.send("stale", { delivery: "unreliable" });
      room.send("kept");
    }
    await host.flush();
    proxy.comeUp();
    await until(() => host.seen.memberBack[0] && host.seen.message[0] && guest.seen.message[0]);
    assert.deepEqual(
      [texts(host), texts(guest), guest.seen.back],
      [["kept"], ["kept"], [{ isFreshStart: false }]],
    );
  });

  test("starts afresh under the same id if too much was queued for it", async (context) => {
    const { proxy, host, guest } = await pair(context, { hold: 60_000 });
    proxy.goDown();
    await until(() => host.seen.memberAway[0]);
    for (let count = 0; count < 3; count++) host.send(new Uint8Array(LONGEST));
    await host.flush();
    proxy.comeUp();
    await until(() => guest.seen.memberJoined[1] && host.seen.memberJoined[1]);
    assert.deepEqual([guest.seen.back, guest.member], [[{ isFreshStart: true }], 2]);
    assert.deepEqual(host.seen.memberLeft, [{ member: 2, reason: "replaced" }]);
    host.send("the state", { to: 2 });
    guest.send("thanks");
    await until(() => host.seen.message[0] && guest.seen.message[0]);
    assert.deepEqual([texts(host), texts(guest)], [["thanks"], ["the state"]]);
  });

  test("times out at both ends if it stays broken", async (context) => {
    const hasty = await startServer("--link-timeout", "3s");
    context.after(() => hasty.stop());
    const { proxy, host, guest } = await pair(context, {}, hasty);
    proxy.goDown();
    assert.equal((await guest.closed).reason, "timed_out");
    assert.deepEqual(await until(() => host.seen.memberLeft[0]), { member: 2, reason: "timed_out" });
  });

  test("learns that the server has restarted", async (context) => {
    const { proxy, guest } = await pair(context, { hold: 60_000 });
    const next = await startServer();
    context.after(() => next.stop());
    proxy.goDown();
    proxy.server = next;
    proxy.comeUp();
    assert.equal((await guest.closed).reason, "server_restarted");
  });

  test("gives its seat to whoever has its ticket, until that seat is left", async (context) => {
    const { client, guest } = await pair(context, { hold: 60_000 });
    const second = await client.rejoin(guest.ticket);
    assert.deepEqual([second.member, second.isReturn, (await guest.closed).reason], [2, true, "replaced"]);
    const third = await client.join("attic", { ticket: guest.ticket });
    assert.deepEqual([third.member, third.isReturn], [2, true]);
    await third.leave();
    await assert.rejects(client.rejoin(guest.ticket), { reason: "seat_lost" });
    assert.equal((await client.join("attic", { ticket: guest.ticket })).isReturn, false);
  });

  test("costs a host its role, and it comes back as a guest", async (context) => {
    const { client, proxy: startProxy } = scene(context, server);
    const proxy = await startProxy();
    const first = watch(await client(proxy.web).create("attic", { hold: 60_000, migrateHostAfter: 0 }));
    const second = watch(await client().join("attic"));
    first.setState("score 3");
    await first.flush();
    proxy.goDown();
    const change = await until(() => second.seen.hostChanged[0]);
    assert.deepEqual([second.isHost, Buffer.from(change.state).toString()], [true, "score 3"]);
    proxy.comeUp();
    await until(() => first.seen.hostChanged[0] && first.others[0] && second.others[0]);
    first.send("I am back", { to: 1 });
    assert.equal((await until(() => second.seen.message[0])).from, change.formerHost);
  });
});
