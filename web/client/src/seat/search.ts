// Going on after an answer that is not the last: to another room or server, or back for a room that is not open yet.

import { isEncrypted, isPrivate, parseAddress } from "../address.ts";
import { NodeStrikeError } from "../reason.ts";
import { cutText } from "../wire/bytes.ts";
import type { Enter } from "../wire/enter.ts";

/** Enough for three rooms to refuse a quick player, on as many servers. */
const MOST_HOPS = 12;
const MOST_REFUSALS = 3;
const ASK_AGAIN_AFTER = 400;
/** A server that has just died is still in its fleet's directory. */
const PATIENCE_WITH_NEXT_SERVER = 3000;

/** Where a client is going, and what it brings. */
export interface JoinRequest {
  address: string;
  enter: Enter;
  timeout: number;
  connectTimeout: number;
  waitForRoom: number;
  trustAnyServer: boolean;
}

export class Search {
  readonly giveUpAt: number;
  #request: JoinRequest;
  #address: string;
  /** The fleet knows a server by its own spelling of the address. */
  #addressAsGiven = "";
  #enter: Enter;
  #stopWaitingAt: number;
  #askedAt: number;

  constructor(now: number, request: JoinRequest) {
    this.#request = request;
    this.#address = request.address;
    this.#enter = { ...request.enter };
    this.#askedAt = now;
    this.#stopWaitingAt = now + request.waitForRoom;
    this.giveUpAt = this.#stopWaitingAt + request.connectTimeout;
  }

  get address(): string {
    return this.#address;
  }

  /** What to ask now, and by when the server must have shown any sign of life. */
  ask(now: number): { enter: Enter; acceptBy: number } {
    this.#askedAt = now;
    const enter = { ...this.#enter, willAskAgain: now < this.#stopWaitingAt };
    return { enter, acceptBy: this.#isAtFirstServer() ? Infinity : now + PATIENCE_WITH_NEXT_SERVER };
  }

  /** Gives the time at which to ask again, or the error that ends the search. */
  follow(now: number, answer: NodeStrikeError, isForgotten: boolean): number | NodeStrikeError {
    // The server forgot the connection between its Accept and its answer.
    if (isForgotten && now < this.giveUpAt) return now;
    const mayHop = (this.#enter.hops ?? 0) < MOST_HOPS;
    if (answer.reason === "sent_on" && mayHop) return this.#goOn(answer) ?? now;
    if (answer.reason === "no_answer" && !this.#isAtFirstServer()) {
      if (!mayHop || now >= this.giveUpAt) {
        return new NodeStrikeError("unavailable", `the room's server, ${this.#address}, does not answer`);
      }
      this.#enter.silentServer = cutText(this.#addressAsGiven, 48);
      this.#address = this.#request.address;
      this.#hop("", this.#enter.room);
      return now;
    }
    if (answer.reason === "no_such_room" && this.#askedAt < this.#stopWaitingAt) {
      this.#enter.hops = 0;
      return Math.min(this.#askedAt + ASK_AGAIN_AFTER, this.#stopWaitingAt);
    }
    return answer;
  }

  #isAtFirstServer(): boolean {
    return this.#address === this.#request.address;
  }

  #goOn(answer: NodeStrikeError): NodeStrikeError | undefined {
    const [server = "", room = "", refusedBy] = answer.text.split("\n");
    if (refusedBy === undefined) return answer;
    if (server !== "") {
      const address = parseAddress(server);
      if (address === undefined) {
        return new NodeStrikeError("unavailable", `the room's server, ${server}, has no web address`);
      }
      const wouldShowToken = this.#enter.token && !this.#request.trustAnyServer && !isPrivate(address);
      if (wouldShowToken || (isEncrypted(this.#address) && !isEncrypted(address))) {
        return new NodeStrikeError("unavailable", `the room's server, ${server}, is not encrypted`);
      }
      this.#address = address;
      this.#addressAsGiven = server;
    }
    this.#hop(room, refusedBy);
    return undefined;
  }

  #hop(nextRoom: string, refusedBy: string): void {
    const enter = this.#enter;
    enter.hops = (enter.hops ?? 0) + 1;
    if (enter.intent !== "quickPlay") return;
    enter.room = nextRoom;
    if (refusedBy !== "") enter.refusedBy = [...(enter.refusedBy ?? []), refusedBy].slice(0, MOST_REFUSALS);
  }
}
