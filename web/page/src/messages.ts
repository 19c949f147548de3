// The messages of the game `positions`, as docs/classic-protocol.md gives them.

import type { Cell } from "./walker.ts";

const JOIN = 1;
const STATE = 2;
const ACK = 1;
const TICK = 2;

const ENTRY_LENGTH = 9;

export interface Player {
  cell: Cell;
  goal: Cell;
}

/** Asks for the player's id. */
export function encodeJoin(): Uint8Array {
  return Uint8Array.of(JOIN);
}

export function encodeState(id: number, { cell, goal }: Player, milliseconds: number): DataView {
  const view = new DataView(new ArrayBuffer(14));
  view.setUint8(0, STATE);
  view.setUint8(1, id);
  view.setUint16(2, cell.x, true);
  view.setUint16(4, cell.y, true);
  view.setUint32(6, milliseconds, true);
  view.setUint16(10, goal.x, true);
  view.setUint16(12, goal.y, true);
  return view;
}

/** The player's id, if this is an ACK. */
export function decodeAck(bytes: Uint8Array): number | undefined {
  return bytes.length === 2 && bytes[0] === ACK ? bytes[1] : undefined;
}

/** Everyone by id, if this is a TICK. */
export function decodeTick(bytes: Uint8Array): Map<number, Player> | undefined {
  if (bytes[0] !== TICK || bytes.length !== 2 + ENTRY_LENGTH * (bytes[1] ?? 0)) return undefined;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const cellAt = (offset: number) => ({
    x: view.getUint16(offset, true),
    y: view.getUint16(offset + 2, true),
  });
  const players = new Map<number, Player>();
  for (let offset = 2; offset < bytes.length; offset += ENTRY_LENGTH) {
    players.set(view.getUint8(offset), { cell: cellAt(offset + 1), goal: cellAt(offset + 5) });
  }
  return players;
}
