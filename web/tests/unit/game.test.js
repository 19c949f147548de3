import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeTick, encodeState } from "../../page/src/messages.ts";
import { Walker } from "../../page/src/walker.ts";

test("the page's bot walks the path that the Godot demo's test expects", () => {
  const walker = new Walker(1, 0);
  const path = Array.from({ length: 1000 }, () => {
    walker.stepAsBot();
    return `${walker.cell.x},${walker.cell.y}>${walker.goal.x},${walker.goal.y}`;
  });
  assert.equal(path.slice(2, 8).join(" "), "6,5>7,7 6,6>7,7 7,6>7,7 7,7>7,7 7,7>6,0 7,6>6,0");
  assert.deepEqual([path.at(-1), walker.score], ["12,14>14,16", 154]);
});

test("STATE and TICK have the classic protocol's bytes", () => {
  const player = { cell: { x: 3, y: 260 }, goal: { x: 5, y: 6 } };
  const state = new Uint8Array(encodeState(7, player, 2 ** 32 + 9).buffer);
  assert.deepEqual([...state], [2, 7, 3, 0, 4, 1, 9, 0, 0, 0, 5, 0, 6, 0]);
  const tick = Uint8Array.of(2, 1, 7, 3, 0, 4, 1, 5, 0, 6, 0);
  assert.deepEqual(decodeTick(tick), new Map([[7, player]]));
  assert.equal(decodeTick(tick.subarray(0, 10)), undefined);
});
