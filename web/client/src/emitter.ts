// Typed events.

type Listener<Event> = (event: Event) => void;

/** Calls listeners with events, which `Events` maps from their names. */
export class Emitter<Events> {
  #listeners: { [Name in keyof Events]?: Set<Listener<Events[Name]>> } = Object.create(null);
  #names: readonly (keyof Events)[];
  /** A room has news before whoever awaits it can listen, so events wait here at first. */
  #waiting: (() => void)[] | undefined = [];

  protected constructor(names: readonly (keyof Events)[]) {
    this.#names = names;
  }

  /** Calls `listener` at each such event, until the function that this returns is called. */
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
    if (!this.#names.includes(name)) {
      throw new TypeError(`there is no event "${String(name)}"; use one of ${this.#names.join(", ")}`);
    }
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    this.#listeners[name] ??= new Set();
    this.#listeners[name].add(listener);
    return () => this.off(name, listener);
  }

  off<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): void {
    this.#listeners[name]?.delete(listener);
  }

  /** Calls `listener` at the next such event only. */
  once<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    const stop = this.on(name, (event) => {
      stop();
      listener(event);
    });
    return stop;
  }

  protected emit<Name extends keyof Events>(name: Name, event: Events[Name]): void {
    if (this.#waiting) this.#waiting.push(() => this.#call(name, event));
    else this.#call(name, event);
  }

  protected releaseEvents(): void {
    for (const call of this.#waiting ?? []) call();
    this.#waiting = undefined;
  }

  #call<Name extends keyof Events>(name: Name, event: Events[Name]): void {
    for (const listener of [...(this.#listeners[name] ?? [])]) {
      try {
        listener(event);
      } catch (error) {
        // It is reported as uncaught, but the rest of the packet is still delivered.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
