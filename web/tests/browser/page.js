// The demo page, as the real server serves it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../../client/src/index.ts";
import { decodeTick } from "../../page/src/messages.ts";
import { scene } from "../support/scene.js";
import { startBots, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

const DESKTOP = { width: 1280, height: 720 };
const PHONE = { width: 360, height: 700 };

export function testPage({ browser, certificate, server }) {
  async function open(context, address, query = "", viewport = DESKTOP) {
    const page = await browser.newPage();
    await page.evaluateOnNewDocument(() => {
      window.errors = [];
      for (const name of ["error", "unhandledrejection", "securitypolicyviolation"]) {
        addEventListener(name, (event) =>
          errors.push(String(event.message ?? event.reason ?? event.blockedURI)),
        );
      }
    });
    context.after(async () => {
      const errors = await page.evaluate(() => window.errors);
      await page.close();
      assert.deepEqual(errors, []);
    });
    await page.setViewport(viewport);
    await page.goto(`${address.replace("wss", "https")}/${query}`);
    const text = (id) => page.$eval(`#${id}`, (element) => element.textContent);
    const shows = (id, pattern) =>
      until(async () => (await text(id)).match(pattern)).catch(async () =>
        assert.fail(`#${id} never matched ${pattern}, and says "${await text(id)}"`),
      );
    return { page, text, shows };
  }

  /** Joins a room of the page's game from Node, and gives what its last TICK said of a player. */
  async function spectate(context, name) {
    const room = await new Client(server.web, { game: "positions", version: "1" }).joinOrCreate(name);
    context.after(() => room.hangUp());
    let players = new Map();
    room.on("message", ({ bytes }) => {
      players = decodeTick(bytes) ?? players;
    });
    return (id) => players.get(Number(id))?.cell;
  }

  test("the page plays in the room of UDP players, and draws them as they move", async (context) => {
    const { page, text, shows } = await open(context, server.web);
    await shows("status", /^Connected as player 1$/);
    assert.equal(await text("room-name"), "lobby");
    // This notes the cells in which each player's number is drawn.
    await page.evaluate(() => {
      window.places = {};
      const { fillText } = CanvasRenderingContext2D.prototype;
      CanvasRenderingContext2D.prototype.fillText = function (id, x, y, width) {
        places[id] ??= new Set();
        places[id].add(`${Math.floor(x / 32)},${Math.floor(y / 32)}`);
        fillText.call(this, id, x, y, width);
      };
    });
    const bots = startBots(server, "lobby", 3);
    context.after(() => bots.stop());
    await shows("players", /^4$/);
    await until(() => page.evaluate(() => [1, 2, 3, 4].every((id) => places[id]?.size > 3)));
    await shows("round-trip", /^[\d.]+ ms$/);
    await shows("score", /^[1-9]/);
    await bots.stop("SIGINT");
    await shows("players", /^1$/);
  });

  test("keys and touch steer, and the page fits a phone", async (context) => {
    const cellOf = await spectate(context, "steering");
    const { page, text, shows } = await open(context, server.web, "?room=steering", {
      ...PHONE,
      hasTouch: true,
    });
    const [id] = await shows("status", /\d+$/);
    assert.equal(await text("pilot"), "bot");
    const board = await (await page.$("#board")).boundingBox();
    await page.touchscreen.tap(board.x + (5.5 / 20) * board.width, board.y + (12.5 / 20) * board.height);
    const reaches = (x, y) => until(() => cellOf(id)?.x === x && cellOf(id).y === y);
    await shows("pilot", /^you$/);
    await reaches(5, 12);
    await page.keyboard.down("ArrowLeft");
    await until(() => cellOf(id).x === 0);
    await page.keyboard.up("ArrowLeft");
    await page.keyboard.down("s");
    await reaches(0, 19);
    await page.keyboard.up("s");
    await page.keyboard.press("Space");
    await shows("pilot", /^bot$/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });

  test("a room's name that another player wrote stays text", async (context) => {
    const name = "<IMG SRC=x onerror=alert(1)><B>WWWWWWWWWWWWWWWWWWWWWWWWWWWW</B>";
    await spectate(context, name);
    const { page, text, shows } = await open(context, server.web, "?room=first", PHONE);
    await shows("status", /^Connected/);
    await page.type("#room-input", `${name.toLowerCase()}\n`);
    await shows("players", /^2$/);
    assert.equal(await text("room-name"), name);
    assert.equal(await page.$("img, b"), null);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });

  test("a reason's text stays text", async (context) => {
    const { page, shows } = await open(context, server.web, "?room=kicking");
    await shows("status", /^Connected/);
    // No built-in game lets a player write a reason to this page, so the page's socket is handed a CLOSE.
    await page.evaluate(() => {
      const text = new TextEncoder().encode("<img src=x><b>bye</b>");
      const packet = Uint8Array.of(0x92, ...new Uint8Array(10), 0x07, 6, text.length, ...text);
      WebSocket.prototype.send = function () {
        setTimeout(() => this.dispatchEvent(new MessageEvent("message", { data: packet.buffer })));
      };
    });
    await shows("status", /^Disconnected$/);
    await shows("notice-text", /^Kicked from the room: "<img src=x><b>bye<\/b>"\.$/);
    assert.equal(await page.$("img, b"), null);
  });

  test("the page says when it is away, and comes back as the same player", async (context) => {
    const proxy = await scene(context, server).proxy();
    const { page, shows } = await open(context, proxy.web, "?room=tunnel");
    const [connected] = await shows("status", /^Connected.*/);
    proxy.goDown();
    await shows("status", /^Away/);
    assert.equal(await (await page.$("#notice-title")).isVisible(), true);
    proxy.comeUp();
    await shows("status", new RegExp(`^${connected}$`));
    assert.equal(await (await page.$("#notice-title")).isVisible(), false);
  });

  test("the page says why it is refused, and can try again", async (context) => {
    const small = await startServer(...certificate.flags, "--web-demo", "--max-clients", "1");
    context.after(() => small.stop());
    const first = await scene(context, small).client().create();
    const { page, shows } = await open(context, small.web);
    await shows("status", /^Refused$/);
    await shows("notice-text", /^The server or the room is full\.$/);
    await first.leave();
    await page.click("#retry");
    await shows("status", /^Connected/);
  });
}
