// Keeps the player in a room of the game `positions`, and joins again when the connection is lost.

import { Client, NodeStrikeError, type Reason, type Room } from "../../client/src/index.ts";
import { decodeAck, decodeTick, encodeJoin, encodeState, type Player } from "./messages.ts";

/** After these, another try may well succeed. */
const REJOIN_AFTER: Reason[] = ["timed_out", "server_restarted", "shutting_down", "too_slow", "room_closed"];
const REJOIN_DELAY = 1000;

export type Status =
  | { is: "connecting"; lostBecause?: string }
  | { is: "playing" }
  | { is: "away" }
  | { is: "refused" | "unreachable" | "disconnected"; because: string };

export class Session {
  status: Status = { is: "connecting" };
  room: Room | undefined;
  /** The player's number on the board, or 0 until the room has said. */
  id = 0;
  /** Everyone in the last TICK, this player included. */
  players = new Map<number, Player>();
  #client: Client;
  #changed: () => void;
  #attempt = new AbortController();

  constructor(address: string | URL, changed: () => void) {
    this.#client = new Client(address, { game: "positions", version: "1" });
    this.#changed = changed;
  }

  async join(name: string, lostBecause?: string): Promise<void> {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    this.room?.hangUp();
    this.#forgetRoom({ is: "connecting", lostBecause });
    try {
      if (lostBecause) await new Promise((resolve) => setTimeout(resolve, REJOIN_DELAY));
      this.#play(await this.#client.joinOrCreate(name, { signal }), signal);
    } catch (error) {
      if (signal.aborted) return;
      const isUnreachable = error instanceof NodeStrikeError && error.reason === "no_answer";
      // The address has worked, so the server is only down for now.
      if (isUnreachable && lostBecause) return this.join(name, lostBecause);
      this.#forgetRoom({ is: isUnreachable ? "unreachable" : "refused", because: (error as Error).message });
    }
  }

  sendState(player: Player): void {
    this.room?.send(encodeState(this.id, player, performance.now()), { delivery: "newest-only" });
  }

  #play(room: Room, signal: AbortSignal): void {
    this.room = room;
    // The ACK is unreliable, so JOIN is repeated at each TICK until one comes.
    const askForId = () => room.send(encodeJoin(), { delivery: "unreliable" });
    askForId();
    room.on("message", ({ bytes }) => {
      if (signal.aborted) return;
      this.players = decodeTick(bytes) ?? this.players;
      if (this.id !== 0) return;
      this.id = decodeAck(bytes) ?? 0;
      if (this.id === 0) askForId();
      else this.#setStatus({ is: "playing" });
    });
    room.on("away", () => this.#setStatus({ is: "away" }));
    room.on("back", () => this.#setStatus({ is: this.id === 0 ? "connecting" : "playing" }));
    room.on("close", ({ reason, message }) => {
      if (signal.aborted) return;
      if (REJOIN_AFTER.includes(reason)) this.join(room.name, message);
      else this.#forgetRoom({ is: "disconnected", because: message });
    });
  }

  #forgetRoom(status: Status): void {
    this.room = undefined;
    this.id = 0;
    this.players = new Map();
    this.#setStatus(status);
  }

  #setStatus(status: Status): void {
    this.status = status;
    this.#changed();
  }
}
