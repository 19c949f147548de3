// The rules of the game for one player. The Godot demo and the Rust bots use the same arithmetic.

export const GRID_SIZE = 20;

const OBJECTIVE_COUNT = 8;
const PLAYER_STRIDE = 2654435761;

/** A cell of the grid, or a step from one to the next. */
export interface Cell {
  x: number;
  y: number;
}

export function isSameCell(first: Cell, second: Cell): boolean {
  return first.x === second.x && first.y === second.y;
}

export function clampToGrid({ x, y }: Cell): Cell {
  const clamp = (value: number) => Math.min(Math.max(value, 0), GRID_SIZE - 1);
  return { x: clamp(x), y: clamp(y) };
}

/** One step along the axis that has further to go. */
export function stepToward(from: Cell, to: Cell): Cell {
  const x = to.x - from.x;
  const y = to.y - from.y;
  return Math.abs(x) >= Math.abs(y) ? { x: Math.sign(x), y: 0 } : { x: 0, y: Math.sign(y) };
}

function seededCells(seed: number): () => Cell {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const index = Math.floor((state * GRID_SIZE * GRID_SIZE) / 2 ** 32);
    return { x: index % GRID_SIZE, y: Math.floor(index / GRID_SIZE) };
  };
}

export class Walker {
  cell: Cell;
  objectives: Cell[] = [];
  score = 0;
  #nextCell: () => Cell;

  constructor(seed: number, player: number) {
    this.cell = seededCells(seed + Math.imul(player + 1, PLAYER_STRIDE))();
    this.#nextCell = seededCells(seed);
    while (this.objectives.length < OBJECTIVE_COUNT) this.objectives.push(this.#spawn());
  }

  /** The nearest objective. */
  get goal(): Cell {
    const distance = ({ x, y }: Cell) => Math.abs(x - this.cell.x) + Math.abs(y - this.cell.y);
    return this.objectives.reduce((best, next) => (distance(next) < distance(best) ? next : best));
  }

  /** The bot collects the goal that it stands on, or else steps toward it. */
  stepAsBot(): void {
    if (isSameCell(this.cell, this.goal)) this.#collect();
    else this.#move(stepToward(this.cell, this.goal));
  }

  stepByHand(step: Cell): void {
    this.#move(step);
    this.#collect();
  }

  #move(step: Cell): void {
    this.cell = clampToGrid({ x: this.cell.x + step.x, y: this.cell.y + step.y });
  }

  #collect(): void {
    const index = this.objectives.findIndex((objective) => isSameCell(objective, this.cell));
    if (index < 0) return;
    this.score++;
    this.objectives[index] = this.#spawn();
  }

  #spawn(): Cell {
    for (;;) {
      const drawn = this.#nextCell();
      if (![this.cell, ...this.objectives].some((taken) => isSameCell(taken, drawn))) return drawn;
    }
  }
}
