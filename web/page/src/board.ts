// Draws the grid, the objectives, and every player with its goal, as the Godot demo does.

import type { Player } from "./messages.ts";
import { type Cell, clampToGrid, GRID_SIZE } from "./walker.ts";

const BACKGROUND = "#0c101a";
const SQUARES = ["#141a29", "#191f2d"] as const;
const TEXT = "#e6ecf7";
const ACCENT = "#4ee1c1";
const GOLD = "#ffcf56";

/** The side of a cell, in the units that everything here is drawn in. */
const CELL = 32;
/** Drawn positions chase the cells, which change only twenty times a second. This is the rate, per millisecond. */
const GLIDE_RATE = 0.025;

export interface Scene {
  id: number;
  own: Player;
  players: Map<number, Player>;
  objectives: Cell[];
  /** The cells that the player was last in, the oldest first. */
  trail: Cell[];
  destination: Cell | undefined;
}

interface Point {
  x: number;
  y: number;
}

export class Board {
  #canvas: HTMLCanvasElement;
  #context: CanvasRenderingContext2D;
  #positions = new Map<number, Point>();
  #drawnAt = 0;

  constructor(canvas: HTMLCanvasElement) {
    const context = canvas.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.#canvas = canvas;
    this.#context = context;
  }

  draw(now: number, scene: Scene): void {
    const players = new Map(scene.players).set(scene.id, scene.own);
    this.#glide(now, players);
    this.#fitCanvas();
    this.#drawGrid(scene.trail);
    const others = [...this.#positions].filter(([id]) => id !== scene.id);
    const own = this.#positions.get(scene.id) ?? centerOf(scene.own.cell);
    for (const [id, position] of others) {
      const player = players.get(id);
      if (player) this.#drawGoal(position, player.goal, colorOf(id), 0.55);
    }
    this.#drawGoal(own, scene.destination ?? scene.own.goal, ACCENT, 1);
    for (const objective of scene.objectives) this.#drawObjective(now, centerOf(objective));
    for (const [id, position] of others) this.#drawPlayer(position, id, 12, colorOf(id));
    this.#disc(own, 24, `${ACCENT}2e`);
    this.#disc(own, 16, TEXT);
    this.#drawPlayer(own, scene.id, 13.5, ACCENT);
  }

  #glide(now: number, players: Map<number, Player>): void {
    const share = 1 - Math.exp(-GLIDE_RATE * (now - this.#drawnAt));
    const positions = new Map<number, Point>();
    for (const [id, { cell }] of players) {
      const target = centerOf(cell);
      const { x, y } = this.#positions.get(id) ?? target;
      positions.set(id, { x: x + (target.x - x) * share, y: y + (target.y - y) * share });
    }
    this.#positions = positions;
    this.#drawnAt = now;
  }

  #fitCanvas(): void {
    const pixels = Math.round(this.#canvas.clientWidth * devicePixelRatio);
    if (this.#canvas.width !== pixels || this.#canvas.height !== pixels) {
      this.#canvas.width = this.#canvas.height = pixels;
    }
    const scale = pixels / (GRID_SIZE * CELL);
    this.#context.setTransform(scale, 0, 0, scale, 0, 0);
  }

  #drawGrid(trail: Cell[]): void {
    const context = this.#context;
    const fillCell = ({ x, y }: Cell) => context.fillRect(x * CELL + 1, y * CELL + 1, CELL - 2, CELL - 2);
    context.clearRect(0, 0, GRID_SIZE * CELL, GRID_SIZE * CELL);
    for (let y = 0; y < GRID_SIZE; y++) {
      for (let x = 0; x < GRID_SIZE; x++) {
        context.fillStyle = SQUARES[(x + y) % 2 === 0 ? 0 : 1];
        fillCell({ x, y });
      }
    }
    context.fillStyle = ACCENT;
    trail.forEach((cell, index) => {
      context.globalAlpha = (0.22 * (index + 1)) / trail.length;
      fillCell(cell);
    });
    context.globalAlpha = 1;
  }

  #drawGoal(from: Point, goal: Cell, color: string, opacity: number): void {
    const context = this.#context;
    const { x, y } = centerOf(goal);
    context.save();
    context.globalAlpha = opacity;
    context.strokeStyle = color;
    context.lineWidth = 2;
    context.strokeRect(x - 13, y - 13, 26, 26);
    context.lineWidth = 1.5;
    context.setLineDash([5, 5]);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(from.x, from.y);
    context.stroke();
    context.restore();
  }

  #drawObjective(now: number, { x, y }: Point): void {
    const context = this.#context;
    const radius = 9 + Math.sin(now / 250 + x);
    this.#disc({ x, y }, 14, `${GOLD}1f`);
    context.fillStyle = GOLD;
    context.beginPath();
    context.moveTo(x, y - radius);
    context.lineTo(x + radius, y);
    context.lineTo(x, y + radius);
    context.lineTo(x - radius, y);
    context.fill();
  }

  #drawPlayer(center: Point, id: number, radius: number, color: string): void {
    const context = this.#context;
    this.#disc(center, radius, color);
    context.fillStyle = BACKGROUND;
    context.font = "600 13px system-ui, sans-serif";
    context.textAlign = "center";
    if (id !== 0) context.fillText(String(id), center.x, center.y + 4.5, 2 * radius - 3);
  }

  #disc({ x, y }: Point, radius: number, color: string): void {
    this.#context.fillStyle = color;
    this.#context.beginPath();
    this.#context.arc(x, y, radius, 0, 2 * Math.PI);
    this.#context.fill();
  }
}

/** The protocol allows any `u16`, so another client's cell may lie outside the grid. */
function centerOf(cell: Cell): Point {
  const { x, y } = clampToGrid(cell);
  return { x: (x + 0.5) * CELL, y: (y + 0.5) * CELL };
}

/** Steps of the golden ratio keep neighbouring ids far apart in hue. */
function colorOf(id: number): string {
  return `hsl(${Math.round(((id * 0.618034) % 1) * 360)} 68% 66%)`;
}
