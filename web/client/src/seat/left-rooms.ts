// The tickets of the rooms that this page or process has lately created and left, or been banned from.
//
// With the first, `create` gets a name back from a room that has yet to close. The second is all that a room knows
// a banned player by, if that player has a local address and no token.

import type { NodeStrikeError } from "../reason.ts";
import type { Ticket } from "../wire/ticket.ts";
import type { JoinRequest } from "./search.ts";

const MOST_REMEMBERED = 64;
const CREATOR = 1;

export class LeftRooms {
  #rooms: { address: string; ticket: Ticket; wasBanned: boolean }[] = [];

  remember(address: string, ticket: Ticket, error: NodeStrikeError): void {
    const wasBanned = error.reason === "banned";
    if (!wasBanned && ticket.member !== CREATOR) return;
    this.#rooms = [{ address, ticket, wasBanned }, ...this.#rooms].slice(0, MOST_REMEMBERED);
  }

  /** The latest ticket that bears on a request. */
  find({ address, enter }: JoinRequest): Ticket | undefined {
    return this.#rooms.find(
      (left) =>
        left.address === address &&
        left.ticket.game === enter.game &&
        left.ticket.version === enter.version &&
        (left.wasBanned || enter.intent === "create") &&
        (enter.intent === "quickPlay" || foldRoughly(left.ticket.room) === foldRoughly(enter.room)),
    )?.ticket;
  }
}

/** Close to the server's folding. It ignores a ticket for the wrong room, so a false match does no harm. */
function foldRoughly(name: string): string {
  return name
    .normalize("NFKC")
    .replace(/\p{DI}/gu, "")
    .toLowerCase()
    .toUpperCase();
}
