// Keys and touch. Either takes the player over from the bot.

import { type Cell, clampToGrid, GRID_SIZE, isSameCell, stepToward } from "./walker.ts";

const STILL = { x: 0, y: 0 };

/** By the keys' places, so that WASD is the same four keys on any layout. */
const STEPS: Record<string, Cell> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  KeyA: { x: -1, y: 0 },
  KeyD: { x: 1, y: 0 },
  KeyW: { x: 0, y: -1 },
  KeyS: { x: 0, y: 1 },
};

/** A tap lasts a few steps, and should still move one cell. */
const STEPS_BEFORE_REPEAT = 3;
const MOST_TAPS_WAITING = 8;

export class Steering {
  isByHand = false;
  /** The cell that was last touched, until the player gets there. */
  destination: Cell | undefined;
  #taps: string[] = [];
  #held: string[] = [];
  #stepsSinceTap = 0;

  constructor(board: HTMLElement) {
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", ({ code }) => this.#release(code));
    addEventListener("blur", () => this.#held.splice(0));
    board.addEventListener("pointerdown", (event) => this.#point(board, event));
    board.addEventListener("pointermove", (event) => event.buttons !== 0 && this.#point(board, event));
  }

  switchPilot(): void {
    this.isByHand = !this.isByHand;
    this.destination = undefined;
    this.#taps = [];
  }

  nextStep(from: Cell): Cell {
    if (this.destination && isSameCell(from, this.destination)) this.destination = undefined;
    if (this.destination) return stepToward(from, this.destination);
    const tap = this.#taps.shift();
    this.#stepsSinceTap = tap ? 0 : this.#stepsSinceTap + 1;
    const key = tap ?? (this.#stepsSinceTap > STEPS_BEFORE_REPEAT ? this.#held.at(-1) : undefined);
    return STEPS[key ?? ""] ?? STILL;
  }

  #press(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    const isSwitch = event.code === "Space" && !(event.target instanceof HTMLButtonElement);
    if (!isSwitch && !(event.code in STEPS)) return;
    event.preventDefault();
    if (event.repeat) return;
    if (isSwitch) {
      this.switchPilot();
      return;
    }
    this.isByHand = true;
    this.destination = undefined;
    this.#release(event.code);
    this.#held.push(event.code);
    if (this.#taps.length < MOST_TAPS_WAITING) this.#taps.push(event.code);
  }

  #release(key: string): void {
    this.#held = this.#held.filter((held) => held !== key);
  }

  #point(board: HTMLElement, { clientX, clientY }: PointerEvent): void {
    const { left, top, width, height } = board.getBoundingClientRect();
    this.isByHand = true;
    this.destination = clampToGrid({
      x: Math.floor(((clientX - left) / width) * GRID_SIZE),
      y: Math.floor(((clientY - top) / height) * GRID_SIZE),
    });
  }
}
