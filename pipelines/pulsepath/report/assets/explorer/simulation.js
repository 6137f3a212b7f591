"use strict";

// Sessions drawn from the whole chain, whatever the graph leaves out, walked one step at a time.
class Simulation {
  static STEP_MS = 550;
  static SESSIONS_SHOWN = 2;

  constructor(graph, { play, restart, log }) {
    Object.assign(this, { graph, play, restart, log });
    play.onclick = () => this.toggle();
    restart.onclick = () => {
      this.clear();
      this.toggle();
    };
    this.clear();
  }

  clear() {
    this.move?.cancel();
    this.move = undefined;
    this.log.replaceChildren();
    this.showState("Simulate sessions");
  }

  toggle() {
    const isRunning = this.move?.playState === "running";
    if (isRunning) this.move.pause();
    else if (this.move) this.move.play();
    else this.step(0, 0);
    this.showState(isRunning ? "Resume" : "Pause");
    if (!isRunning) this.play.parentElement.parentElement.scrollIntoView({ block: "nearest" });
  }

  showState(label) {
    this.play.textContent = label;
    this.restart.hidden = !this.move;
    this.graph.walker.setAttribute("visibility", this.move ? "visible" : "hidden");
  }

  // The walker waits at `seenAt` while the session is on screens that are switched off.
  step(from, seenAt) {
    const { chain, states, shown, walker, camera } = this.graph;
    if (from === 0) {
      this.log.prepend(html("div", { class: "path" }, chip(states[0])));
      this.log.children[Simulation.SESSIONS_SHOWN]?.remove();
    }
    const to = chain.drawNext(from);
    const stop = shown.includes(states[to]) ? to : seenAt;
    const way = stop === seenAt ? [] : this.graph.routeOf(seenAt, stop);
    const frames = [states[seenAt], ...way, states[stop]].map(({ x, y }) => ({ transform: `translate(${x}px, ${y}px)` }));
    camera.reveal(states[stop]);
    this.move?.cancel();
    this.move = walker.animate(frames, { duration: Simulation.STEP_MS, fill: "forwards" });
    this.move.onfinish = () => {
      this.log.firstChild.append(chip(states[to]));
      if (to === chain.exit) this.step(0, 0);
      else this.step(to, stop);
    };
  }
}
