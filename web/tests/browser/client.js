// The package in a real browser, over TLS, with a member in Node as its host.

import assert from "node:assert/strict";
import { test } from "node:test";
import { makeCertificate } from "../support/browsers.js";
import { EVERY_DELIVERY_INTACT, echo } from "../support/exchanges.js";
import { scene } from "../support/scene.js";
import { startServer } from "../support/server.js";
import { record, until } from "../support/wait.js";

export function testClient({ name, browser, certificate, server, site }) {
  /** Gives the page `nodestrike`, `exchanges` and a `client`. */
  async function load(page, address, game, options = {}) {
    await page.goto(site.origin);
    await page.evaluate(
      async (address, options) => {
        window.nodestrike = await import("/nodestrike.js");
        window.exchanges = await import("/exchanges.js");
        window.client = new nodestrike.RelayClient(address, options);
      },
      address,
      { game, ...options },
    );
  }

  async function openTab(context) {
    const page = await browser.newPage();
    context.after(() => page.isClosed() || page.close());
    return page;
  }

  /** A host that echoes, and a page that is its guest through a proxy. The page has `room`. */
  async function hostAndGuest(context, options, onServer = server) {
    const { client, game, proxy: startProxy } = scene(context, onServer);
    const [proxy, page] = [await startProxy(), await openTab(context)];
    const host = await client().create("attic", options);
    const seen = record(host, "memberJoined", "memberLeft", "memberAway", "memberBack");
    echo(host);
    await load(page, proxy.web, game);
    await page.evaluate(async () => {
      window.room = await client.join("attic");
    });
    return { game, proxy, page, seen };
  }

  const refusal = (page, room) =>
    page.evaluate((room) => client.join(room).catch(({ reason, message }) => ({ reason, message })), room);

  const echoesIntact = (page) =>
    page.evaluate(async () => (await exchanges.bounce(room, 100, "reliable-ordered")).isIntact);

  test("every kind of delivery, and 1 MiB, go there and back", async (context) => {
    const { page } = await hostAndGuest(context);
    assert.deepEqual(await page.evaluate(() => exchanges.bounceEveryDelivery(room)), EVERY_DELIVERY_INTACT);
    const large = await page.evaluate(() => exchanges.bounce(room, exchanges.LONGEST, "reliable-ordered"));
    assert.equal(large.isIntact, true);
  });

  test("a connection that breaks three times loses and repeats nothing", async (context) => {
    const { page, proxy, seen } = await hostAndGuest(context);
    proxy.cutEvery(300_000, 3);
    const [numbers, large] = await page.evaluate(() =>
      Promise.all([exchanges.bounceNumbers(room, 1000), exchanges.bounce(room, 500_000, "reliable-ordered")]),
    );
    assert.deepEqual(
      [numbers, large.isIntact, proxy.cuts, seen.memberLeft],
      [[...Array(1000).keys()], true, 3, []],
    );
  });

  test("a refusal comes with its reason, and a label comes as it was written", async (context) => {
    const { client, game } = scene(context, server);
    const label = "<img src=x onerror=alert(1)> ☃";
    await client().create("vault", { password: "sesame", label });
    const page = await openTab(context);
    await load(page, server.web, game);
    assert.deepEqual(await refusal(page, "vault"), {
      reason: "wrong_password",
      message: "the password is wrong",
    });
    assert.equal(await until(() => page.evaluate(async () => (await client.list())[0]?.label)), label);
  });

  test("a server with an untrusted certificate, or that allows another origin, is not reached", async (context) => {
    const page = await openTab(context);
    for (const flags of [
      makeCertificate().flags,
      [...certificate.flags, "--web-origin", "https://a.example"],
    ]) {
      const other = await startServer(...flags);
      context.after(() => other.stop());
      await load(page, other.web, "chess", { connectTimeout: 1000 });
      assert.equal((await refusal(page, "attic")).reason, "no_answer");
    }
    const friendly = await startServer(...certificate.flags, "--web-origin", site.origin);
    context.after(() => friendly.stop());
    await load(page, friendly.web, "chess");
    assert.equal((await refusal(page, "attic")).reason, "no_such_room");
  });

  test("a page that is put away leaves a room with no hold at once", async (context) => {
    const { page, seen } = await hostAndGuest(context);
    // Firefox may close a page's sockets before its own `pagehide`, or drop what is written then.
    if (name === "Firefox") await page.evaluate(() => dispatchEvent(new PageTransitionEvent("pagehide")));
    else await page.reload();
    assert.deepEqual(await until(() => seen.memberLeft[0]), { member: 2, reason: "left" });
  });

  test("a page that is loaded again takes its held seat back with its ticket", async (context) => {
    const { page, proxy, game, seen } = await hostAndGuest(context, { hold: 60_000 });
    await page.evaluate(() => sessionStorage.setItem("ticket", room.ticket));
    await load(page, proxy.web, game);
    const seat = await page.evaluate(async () => {
      const room = await client.join("attic", { ticket: sessionStorage.getItem("ticket") });
      return [room.member, room.isReturn];
    });
    assert.deepEqual(seat, [2, true]);
    assert.deepEqual(await until(() => seen.memberLeft[0]), { member: 2, reason: "replaced" });
  });

  test("a tab that runs no code for longer than the timeout keeps its seat, with no hold", async (context) => {
    const hasty = await startServer(...certificate.flags, "--link-timeout", "3s");
    context.after(() => hasty.stop());
    const { page, seen } = await hostAndGuest(context, {}, hasty);
    await page.evaluate(() => {
      const end = performance.now() + 6000;
      while (performance.now() < end);
    });
    await until(() => seen.memberBack[0] ?? seen.memberLeft[0]);
    assert.deepEqual([seen.memberAway[0], seen.memberLeft], [{ member: 2 }, []]);
    assert.equal(await echoesIntact(page), true);
  });

  test("a tab behind another goes on playing", async (context) => {
    const { page, seen } = await hostAndGuest(context);
    await (await openTab(context)).bringToFront();
    await until(() => page.evaluate(() => document.hidden));
    const large = await page.evaluate(() => exchanges.bounce(room, 300_000, "reliable-ordered"));
    assert.deepEqual([large.isIntact, seen.memberLeft], [true, []]);
  });
}
