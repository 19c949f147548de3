/** First in, first out. An array's `shift` would copy all the rest of a long queue. */
export class Queue<Item> {
  #items: (Item | undefined)[] = [];
  #start = 0;

  get first(): Item | undefined {
    return this.#items[this.#start];
  }

  push(item: Item): void {
    this.#items.push(item);
  }

  removeFirst(): void {
    this.#items[this.#start++] = undefined;
    if (2 * this.#start >= this.#items.length) {
      this.#items = this.#items.slice(this.#start);
      this.#start = 0;
    }
  }

  removeAll(): Item[] {
    const items = this.#items.slice(this.#start) as Item[];
    this.#items = [];
    this.#start = 0;
    return items;
  }
}
