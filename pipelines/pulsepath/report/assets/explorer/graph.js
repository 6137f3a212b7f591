"use strict";

// The picture: screens as discs, and steps as arrows. It tells `choose` of a screen that was picked, and shows figures
// in `tip`.
class Graph {
  constructor(frame, states, { choose, tip }) {
    Object.assign(this, { frame, states, tip, arrowLayer: svg("g", { "aria-hidden": "true" }), screenLayer: svg("g") });
    this.walker = svg("circle", { class: "walker", r: 8, visibility: "hidden" });
    const drawing = frame.appendChild(svg("g", {}, this.arrowLayer, this.screenLayer, this.walker));
    this.camera = new Camera(frame, drawing);
    this.screens = states.map((state) => this.screenLayer.appendChild(this.createScreen(state)));
    this.watchPointers(choose);
    this.watchKeys(choose);
  }

  createScreen({ id, lines, colour }) {
    const spans = lines.map((line, place) => svg("tspan", { x: 0, dy: place ? 13 : 0 }, line));
    return svg(
      "g",
      { class: "screen", role: "button", "data-id": id },
      svg("circle", { class: "reach" }),
      svg("circle", { class: "disc", fill: colour }),
      svg("text", { class: "name" }, ...spans),
      svg("text", { class: "repeats" }),
    );
  }

  stateAt(element) {
    return this.states[element.closest(".screen")?.dataset.id];
  }

  watchPointers(choose) {
    watchGestures(this.frame, {
      tap: (target) => {
        const figures = target.closest("[data-figures]")?.dataset.figures;
        if (!target.closest(".arrow, .chance")) choose(this.stateAt(target));
        this.tip.textContent = figures ?? "";
      },
      zoom: (factor, about) => this.camera.zoom(factor, about),
      drag: (target, x, y) => {
        const state = this.stateAt(target);
        if (!state) return this.camera.pan(x, y);
        state.x += x / this.camera.scale;
        state.y += y / this.camera.scale;
        this.place();
      },
    });
    // Only a mouse fades the rest, since a finger never leaves what it last touched.
    this.frame.onpointerover = (event) => event.pointerType === "mouse" && this.pointAt(event.target);
    this.frame.onpointerleave = (event) => event.pointerType === "mouse" && this.pointAt(this.frame);
  }

  watchKeys(choose) {
    const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
    const ZOOMS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };
    this.screenLayer.onkeydown = (event) => {
      const state = this.stateAt(event.target);
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in STEPS) {
        const next = this.shown.at((this.shown.indexOf(state) + STEPS[event.key]) % this.shown.length);
        this.screens[next.id].focus({ preventScroll: true });
        this.camera.reveal(next);
        this.tip.textContent = this.screens[next.id].dataset.figures;
      } else if (event.key in ZOOMS) this.camera.zoom(ZOOMS[event.key]);
      else if (["Enter", " ", "Escape"].includes(event.key)) choose(event.key === "Escape" ? undefined : state);
      else return;
      event.preventDefault();
    };
  }

  pointAt(element) {
    const id = this.stateAt(element)?.id;
    for (const [{ from, to }, ...parts] of this.arrows) {
      for (const part of parts) part.classList.toggle("faded", id >= 0 && id !== from && id !== to);
    }
    this.tip.textContent = element.closest("[data-figures]")?.dataset.figures ?? "";
  }

  show(chain, shown, steps, chosen) {
    Object.assign(this, { chain, shown, steps });
    const busiest = Math.max(...chain.visits.slice(1, -1));
    const linked = new Set(steps.flatMap(({ from, to }) => [from, to]));
    const entrance = shown.includes(chosen) ? chosen : shown[0];
    for (const state of this.states) {
      const screen = this.screens[state.id];
      const [reach, disc, text, repeats] = screen.children;
      state.radius = state.isEnd ? 12 : 4 + 14 * Math.sqrt(chain.visits[state.id] / busiest);
      fill(screen, { tabindex: state === entrance ? 0 : -1, "aria-pressed": String(state === chosen) }, []);
      screen.dataset.figures = `${state.name}: ${counted(chain.visits[state.id], state.isEnd ? "session" : "view")}`;
      screen.toggleAttribute("hidden", !shown.includes(state));
      screen.classList.toggle("quiet", !linked.has(state.id));
      reach.setAttribute("r", Math.max(14, state.radius + 4));
      disc.setAttribute("r", state.radius);
      text.setAttribute("y", state.radius + 13);
      const again = chain.next(state.id).find(({ to, p }) => to === state.id && p >= 0.1);
      repeats.textContent = again ? `↻${percent(again.p)}` : "";
      screen.ariaLabel = `${state.name} ${repeats.textContent}`.trim();
      repeats.setAttribute("y", -state.radius - 3);
    }
    this.tip.textContent = "";
    this.place();
  }

  place() {
    for (const { id, x, y } of this.shown) this.screens[id].setAttribute("transform", `translate(${x} ${y})`);
    const taken = this.shown.flatMap(({ x, y, radius, labelWidth, labelHeight }) => [
      { x, y, width: 2 * radius, height: 2 * radius },
      { x, y: y + radius + 2 + labelHeight / 2, width: labelWidth, height: labelHeight },
    ]);
    const heaviest = Math.max(...this.steps.map(({ n }) => n));
    this.arrows = this.steps.map((step) => [step, ...this.createArrow(step, 1 + 6 * (step.n / heaviest) ** 0.7, taken)]);
    const busiestOnTop = this.arrows.toReversed();
    this.arrowLayer.replaceChildren(...busiestOnTop.map(([, arrow]) => arrow), ...busiestOnTop.map(([, , figure]) => figure));
  }

  routeOf(from, to) {
    return route(this.states[from], this.states[to], this.shown);
  }

  createArrow({ from, to, n, p }, width, taken) {
    const [source, target] = [this.states[from], this.states[to]];
    const figures = `${source.name} → ${target.name}: ${percent(p)}, ${count(n)} of ${count(this.chain.visits[from])}`;
    const arrow = svg("g", { class: "arrow", "data-figures": figures });
    const points = this.routeOf(from, to);
    if (points.length < 4) return [arrow, svg("text")];

    const colour = (target.isEnd ? target : source).colour;
    const [base, tip] = [points.at(-3), points.at(-1)];
    const [dx, dy] = [tip.y - base.y, base.x - tip.x].map((side) => side * (0.35 + width / 16));
    const d = pathThrough(points.slice(0, -2));
    // The figure goes at the first spot, from the middle outwards, that covers nothing.
    const isFree = ({ x, y }) => taken.every((box) => Math.abs(box.x - x) > box.width / 2 + 12 || Math.abs(box.y - y) > box.height / 2 + 6);
    const spots = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8].map((share) => points[Math.floor(share * points.length)]);
    const spot = spots.find(isFree) ?? spots[0];
    taken.push({ ...spot, width: 24, height: 12 });
    fill(arrow, {}, [
      svg("path", { class: "reach", d }),
      svg("path", { class: "line", d, stroke: colour, "stroke-width": width, "stroke-dasharray": target.isEnd && "6 4" }),
      svg("polygon", { fill: colour, points: [tip.x, tip.y, base.x + dx, base.y + dy, base.x - dx, base.y - dy] }),
    ]);
    return [arrow, svg("text", { class: "chance", x: spot.x, y: spot.y + 4, "data-figures": figures }, percent(p))];
  }
}
