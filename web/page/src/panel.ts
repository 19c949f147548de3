// The words and figures around the board. Everything is set as text, since other players write some of it.

import type { Session, Status } from "./session.ts";

export function element<Kind extends HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

function setText(id: string, text: string): void {
  // A screen reader would announce the status again at each write.
  if (element(id).textContent !== text) element(id).textContent = text;
}

export function showStatus({ status, id, room }: Session): void {
  const { state, title, text } = describe(status, id);
  document.body.dataset.state = state;
  setText("status", title);
  setText("notice-title", title);
  setText("notice-text", text && `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
  setText("room-name", room?.name ?? "–");
}

export function showFigures({ status, room, players }: Session, score: number, isByHand: boolean): void {
  const roundTrip = status.is === "playing" ? room?.roundTrip : undefined;
  setText("score", String(score));
  setText("round-trip", roundTrip === undefined ? "–" : `${roundTrip.toFixed(roundTrip < 10 ? 1 : 0)} ms`);
  setText("players", players.size === 0 ? "–" : String(players.size));
  setText("pilot", isByHand ? "you" : "bot");
  setText("switch-pilot", isByHand ? "Use the bot" : "Take over");
}

function describe(status: Status, id: number): { state: string; title: string; text: string } {
  switch (status.is) {
    case "connecting":
      return { state: "waiting", title: "Connecting…", text: status.lostBecause ?? "" };
    case "playing":
      return { state: "playing", title: `Connected as player ${id}`, text: "" };
    case "away":
      return { state: "waiting", title: "Away: reconnecting…", text: "the server has gone silent" };
    case "refused":
      return { state: "stopped", title: "Refused", text: status.because };
    case "unreachable":
      return { state: "stopped", title: "No answer", text: status.because };
    case "disconnected":
      return { state: "stopped", title: "Disconnected", text: status.because };
  }
}
