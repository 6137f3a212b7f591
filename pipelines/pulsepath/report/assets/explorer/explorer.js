"use strict";

// Joins the explorer's parts to its controls. The type, the chosen screen and the sliders are kept in the address.
painters.explorer = (root, card) => {
  const MOST_ARROWS = 300;
  const ARROWS_OF_CHOSEN = 6;
  const OPTIONS = ["type", "screen", "arrows", "least"];

  const find = (selector) => root.querySelector(selector);
  const controls = Object.fromEntries([...root.querySelectorAll("[name]")].map((element) => [element.name, element]));
  const set = (changes, how) =>
    address.go(Object.fromEntries(Object.entries(changes).map(([name, value]) => [`${card.id}.${name}`, value])), how);
  const option = (name) => address.options.get(`${card.id}.${name}`);

  // Every subject has the same screens in the same places, so that they can be compared.
  const { names, labels, xs, ys } = Object.values(card.views).find((body) => body.names);
  const exit = names.length - 1;
  const isCrowded = names.length > 16;
  const states = names.map((name, id) => {
    const isEnd = id === 0 || id === exit;
    const lines = labels[id].split("\n");
    const [labelWidth, labelHeight] = [7 * Math.max(...lines.map(({ length }) => length)), 13 * lines.length];
    return { id, name, isEnd, lines, labelWidth, labelHeight, colour: isEnd ? "#66717f" : PALETTE[(id - 1) % PALETTE.length] };
  });
  const graph = new Graph(find(".graph"), states, { choose, tip: find(".tip") });
  const simulation = new Simulation(graph, { ...controls, log: find(".simulated") });
  const showSwitches = addSwitches(find(".switches"), states, controls, draw);
  let counts, chain;

  function arrange() {
    const isUpright = graph.frame.clientWidth < graph.frame.clientHeight;
    for (const state of states) {
      [state.x, state.y] = isUpright ? [ys[state.id], xs[state.id]] : [xs[state.id], ys[state.id]];
      // In a crowd, the arrows from nearly every screen to the exit would hide the rest.
      state.on = !isCrowded || state.id !== exit;
    }
  }

  function choose(state) {
    const wasInList = find(".steps").contains(document.activeElement);
    set({ screen: state?.name }, { passing: true });
    if (!wasInList) return;
    find(".steps h4").focus({ preventScroll: true });
    if (state.on) graph.camera.reveal(state);
  }

  function slider(name, fallback, unit = "") {
    controls[name].value = option(name) ?? fallback;
    controls[name].nextElementSibling.value = controls[name].value + unit;
    return Number(controls[name].value);
  }

  function draw() {
    const isShown = (id) => states[id].on && chain.visits[id] > 0;
    const chosen = states.find(({ name }) => name === option("screen"));
    const least = slider("least", isCrowded ? 5 : 0, "%") / 100;
    const moves = chain.steps.filter(({ from, to }) => from !== to && isShown(from) && isShown(to));
    controls.arrows.max = Math.min(MOST_ARROWS, chain.steps.length);
    const busiest = moves.filter(({ p }) => p >= least).slice(0, slider("arrows", chain.readableArrows()));
    const steps = [...new Set([...busiest, ...moves.filter(({ from }) => from === chosen?.id).slice(0, ARROWS_OF_CHOSEN)])];

    graph.show(chain, states.filter(({ id }) => isShown(id)), steps, chosen);
    showSwitches();
    find(".steps").replaceChildren(...nextSteps(chosen, chain, states, choose));
    const traffic = (some) => some.reduce((sum, { n }) => sum + n, 0);
    find(".shown").textContent =
      `From ${counted(chain.visits[0], "session")}. Showing ${counted(steps.length, "arrow")}, ` +
      `with ${percent(traffic(steps) / (traffic(moves) || 1))} of the steps between the screens that are on.`;
  }

  const fit = () => graph.camera.fit(graph.shown);
  controls.type.onchange = () => set({ type: controls.type.value, arrows: "" });
  for (const name of ["arrows", "least"]) controls[name].oninput = () => set({ [name]: controls[name].value }, { passing: true });
  controls.in.onclick = () => graph.camera.zoom(1.4);
  controls.out.onclick = () => graph.camera.zoom(1 / 1.4);
  controls.fit.onclick = fit;
  controls.reset.onclick = () => {
    arrange();
    controls.find.value = "";
    simulation.clear();
    set(Object.fromEntries(OPTIONS.map((name) => [name, ""])));
    draw();
    fit();
  };
  // A phone's height changes whenever its address bar slides, and that should not undo a zoom.
  let width;
  new ResizeObserver(() => {
    if (graph.frame.clientWidth && graph.frame.clientWidth !== width) fit();
    width = graph.frame.clientWidth || width;
  }).observe(graph.frame);
  arrange();

  function showTypes([all, ...types]) {
    controls.type.replaceChildren(...[all, ...types].map(({ name, id }) => new Option(name, id)));
    const show = (type) => () => {
      set({ type: type.id, arrows: "" });
      root.parentElement.scrollIntoView();
    };
    find(".types").replaceChildren(...types.map((type) => typeCard(type, all.visits[0], states, show(type))));
  }

  let chains;
  return (body) => {
    if (chains !== body.chains) showTypes((chains = body.chains));
    const wanted = chains.find(({ id }) => id === option("type")) ?? chains[0];
    const isNew = wanted !== counts;
    if (isNew) {
      chain = new Chain((counts = wanted));
      simulation.clear();
    }
    controls.type.value = wanted.id;
    draw();
    if (isNew) fit();
    const rows = chain.steps.map(({ from, to, n, p }) => [names[from], names[to], n, p]);
    return { rows: [["From", "To", "Steps", "Chance"], ...rows] };
  };
};
