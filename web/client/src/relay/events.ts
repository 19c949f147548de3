// What a member of a relay room is told.

import type { BaseRoomEvents } from "../base-room.ts";
import { Message } from "../message.ts";
import type { Reason } from "../reason.ts";
import type { Limit } from "./notices.ts";
import type { RoomSettings } from "./settings.ts";

/** The host's id, whoever that is. */
export const HOST = 1;

/** Another member's message. */
export class RelayedMessage extends Message {
  /** Its sender's id, as the server stamped it. */
  readonly from: number;

  constructor(from: number, { channel, delivery, bytes }: Message) {
    super(channel, delivery, bytes);
    this.from = from;
  }
}

export interface HostChange {
  /** The id that the new host had. It is 1 if the host has started afresh, and is its own successor. */
  successor: number;
  /** The old host's id as a guest, if it still has a seat. */
  formerHost: number | undefined;
  /** This client's id from now on. */
  member: number;
  /** For the new host, what a host last gave to `setState`. Otherwise it is empty. */
  state: Uint8Array;
  /** For the new host, how the room is set. */
  settings: RoomSettings | undefined;
}

export interface RelayEvents extends BaseRoomEvents {
  message: RelayedMessage;
  /**
   * Another member is here, or was here first. This comes before any of its messages. `player` is its token's `sub`.
   * With `isReturn` it is met again, after a fresh start or a change of host.
   */
  memberJoined: { member: number; player: string | undefined; isReturn: boolean };
  /** This comes after all of its reliable messages. One that starts afresh leaves as `replaced`, and joins again. */
  memberLeft: { member: number; reason: Reason };
  /** It has been silent for about 2 s. Reliable messages for it are queued. */
  memberAway: { member: number };
  memberBack: { member: number };
  /**
   * The room has a new host. The old host and the successor's old id are forgotten, with no `memberLeft`, and those
   * two forget everyone. `memberJoined` follows for each member that is newly known.
   */
  hostChanged: HostChange;
  /** The relay is holding this client's messages back, or has refused its state. `message` says what to do. */
  throttled: { limit: Limit; message: string };
  /** The answer to `askRoundTrips`: each guest's round trip to the server in milliseconds, by its id. */
  roundTrips: Map<number, number>;
}

export const RELAY_EVENTS = [
  "message",
  "memberJoined",
  "memberLeft",
  "memberAway",
  "memberBack",
  "hostChanged",
  "throttled",
  "roundTrips",
] as const;

const HELD_BACK = "so unreliable messages are dropped and reliable ones wait";

export const ADVICE: Record<Limit, string> = {
  sender: `this player has reached the relay's bandwidth cap, ${HELD_BACK}; send less, or raise the server's --relay-bandwidth`,
  address: `the players at this address have together reached the relay's bandwidth cap, ${HELD_BACK}; send less, or name the address in the server's --uncapped`,
  room: `this room has used its share of the server's time, ${HELD_BACK}; send fewer messages, or to fewer players`,
  state:
    "the server has no memory for a state this long, so it keeps the last that fitted; make the state shorter",
};
