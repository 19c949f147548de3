// One request for a room: the connections that it takes to get an answer, and the control messages of the last.

import { Connection } from "../connection/connection.ts";
import { CONTROL_CHANNEL, costOf, type Message } from "../message.ts";
import type { Cancel, Platform } from "../platform.ts";
import { NodeStrikeError, violation } from "../reason.ts";
import { type Control, decodeControl, type Ticks, type Welcome } from "../wire/control.ts";
import { encodeEnter } from "../wire/enter.ts";
import type { Listing } from "../wire/lobby.ts";
import { type JoinRequest, Search } from "./search.ts";

/** Twice the window. Channels take turns, so an honest server's Welcome is never that far behind. */
const MOST_BYTES_BEFORE_WELCOME = 4 << 20;

/** What happens in a room, once the client has been welcomed. */
export type News =
  | { type: "message"; message: Message }
  | { type: "away" }
  | { type: "back"; isFreshStart: boolean }
  | { type: "throttled" }
  | { type: "retiring"; closesIn: number | undefined };

export interface VisitHandler {
  welcomed(welcome: Welcome): void;
  listed(rooms: Listing[]): void;
  news(news: News): void;
  ended(error: NodeStrikeError, isForgotten: boolean): void;
}

export class Visit {
  #platform: Platform;
  #request: JoinRequest;
  #clientId: Uint8Array;
  #handler: VisitHandler;
  #search: Search;
  #connection: Connection;
  #ticks: Ticks = { origin: 0, hertz: 0 };
  #isWelcomed = false;
  /** What has overtaken Welcome. */
  #early: News[] = [];
  #earlyBytes = 0;
  #cancelTimer: Cancel | undefined;
  #isBetweenConnections = false;

  constructor(platform: Platform, request: JoinRequest, clientId: Uint8Array, handler: VisitHandler) {
    this.#platform = platform;
    this.#request = request;
    this.#clientId = clientId;
    this.#handler = handler;
    this.#search = new Search(platform.now(), request);
    this.#connection = this.#ask();
  }

  get connection(): Connection {
    return this.#connection;
  }

  /** The server that has the room, which in a fleet need not be the one that was dialled. */
  get address(): string {
    return this.#search.address;
  }

  get ticks(): Ticks {
    return this.#ticks;
  }

  hangUp(): void {
    const left = new NodeStrikeError("left");
    this.#cancelTimer?.();
    if (this.#isBetweenConnections) this.#handler.ended(left, false);
    else this.#connection.hangUp(left);
    this.#isBetweenConnections = false;
  }

  #ask(): Connection {
    const { enter, acceptBy } = this.#search.ask(this.#platform.now());
    const { timeout } = this.#request;
    const dial = { address: this.address, clientId: this.#clientId, timeout, enter: encodeEnter(enter) };
    this.#isBetweenConnections = false;
    this.#early = [];
    this.#earlyBytes = 0;
    this.#at(Math.min(acceptBy, this.#search.giveUpAt), () => {
      const giveUp = () => this.#connection.hangUp(new NodeStrikeError("no_answer"));
      if (this.#connection.accept) this.#at(this.#search.giveUpAt, giveUp);
      else giveUp();
    });
    return new Connection(this.#platform, dial, {
      message: (message) => this.#read(message),
      away: () => this.#isWelcomed && this.#handler.news({ type: "away" }),
      back: () => this.#isWelcomed && this.#handler.news({ type: "back", isFreshStart: false }),
      ended: (error, isForgotten) => this.#ended(error, isForgotten),
    });
  }

  #at(time: number, callback: () => void): void {
    this.#cancelTimer = this.#platform.after(time - this.#platform.now(), callback);
  }

  #ended(error: NodeStrikeError, isForgotten: boolean): void {
    this.#cancelTimer?.();
    const now = this.#platform.now();
    const next = this.#isWelcomed ? error : this.#search.follow(now, error, isForgotten);
    if (typeof next !== "number") {
      this.#handler.ended(next, isForgotten);
    } else if (next <= now) {
      this.#connection = this.#ask();
    } else {
      this.#isBetweenConnections = true;
      this.#at(next, () => {
        this.#connection = this.#ask();
      });
    }
  }

  #read(message: Message): void {
    if (!this.#isWelcomed) {
      this.#earlyBytes += costOf(message.bytes.length);
      if (this.#earlyBytes > MOST_BYTES_BEFORE_WELCOME) throw violation("too much came before Welcome");
    }
    if (message.channel !== CONTROL_CHANNEL) {
      this.#tell({ type: "message", message });
      return;
    }
    const control = decodeControl(message.bytes);
    if (control) this.#obey(control);
  }

  #obey(control: Control): void {
    const isList = this.#request.enter.intent === "list";
    if (control.type === "ticks") this.#ticks = control.ticks;
    else if (control.type === "hold") this.#connection.presence.hold = control.hold;
    else if (control.type === "throttled" || control.type === "retiring") this.#tell(control);
    else if (control.type === "rooms" && isList) this.#handler.listed(control.rooms);
    else if (control.type === "welcome" && !isList && !this.#isWelcomed) this.#welcome(control);
    else throw violation("an answer came that was not asked for");
  }

  #welcome(welcome: Welcome): void {
    this.#cancelTimer?.();
    this.#isWelcomed = true;
    this.#ticks = welcome.ticks;
    this.#connection.presence.hold = welcome.hold;
    this.#connection.stream.clock.record(this.#platform.now(), welcome.clock);
    this.#handler.welcomed(welcome);
    for (const news of this.#early.splice(0)) this.#handler.news(news);
  }

  #tell(news: News): void {
    if (this.#isWelcomed) this.#handler.news(news);
    else this.#early.push(news);
  }
}
