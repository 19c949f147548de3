// A client for NodeStrike's rooms and relay over WebSocket.

export type { Data } from "./checks.ts";
export { Client, type ClientOptions, type PayloadOptions } from "./client.ts";
export type { Delivery, Message, SendOptions } from "./message.ts";
export type {
  ConnectionOptions,
  CreateOptions,
  JoinOptions,
  JoinOrCreateOptions,
  ListOptions,
  QuickPlayOptions,
  RequestOptions,
} from "./options.ts";
export { NodeStrikeError, type Reason } from "./reason.ts";
export { RelayClient, type RelayClientOptions } from "./relay/client.ts";
export { HOST, type HostChange, type RelayEvents, type RelayedMessage } from "./relay/events.ts";
export type { Limit } from "./relay/notices.ts";
export type { RelayRoom, RelaySendOptions } from "./relay/room.ts";
export type { GuestOptions, HostOptions, RoomSettings } from "./relay/settings.ts";
export type { Room, RoomEvents } from "./room.ts";
export type { Filter, Listing, Properties, Property, PropertyRange } from "./wire/lobby.ts";
