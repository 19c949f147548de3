// What a client knows of its relay room. A seat's events go in, and the relay's come out.

import { isReliable, Message } from "../message.ts";
import type { SeatEvent } from "../seat/seat.ts";
import { Reader } from "../wire/bytes.ts";
import { EXCEPT } from "./commands.ts";
import { ADVICE, HOST, type RelayEvents, RelayedMessage } from "./events.ts";
import { KnownMembers } from "./known-members.ts";
import { decodeNotice, type Limit, type Notice, type Position } from "./notices.ts";
import { decodeSettings } from "./settings.ts";

const EVERYONE = 0;

export interface ViewHandler {
  joined(isReturn: boolean): void;
  emit<Name extends keyof RelayEvents>(name: Name, event: RelayEvents[Name]): void;
  /** The relay asks the client to stop sending, and to answer this request once its messages have arrived. */
  standBy(request: number): void;
}

export class View {
  #handler: ViewHandler;
  #member = 0;
  #known = new KnownMembers();
  /** Why the client is waiting to be told its position. Meanwhile it knows nobody and sends nothing. */
  #wait: "returned" | "reconnected" | "standingBy" | undefined;
  /** What came with the last request to stand by. */
  #state = new Uint8Array();
  #hostRoute = HOST;
  #reachesHostAlone = false;
  #isAway = false;

  constructor(handler: ViewHandler) {
    this.#handler = handler;
  }

  get member(): number {
    return this.#member;
  }

  get others(): number[] {
    return this.#known.ids;
  }

  get isAway(): boolean {
    return this.#isAway;
  }

  get isBetweenRoles(): boolean {
    return this.#wait !== undefined;
  }

  /** The header of a message for these members, unless it can reach none. */
  header(to: number | undefined, except: number | undefined): number | undefined {
    if (this.isBetweenRoles) return undefined;
    if (to !== undefined) return to === HOST ? this.#hostRoute : (this.#known.routeOf(to) ?? to);
    if (this.#reachesHostAlone) return except === HOST ? undefined : this.#hostRoute;
    return except === undefined ? EVERYONE : EXCEPT + except;
  }

  take(event: SeatEvent): void {
    const isSettled = this.#wait === undefined || this.#wait === "standingBy";
    if (event.type === "message") {
      this.#read(event.message);
    } else if (event.type === "joined" && event.isReturn) {
      this.#wait = "returned";
    } else if (event.type === "joined") {
      this.#member = event.member;
      this.#handler.joined(false);
    } else if (event.type === "back" && event.isFreshStart) {
      this.#known = new KnownMembers();
      if (isSettled) this.#wait = "reconnected";
    } else if (event.type === "away" && isSettled) {
      this.#goAway();
    } else if (event.type === "back" && isSettled) {
      this.#comeBack(false);
    } else if (event.type === "throttled") {
      this.#throttle("room");
    } else if (event.type === "retiring") {
      this.#handler.emit("retiring", { closesIn: event.closesIn });
    } else if (event.type === "closed") {
      this.#handler.emit("close", event.error);
    }
  }

  #goAway(): void {
    if (this.#isAway) return;
    this.#isAway = true;
    this.#handler.emit("away", undefined);
  }

  #comeBack(isFreshStart: boolean): void {
    if (!this.#isAway) return;
    this.#isAway = false;
    this.#handler.emit("back", { isFreshStart });
  }

  #throttle(limit: Limit): void {
    this.#handler.emit("throttled", { limit, message: ADVICE[limit] });
  }

  #read({ channel, delivery, bytes }: Message): void {
    const from = new Reader(bytes);
    const route = from.u32();
    if (route === 0) {
      const notice = decodeNotice(from);
      if (notice) this.#heed(notice);
      return;
    }
    // A copy, so that the game can read `bytes.buffer` from its start.
    const message = new Message(channel, delivery, from.rest().slice());
    const sender = this.#known.byRoute.get(route);
    if (sender) this.#handler.emit("message", new RelayedMessage(sender.member, message));
    else if (isReliable(delivery)) this.#known.hold(route, message);
  }

  #heed(notice: Notice): void {
    switch (notice.type) {
      case "joined": {
        const { route, member, player, isReturn } = notice;
        const held = this.#known.add(route, member);
        this.#handler.emit("memberJoined", { member, player: player || undefined, isReturn });
        for (const message of held) this.#handler.emit("message", new RelayedMessage(member, message));
        break;
      }
      case "left": {
        const member = this.#known.remove(notice.route);
        if (member !== undefined) this.#handler.emit("memberLeft", { member, reason: notice.reason });
        break;
      }
      case "throttled":
        this.#throttle(notice.limit);
        break;
      case "away":
      case "back":
        this.#setAway(notice.route, notice.type === "away");
        break;
      case "allAway": {
        const away = new Set(notice.routes);
        for (const route of this.#known.byRoute.keys()) this.#setAway(route, away.has(route));
        break;
      }
      case "standBy":
        this.#known = new KnownMembers();
        this.#wait ??= "standingBy";
        this.#state = notice.state.slice();
        this.#handler.standBy(notice.request);
        break;
      case "position":
        this.#takePosition(notice);
        break;
      case "roundTrips": {
        const roundTrips = new Map<number, number>();
        for (const { route, roundTrip } of notice.guests) {
          const guest = this.#known.byRoute.get(route);
          if (guest) roundTrips.set(guest.member, roundTrip);
        }
        this.#handler.emit("roundTrips", roundTrips);
      }
    }
  }

  #setAway(route: number, isAway: boolean): void {
    const known = this.#known.byRoute.get(route);
    if (!known || known.isAway === isAway) return;
    known.isAway = isAway;
    this.#handler.emit(isAway ? "memberAway" : "memberBack", { member: known.member });
  }

  #takePosition(position: Position): void {
    const { member, successor, formerHost, hasHostChanged, isHostOnly } = position;
    const isHost = member === HOST;
    const hasNewId = this.#member !== 0 && this.#member !== member;
    const wait = this.#wait;
    const state = isHost ? this.#state : new Uint8Array();
    this.#member = member;
    this.#hostRoute = position.hostRoute;
    this.#reachesHostAlone = isHostOnly && !isHost;
    this.#wait = undefined;
    this.#state = new Uint8Array();

    // A client that stood by has forgotten everyone. Unless `hostChanged` says as much, that is a fresh start.
    const changeExplainsIt = hasNewId || (hasHostChanged && (isHost || isHostOnly));
    if (wait === undefined) {
      this.#known.remove(this.#known.routeOf(HOST));
      this.#known.remove(this.#known.routeOf(successor));
    } else if (wait === "returned") {
      this.#handler.joined(true);
    } else if (wait === "reconnected" || !changeExplainsIt) {
      this.#goAway();
      this.#comeBack(true);
    }
    if (hasHostChanged || hasNewId) {
      const settings = isHost ? decodeSettings(position.settings, position.isLocked) : undefined;
      this.#handler.emit("hostChanged", { successor, formerHost, member, state, settings });
    }
  }
}
