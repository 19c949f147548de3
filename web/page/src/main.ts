// NodeStrike's 2D game, played on the server that serves this page. `?room=NAME` chooses the room.

import { Board } from "./board.ts";
import { element, showFigures, showStatus } from "./panel.ts";
import { Session } from "./session.ts";
import { Steering } from "./steering.ts";
import { type Cell, isSameCell, Walker } from "./walker.ts";

/** The Godot demo's room and seed. */
const DEFAULT_ROOM = "lobby";
const SEED = 1;

const STEP_MILLISECONDS = 50;
const TRAIL_CELLS = 8;

const canvas = element<HTMLCanvasElement>("board");
const board = new Board(canvas);
const steering = new Steering(canvas);
const walker = new Walker(SEED, Math.floor(Math.random() * 2 ** 31));
const session: Session = new Session(new URL(".", location.href), () => showStatus(session));
let trail: Cell[] = [];

function join(): void {
  session.join(new URLSearchParams(location.search).get("room") || DEFAULT_ROOM);
}

function step(): void {
  if (session.status.is === "playing") {
    const from = walker.cell;
    if (steering.isByHand) walker.stepByHand(steering.nextStep(from));
    else walker.stepAsBot();
    trail = isSameCell(from, walker.cell) ? trail.slice(1) : [...trail, from].slice(-TRAIL_CELLS);
    session.sendState(walker);
  }
  showFigures(session, walker.score, steering.isByHand);
}

function draw(now: number): void {
  const { id, players } = session;
  const { destination } = steering;
  board.draw(now, { id, own: walker, players, objectives: walker.objectives, trail, destination });
  requestAnimationFrame(draw);
}

element("retry").addEventListener("click", join);
element("switch-pilot").addEventListener("click", () => steering.switchPilot());
element("room-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = element<HTMLInputElement>("room-input");
  history.replaceState(null, "", `?${new URLSearchParams({ room: input.value })}`);
  input.value = "";
  input.blur();
  join();
});
// The client leaves its room when the page is put away, and the Back button can bring the page out again.
addEventListener("pageshow", ({ persisted }) => persisted && join());

join();
setInterval(step, STEP_MILLISECONDS);
requestAnimationFrame(draw);
