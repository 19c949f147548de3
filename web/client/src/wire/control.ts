// The server's control messages. Times are given in milliseconds.

import { Reader } from "./bytes.ts";
import { type Listing, readListings } from "./lobby.ts";

export interface Ticks {
  origin: number;
  hertz: number;
}

export interface Welcome {
  type: "welcome";
  member: number;
  room: string;
  clock: number;
  ticks: Ticks;
  secret: Uint8Array;
  isReturn: boolean;
  hold: number;
}

export type Control =
  | Welcome
  | { type: "ticks"; ticks: Ticks }
  | { type: "rooms"; rooms: Listing[] }
  | { type: "throttled" }
  | { type: "hold"; hold: number }
  | { type: "retiring"; closesIn: number | undefined };

/** Gives nothing for a message from a later release. */
export function decodeControl(bytes: Uint8Array): Control | undefined {
  const from = new Reader(bytes);
  const time = () => from.varint() / 1000;
  const ticks = () => ({ origin: time(), hertz: from.u16() });
  switch (from.u8()) {
    case 2:
      return {
        type: "welcome",
        member: from.u32(),
        room: from.text(),
        clock: time(),
        ticks: ticks(),
        secret: from.take(16),
        isReturn: from.u8() === 1,
        hold: time(),
      };
    case 3:
      return { type: "ticks", ticks: ticks() };
    case 4:
      return { type: "rooms", rooms: readListings(from) };
    case 5:
      return { type: "throttled" };
    case 6:
      return { type: "hold", hold: time() };
    case 7:
      return { type: "retiring", closesIn: from.u8() === 0 ? undefined : time() };
    default:
      return undefined;
  }
}
