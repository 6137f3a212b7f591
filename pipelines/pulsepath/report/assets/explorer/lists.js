"use strict";

// The explorer's text: a screen's next steps, the switches, and the types of session.

const chip = ({ colour, name }) => html("span", {}, swatch(colour), name);

function nextSteps(state, chain, states, choose) {
  if (!state) return [html("p", { class: "hint" }, "Choose a screen to read its next steps.")];
  const item = ({ to, n, p }) =>
    html("li", {}, button(() => choose(states[to]), chip(states[to]), html("b", {}, percent(p)), html("small", {}, count(n))));
  const visits = counted(chain.visits[state.id], state.isEnd ? "session" : "view");
  return [
    html("h4", { tabindex: -1 }, `${state.name}: ${visits}`),
    html("ol", { "aria-label": "Next steps" }, ...chain.next(state.id).map(item)),
  ];
}

// Returns the function that sets the boxes from the states.
function addSwitches(list, states, { find, all, none }, changed) {
  const switches = states.toSorted((a, b) => b.isEnd - a.isEnd).map((state) => {
    const box = html("input", { type: "checkbox" });
    box.onchange = () => turn([state], box.checked);
    return { state, box, label: html("label", {}, box, chip(state)) };
  });
  const found = () => states.filter(({ name }) => name.toLowerCase().includes(find.value.toLowerCase()));

  function turn(some, on) {
    for (const state of some) state.on = on;
    changed();
  }

  function show() {
    const listed = new Set(found());
    for (const { state, box, label } of switches) [box.checked, label.hidden] = [state.on, !listed.has(state)];
  }

  list.append(...switches.map(({ label }) => label));
  find.oninput = show;
  all.onclick = () => turn(found(), true);
  none.onclick = () => turn(found(), false);
  return show;
}

function typeCard(type, sessions, states, show) {
  const [own, views] = [type.visits[0], type.visits.slice(1, -1).reduce((sum, n) => sum + n, 0)];
  const size = `${percent(own / sessions)} of sessions · ${(views / own).toFixed(1)} screens on average`;
  const path = ([share, ids]) => html("div", { class: "path" }, html("b", {}, percent(share)), ...ids.map((id) => chip(states[id])));
  const paths = type.paths.length ? type.paths.map(path) : [html("p", { class: "hint" }, "No path was taken by enough people to be shown.")];
  const action = fill(button(show, "Show in the graph"), { "aria-label": `Show in the graph: ${type.name}` }, []);
  return html("div", { class: "card" }, html("h5", {}, type.name), html("p", { class: "hint" }, size), ...paths, action);
}
