// Waiting for conditions. Each wait is bounded, and says what it waited for.

import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE = 30_000;

/** Polls until the condition gives something true, and gives that. */
export async function until(condition) {
  const deadline = performance.now() + PATIENCE;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`waited in vain for ${condition}`);
    await sleep(10);
  }
}

/** Keeps a room's events of these names from now on, in a list for each. */
export function record(room, ...names) {
  const seen = Object.fromEntries(names.map((name) => [name, []]));
  for (const name of names) room.on(name, (event) => seen[name].push(event));
  return seen;
}
