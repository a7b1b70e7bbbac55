// One graph's heap, arranged for drawing and for questions.
"use strict";

class Heap {
  constructor(graph) {
    this.graph = graph;
    this.rows = graph.rows;
    const column = (index) => new Float64Array(this.rows.length).map((_, row) => Number(this.rows[row][index]));
    [this.lower, this.upper, this.offset, this.bytes] = [1, 2, 3, 4].map(column);
    this.steps = Math.max(graph.tasks.length, 1);
    this.size = Number(graph.sizes.heap);
    this.bound = Number(graph.sizes.bound);
    this.bySize = new Uint32Array(this.rows.length).map((_, row) => row)
                    .sort((a, b) => this.bytes[b] - this.bytes[a] || a - b);
    this.sharers = new Map();
    for (const [name, row] of graph.sharers) {
      (this.sharers.get(row) ?? this.sharers.set(row, []).get(row)).push(name);
    }
    this.sumLiveBytes();
  }

  sumLiveBytes() {
    const live = this.live = new Float64Array(this.steps + 1);
    this.bytes.forEach((bytes, row) => {
      live[this.lower[row]] += bytes;
      live[this.upper[row]] -= bytes;
    });
    for (const [row, bytes] of this.graph.overlaps) {
      live[this.upper[row] - 1] -= Number(bytes);
      live[this.upper[row]] += Number(bytes);
    }
    this.peak = 0;
    for (let step = 1; step < this.steps; step++) {
      live[step] += live[step - 1];
      this.peak = live[step] > live[this.peak] ? step : this.peak;
    }
  }

  /** With the exact values, for display. */
  describe(row) {
    const [name, lower, upper, offset, bytes, type, module] = this.rows[row];
    return {name, lower, upper, offset, bytes, type, module, sharers: this.sharers.get(row) ?? []};
  }

  /** The row's name, with that of the sharer by which `text` finds it. */
  nameFor(row, text) {
    const {name, sharers} = this.describe(row);
    const match = [name, ...sharers].find((other) => other.toLowerCase().includes(text.toLowerCase())) ?? name;
    return match === name ? name : `${match} (in ${name})`;
  }

  taskName(step) {
    return visible(this.graph.tasks[step] ?? "");
  }

  /** The row's module, or else the task that first writes it, and that task's kernel. */
  maker(row) {
    const [, lower, upper, , , , module] = this.rows[row];
    if (!this.graph.hasTasks || lower >= upper) {
      return module ?? "";
    }
    const [where, kernel] = [module ?? this.graph.tasks[lower], this.graph.kernels[lower]];
    return where.includes(kernel) ? where : `${where} (${kernel})`;
  }

  /** Largest first. */
  aliveAt(step) {
    return this.bySize.filter((row) => this.lower[row] <= step && step < this.upper[row] && this.bytes[row] > 0);
  }

  /** Rows with the text in their name, or in that of a tensor that shares their bytes. Largest first. */
  find(text) {
    this.names ??= this.rows.map(([name], row) => [name, ...this.sharers.get(row) ?? []].join("\n").toLowerCase());
    const wanted = text.toLowerCase();
    return this.bySize.filter((row) => this.names[row].includes(wanted));
  }
}
