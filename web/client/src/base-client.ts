// The ways into a room, which are the same for rooms of your own and for the relay.

import type { BaseRoom, BaseRoomEvents } from "./base-room.ts";
import { checkOptions } from "./checks.ts";
import {
  type CreateOptions,
  type JoinOptions,
  type JoinOrCreateOptions,
  type ListOptions,
  OPTIONS_BY_INTENT,
  type QuickPlayOptions,
  type RequestOptions,
} from "./options.ts";
import type { Platform } from "./platform.ts";
import { type AnyOptions, buildRequest, type Target } from "./request.ts";
import { LeftRooms } from "./seat/left-rooms.ts";
import type { JoinRequest } from "./seat/search.ts";
import { Visit } from "./seat/visit.ts";
import type { Intent } from "./wire/enter.ts";
import type { Listing } from "./wire/lobby.ts";
import { isTicketFor, parseTicket } from "./wire/ticket.ts";

const PAGE_LENGTH = 200;

const leftRooms = /* @__PURE__ */ new LeftRooms();

/** @internal What differs between the two kinds of room. */
export interface RoomKind<Joined, Options> {
  /** The options that make up the payload. */
  optionNames(intent: Intent): readonly string[];
  payload(options: Options): Uint8Array;
  open(platform: Platform, request: JoinRequest): Joined & Pick<BaseRoom<BaseRoomEvents>, "seat" | "joined">;
}

/** Each method rejects with a `NodeStrikeError` if the server refuses, and a `TypeError` or `RangeError` for bad input. */
export abstract class BaseClient<Joined, GuestOptions, HostOptions extends GuestOptions> {
  #platform: Platform;
  #target: Target;
  #kind: RoomKind<Joined, Partial<HostOptions>>;

  /** @internal */
  constructor(platform: Platform, target: Target, kind: RoomKind<Joined, Partial<HostOptions>>) {
    this.#platform = platform;
    this.#target = target;
    this.#kind = kind;
  }

  /** Joins the room with this name or join code. */
  join(room: string, options?: JoinOptions & GuestOptions): Promise<Joined> {
    return this.#enter("join", room, options);
  }

  /** Creates a room. With no name, the server issues a join code, which is then the room's `name`. */
  create(room = "", options?: CreateOptions & HostOptions): Promise<Joined> {
    return this.#enter("create", room, options);
  }

  /** Joins the room, and creates it first if there is none. */
  joinOrCreate(room: string, options?: JoinOrCreateOptions & HostOptions): Promise<Joined> {
    return this.#enter("joinOrCreate", room, options);
  }

  /** Joins the fullest public room that passes the filter and is open to all, or else opens one that does. */
  quickPlay(options?: QuickPlayOptions & HostOptions): Promise<Joined> {
    return this.#enter("quickPlay", "", options);
  }

  /** Takes back the ticket's seat, or is refused as `seat_lost`. It needs no name, token or password. */
  async rejoin(ticket: string, options: RequestOptions = {}): Promise<Joined> {
    checkOptions("the options of rejoin", options, OPTIONS_BY_INTENT.return);
    const parsed = parseTicket(ticket);
    const { game, version, address } = this.#target;
    if (!isTicketFor(parsed, game, version, address)) {
      throw new RangeError("the ticket is for another game, version or server");
    }
    const { room } = parsed;
    return this.#open(buildRequest(this.#target, "return", room, { ...options, ticket }), options.signal);
  }

  /** Up to 200 public rooms, in the order of their names. For the next page, give the last name as `after`. */
  async list(options: ListOptions = {}): Promise<Listing[]> {
    checkOptions("the options of list", options, OPTIONS_BY_INTENT.list);
    const request = buildRequest(this.#target, "list", "", options);
    checkSignal(options.signal);
    let visit: Visit;
    const answer = new Promise<Listing[]>((resolve, reject) => {
      visit = new Visit(this.#platform, request, this.#platform.randomBytes(5), {
        welcomed: () => {},
        news: () => {},
        ended: reject,
        listed: (rooms) => {
          resolve(rooms);
          this.#platform.soon(() => visit.hangUp());
        },
      });
    });
    return unlessAborted(answer, options.signal, () => visit.hangUp());
  }

  /** Every public room. Each page is asked for when the one before has been read. */
  async *listAll(options: ListOptions = {}): AsyncGenerator<Listing, void> {
    let page = await this.list(options);
    yield* page;
    while (page.length >= PAGE_LENGTH) {
      page = await this.list({ ...options, after: page.at(-1)?.name });
      yield* page;
    }
  }

  async #enter(intent: Intent, room: string, options: AnyOptions = {}): Promise<Joined> {
    const known = [...OPTIONS_BY_INTENT[intent], ...this.#kind.optionNames(intent)];
    checkOptions(`the options of ${intent}`, options, known);
    const payload = this.#kind.payload(options as Partial<HostOptions>);
    const request = buildRequest(this.#target, intent, room, options, payload);
    request.enter.ticketSecret ??= leftRooms.find(request)?.secret;
    return this.#open(request, options.signal);
  }

  async #open(request: JoinRequest, signal: AbortSignal | undefined): Promise<Joined> {
    checkSignal(signal);
    const room = this.#kind.open(this.#platform, request);
    const { seat } = room;
    seat.closed.then((error) => seat.ticket && leftRooms.remember(request.address, seat.ticket, error));
    await unlessAborted(room.joined, signal, () => seat.hangUp());
    return room;
  }
}

function checkSignal(signal: AbortSignal | undefined): void {
  if (signal === undefined) return;
  if (!(signal instanceof AbortSignal)) throw new TypeError("signal must be an AbortSignal");
  signal.throwIfAborted();
}

async function unlessAborted<Answer>(
  answer: Promise<Answer>,
  signal: AbortSignal | undefined,
  giveUp: () => void,
): Promise<Answer> {
  signal?.addEventListener("abort", giveUp);
  return answer.finally(() => {
    signal?.removeEventListener("abort", giveUp);
    signal?.throwIfAborted();
  });
}
