// What the relay itself tells a client. A route is the number that stands for a member in a message's header.

import { type Reason, reasonOf } from "../reason.ts";
import type { Reader } from "../wire/bytes.ts";

const LIMITS = ["sender", "address", "room", "state"] as const;

/** The bandwidth of one `sender` or one `address`, the `room`'s share of time, or the memory for its `state`. */
export type Limit = (typeof LIMITS)[number];

/** Where a client stands, after a change of host or a fresh start. */
export interface Position {
  type: "position";
  hasHostChanged: boolean;
  isHostOnly: boolean;
  isLocked: boolean;
  member: number;
  hostRoute: number;
  successor: number;
  formerHost: number | undefined;
  /** For a new host. */
  settings: Uint8Array;
}

export type Notice =
  | { type: "joined"; route: number; member: number; isReturn: boolean; player: string }
  | { type: "left"; route: number; reason: Reason }
  | { type: "throttled"; limit: Limit }
  | { type: "away" | "back"; route: number }
  | { type: "allAway"; routes: number[] }
  | { type: "standBy"; request: number; state: Uint8Array }
  | Position
  | { type: "roundTrips"; guests: { route: number; roundTrip: number }[] };

/** Reads what follows the header. Gives nothing for a notice from a later release. */
export function decodeNotice(from: Reader): Notice | undefined {
  const player = () => from.text(from.remaining);
  const each = <Item>(size: number, read: () => Item) => Array.from({ length: from.remaining / size }, read);
  switch (from.u8()) {
    case 1: {
      const route = from.u32();
      return { type: "joined", route, member: route, isReturn: false, player: player() };
    }
    case 2:
      return { type: "left", route: from.u32(), reason: reasonOf(from.u8()) };
    case 3: {
      const limit = LIMITS[from.u8()];
      return limit && { type: "throttled", limit };
    }
    case 4:
      return {
        type: "joined",
        route: from.u32(),
        member: from.u32(),
        isReturn: (from.u8() & 1) !== 0,
        player: player(),
      };
    case 5:
      return { type: "away", route: from.u32() };
    case 6:
      return { type: "back", route: from.u32() };
    case 7:
      return { type: "allAway", routes: each(4, () => from.u32()) };
    case 8:
      return { type: "standBy", request: from.u32(), state: from.rest() };
    case 9:
      return decodePosition(from);
    case 10:
      return {
        type: "roundTrips",
        guests: each(8, () => ({ route: from.u32(), roundTrip: from.u32() / 1000 })),
      };
    default:
      return undefined;
  }
}

function decodePosition(from: Reader): Position {
  const flags = from.u8();
  return {
    type: "position",
    hasHostChanged: (flags & 1) !== 0,
    isHostOnly: (flags & 2) !== 0,
    isLocked: (flags & 4) !== 0,
    member: from.u32(),
    hostRoute: from.u32(),
    successor: from.u32(),
    formerHost: from.u32() || undefined,
    settings: from.rest(),
  };
}
