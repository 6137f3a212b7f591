"use strict";

// `data.states` runs from the start to the exit, and chains and sessions refer to states by their place in it.
widgets.explorer = (root, data) => {
  const CURVE = 0.14;
  const STEP_MS = 550;
  const SIMULATIONS_SHOWN = 4;
  const MAX_ARROWS = 1500;
  const MAX_LABELLED_ARROWS = 45;

  const find = (selector) => root.querySelector(selector);
  const control = (name) => find(`[name=${name}]`);
  const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);
  const count = (n) => n.toLocaleString("en");
  const create = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  const exit = data.states.length - 1;
  const isEnd = (id) => id === 0 || id === exit;
  const crowded = data.states.length > 16;
  // In a crowd, the arrows from nearly every screen to the exit would hide the rest.
  const states = data.states.map((state, id) => ({ ...state, id, on: !crowded || id !== exit, colour: colourOf(id) }));
  const chart = createStage();
  let chain, simulation;

  function colourOf(id) {
    if (isEnd(id)) return "#66717f";
    return PALETTE[id - 1] ?? `hsl(${Math.round(id * 137.5) % 360}, 55%, ${[42, 56, 68][id % 3]}%)`;
  }

  function createStage() {
    Object.assign(find(".stage").style, { minWidth: `${data.min_width}px`, height: `${data.height}px` });
    return createChart(find(".graph"));
  }

  function swatch(id) {
    const cell = create("i", { title: states[id].name });
    cell.style.background = states[id].colour;
    return cell;
  }

  const chip = (id) => create("span", {}, swatch(id), states[id].name);
  const pixels = ({ x, y }) => ({ x: x * chart.getWidth(), y: y * chart.getHeight() });

  // The graph

  function chooseChain(index) {
    stopSimulation();
    find(".simulated").replaceChildren();
    control("chain").value = index;
    const visits = states.map(() => 0);
    for (const [from, , n] of data.chains[index].steps) visits[from] += n;
    visits[exit] = visits[0];
    chain = { visits, steps: data.chains[index].steps.map(([from, to, n]) => ({ from, to, n, p: n / visits[from] })) };
    draw();
  }

  // A cut-off between 5% and the paper's 13% that leaves about three arrows for every two screens.
  function readableThreshold() {
    const chances = chain.steps.filter(({ from, to }) => from !== to && to !== exit).map(({ p }) => p);
    const last = chances.sort((a, b) => b - a)[Math.round(1.5 * states.length)] ?? 1;
    return Math.max(5, Math.min(13, Math.ceil(100 * last)));
  }

  function draw() {
    const threshold = control("threshold").value / 100;
    const visible = (id) => states[id].on && chain.visits[id] > 0;
    const passing = chain.steps.filter(({ from, to, p }) => p >= threshold && visible(from) && visible(to));
    const arrows = passing.filter(({ from, to }) => from !== to).sort((a, b) => b.n - a.n).slice(0, MAX_ARROWS);
    const repeats = new Map(passing.filter(({ from, to }) => from === to).map(({ from, p }) => [from, p]));
    const busiest = Math.max(...chain.visits.slice(1, exit));
    // ECharts fits the nodes to the view. Two unseen ones in the corners keep its units equal to pixels.
    const corners = [0, 1].map((at) => ({ id: `corner${at}`, ...pixels({ x: at, y: at }), symbol: "none", caption: "" }));
    const nodes = states.filter(({ id }) => visible(id)).map((state) => node(state, busiest, repeats.get(state.id)));

    find("output").value = `${control("threshold").value}%`;
    find(".shown").textContent =
      `Showing ${arrows.length === MAX_ARROWS ? "the busiest " : ""}${count(arrows.length)} arrows, ` +
      `from ${count(chain.visits[0])} sessions.`;
    chart.setOption({
      animation: false,
      tooltip: { formatter: (item) => create("div", { innerText: item.data.details }) },
      series: {
        type: "graph", left: 0, top: 0, right: 0, bottom: 0, draggable: true,
        data: [...nodes, ...corners],
        links: arrows.map(arrow),
        edgeSymbol: ["none", "arrow"],
        label: {
          show: true, position: "bottom", distance: 4, color: "#1c2733", fontSize: crowded ? 11 : 14,
          fontWeight: crowded ? 400 : 600, textBorderColor: "#fff", textBorderWidth: 2.5,
          lineHeight: crowded ? 13 : 17, formatter: (item) => item.data.caption,
        },
        edgeLabel: {
          show: arrows.length <= MAX_LABELLED_ARROWS, position: "insideMiddle", fontSize: 11, color: "#1c2733", opacity: 1,
          textBorderColor: "#fff", textBorderWidth: 4, formatter: (item) => percent(item.data.value),
        },
        emphasis: { focus: "adjacency", edgeLabel: { show: true } },
      },
    }, { notMerge: true });
  }

  function node(state, busiest, repeat) {
    const { id, name, colour } = state;
    const views = chain.visits[id];
    const exits = chain.steps.find(({ from, to }) => from === id && to === exit)?.n ?? 0;
    const longest = crowded ? 14 : 24;
    const short = name.length > longest ? `${name.slice(0, longest / 2 - 1)}…${name.slice(-longest / 2)}` : name;
    return {
      id: `${id}`,
      ...pixels(state),
      symbol: isEnd(id) ? "roundRect" : "circle",
      symbolSize: (crowded ? 0.6 : 1) * (isEnd(id) ? 32 : 18 + 34 * Math.sqrt(views / busiest)),
      itemStyle: { color: colour, borderColor: "#fff", borderWidth: 1.5 },
      caption: repeat ? `${short}${crowded ? "\n" : " "}↻${percent(repeat)}` : short,
      details: `${name}\n${count(views)} ${isEnd(id) ? "sessions" : `views, ${percent(exits / views)} then exit`}`,
    };
  }

  function arrow({ from, to, n, p }) {
    const width = 1 + (crowded ? 4 : 8) * p;
    return {
      source: `${from}`,
      target: `${to}`,
      value: p,
      symbolSize: [0, 10 + width],
      lineStyle: {
        width, curveness: CURVE, color: states[to === exit ? exit : from].colour,
        opacity: to === exit ? 0.35 : 0.8, type: to === exit ? "dashed" : "solid",
      },
      details: `${states[from].name} → ${states[to].name}\n${percent(p)}: ${count(n)} of ${count(chain.visits[from])}`,
    };
  }

  function rememberDrags() {
    let grabbed;
    chart.on("mousedown", { dataType: "node" }, ({ data: { id }, event }) => {
      grabbed = { state: states[id], x: event.offsetX, y: event.offsetY };
    });
    chart.getZr().on("dragend", ({ offsetX, offsetY }) => {
      const { state, x, y } = grabbed;
      const inside = (share) => Math.min(0.98, Math.max(0.02, share));
      state.x = inside(state.x + (offsetX - x) / chart.getWidth());
      state.y = inside(state.y + (offsetY - y) / chart.getHeight());
      requestAnimationFrame(draw);
    });
  }

  // Simulated sessions walk the whole chain, whatever the graph leaves out.

  function nextState(from) {
    let left = Math.floor(Math.random() * chain.visits[from]);
    return chain.steps.find((step) => step.from === from && (left -= step.n) < 0).to;
  }

  function travel(from, to) {
    const [a, b] = [from, to].map((id) => pixels(states[id]));
    const bend = [(a.x + b.x) / 2 - (a.y - b.y) * CURVE, (a.y + b.y) / 2 - (b.x - a.x) * CURVE];
    const route = from === to ? "c -45 -55 45 -55 0 0" : `Q ${bend} ${b.x} ${b.y}`;
    find(".walker").style.offsetPath = `path("M ${a.x} ${a.y} ${route}")`;
    return find(".walker").animate({ offsetDistance: ["0%", "100%"] }, { duration: STEP_MS, easing: "ease-in-out" });
  }

  function simulate(from = 0, shownAt = 0) {
    const log = find(".simulated");
    if (from === 0) {
      log.prepend(create("div", { className: "path" }, chip(0)));
      log.children[SIMULATIONS_SHOWN]?.remove();
    }
    const to = nextState(from);
    const stop = states[to].on ? to : shownAt;
    simulation = travel(shownAt, stop);
    simulation.onfinish = () => {
      log.firstChild.append(chip(to));
      if (to === exit) simulate();
      else simulate(to, stop);
    };
  }

  function showSimulating(running) {
    find(".walker").hidden = !running;
    control("simulate").textContent = running ? "Stop simulating" : "Simulate sessions";
  }

  function stopSimulation() {
    simulation?.cancel();
    simulation = undefined;
    showSimulating(false);
  }

  // Controls and the types of session

  function addSwitches() {
    const switches = states.toSorted((a, b) => isEnd(b.id) - isEnd(a.id)).map((state) => {
      const box = create("input", { type: "checkbox", checked: state.on });
      box.onchange = () => {
        state.on = box.checked;
        draw();
      };
      return { state, box, label: create("label", {}, box, swatch(state.id), state.name) };
    });
    find(".switches").append(...switches.map(({ label }) => label));
    control("find").oninput = ({ target }) => {
      for (const { state, label } of switches) label.hidden = !state.name.toLowerCase().includes(target.value.toLowerCase());
    };
    for (const [name, on] of [["all", true], ["none", false]]) {
      control(name).onclick = () => {
        for (const { state, box, label } of switches) if (!label.hidden) state.on = box.checked = on;
        draw();
      };
    }
  }

  function typeCard(type) {
    const cells = create("div", { className: "cells" }, ...type.sessions.map((ids) => create("div", {}, ...ids.map(swatch))));
    cells.style.setProperty("--cells", data.cells_per_row);
    const paths = type.paths.map(({ share, states: ids, cut }) =>
      create("div", { className: "path" }, create("b", {}, percent(share)), ...ids.map(chip), cut ? "…" : ""));
    const show = create("button", {}, "Show in the graph");
    show.onclick = () => {
      chooseChain(type.chain);
      root.scrollIntoView();
    };
    const size = `${percent(type.share)} of sessions · ${type.mean_screens.toFixed(1)} screens on average`;
    const title = create("h4", {}, data.chains[type.chain].name);
    return create("div", { className: "card" }, title, create("p", { className: "hint" }, size), show, cells, ...paths);
  }

  const options = data.chains.map(({ name, group }, index) => ({ group, option: new Option(name, index) }));
  for (const [label, members] of Map.groupBy(options, ({ group }) => group)) {
    control("chain").append(create("optgroup", { label }, ...members.map(({ option }) => option)));
  }
  control("chain").onchange = ({ target }) => chooseChain(target.value);
  control("threshold").oninput = draw;
  control("reset").onclick = () => {
    for (const state of states) Object.assign(state, data.states[state.id]);
    draw();
  };
  control("simulate").onclick = () => {
    if (simulation) return stopSimulation();
    showSimulating(true);
    simulate();
  };
  addSwitches();
  rememberDrags();
  find(".types").append(...data.types.map(typeCard));
  chooseChain(0);
  control("threshold").value = readableThreshold();
  draw();
  new ResizeObserver(() => root.clientWidth && draw()).observe(find(".graph"));
};
