"use strict";

// One chain of report/explorer.py. States go by their place in the list, which runs from the start to the exit.
class Chain {
  constructor({ visits, sources, targets, counts }) {
    this.visits = visits;
    this.exit = visits.length - 1;
    this.steps = counts.map((n, place) => {
      const from = sources[place];
      return { from, to: targets[place], n, p: n / visits[from] };
    });
    this.steps.sort((a, b) => b.n - a.n);
    this.stepsFrom = Map.groupBy(this.steps, ({ from }) => from);
  }

  next(from) {
    return this.stepsFrom.get(from) ?? [];
  }

  drawNext(from) {
    let left = Math.random() * this.next(from).reduce((sum, { n }) => sum + n, 0);
    return this.next(from).find(({ n }) => (left -= n) < 0)?.to ?? this.exit;
  }

  // Enough of the busiest steps to carry most of the traffic, and no more than can be read.
  readableArrows() {
    const moves = this.steps.filter(({ from, to }) => from !== to);
    if (moves.length <= 20) return moves.length;
    let left = 0.9 * moves.reduce((sum, { n }) => sum + n, 0);
    const carrying = moves.findIndex(({ n }) => (left -= n) <= 0) + 1;
    return Math.min(carrying, Math.max(30, Math.round(1.4 * this.visits.length)));
  }
}
