"use strict";

// Shows the view that the address names. A subject is a group of people or, on a private page, one person.
addEventListener("DOMContentLoaded", () => {
  const read = (id, reviver) => JSON.parse(document.getElementById(id).textContent, reviver);
  const columns = read("columns");
  const page = read("page", (_, value) => (value?.column_number >= 0 ? columns[value.column_number] : value));
  const control = (name) => document.querySelector(`.controls [name=${name}]`);
  const sections = [...document.querySelectorAll("[data-section]")];
  const cards = new Map();
  let shownSection;

  function currentView() {
    const options = address.options;
    const day = (name) => (/^\d{4}-\d\d-\d\d$/.test(options.get(name)) && Date.parse(options.get(name)) ? options.get(name) : "");
    const [from, to] = day("from") && day("to") ? [day("from"), day("to")].sort() : [day("from"), day("to")];
    const asked = page.subjects.find(({ key }) => key === options.get("who"));
    const subject = asked ?? page.subjects[0];
    const covers = (date) => date >= from && (!to || date <= to);
    return { subject, from, to, covers, options, isLost: options.has("who") && !asked, peers: peersOf(subject) };
  }

  // Whom a subject is set beside: everyone, and the others of its breakdown.
  function peersOf(subject) {
    const [everyone, first] = page.subjects;
    const { breakdown } = subject === everyone ? (first ?? {}) : subject;
    return page.subjects.filter((other) => other === everyone || other.breakdown === breakdown);
  }

  function show() {
    const view = currentView();
    const section = sections.find(({ dataset }) => dataset.section === address.section) ?? sections[0];
    for (const other of sections) other.hidden = other !== section;
    for (const link of document.querySelectorAll("nav a")) {
      link.href = address.with({}, link.dataset.to);
      link.ariaCurrent = link.dataset.to === section.dataset.section ? "page" : null;
    }
    showControls(view, section);
    for (const element of section.querySelectorAll("[data-card]")) showCard(element, view);
    if (shownSection && shownSection !== section) scrollTo(0, 0);
    shownSection = section;
  }

  function showControls({ subject, from, to, isLost }, section) {
    document.querySelector(".controls").hidden = !("controlled" in section.dataset);
    document.querySelector(".lost").hidden = !isLost;
    control("who").value = subject?.key;
    // Setting a date that is being typed would move the caret.
    for (const [name, day] of Object.entries({ from, to })) if (control(name).value !== day) control(name).value = day;
    const spans = [...control("span").options].map(({ value }) => value);
    control("span").value = spans.find((span) => span !== "custom" && !to && startOf(span) === from) ?? "custom";
  }

  const startOf = (span) => (span && page.day ? addDays(page.day, 1 - span) : "");

  // A card starts when it is first shown, since a hidden element has no size to draw in.
  function showCard(element, view) {
    const id = element.dataset.card;
    if (!cards.has(id)) cards.set(id, startCard(element, { id, ...page.cards[id] }));
    cards.get(id)(view);
  }

  function startCard(element, card) {
    const part = (name) => element.querySelector(`:scope > .${name}`);
    const download = element.querySelector(".download");
    let paint, drawnFor;
    return (view) => {
      const own = [...view.options].filter(([name]) => name.split(".")[0] === card.id);
      const inputs = JSON.stringify([view.subject?.key, view.from, view.to, own]);
      if (inputs === drawnFor) return;
      drawnFor = inputs;

      const body = card.views ? card.views[view.subject.key] : card.body;
      part("body").hidden = false;
      // A painter returns the `rows` that it drew, or `why` it drew nothing, and whether it `followsDates`.
      const drawn = body.why ? body : (paint ??= painters[body.kind](part("body"), card))(body, view);
      part("body").hidden = Boolean(drawn.why);
      part("empty").textContent = drawn.why ?? "";
      part("note").textContent = drawn.why ? "" : (body.note ?? "");
      part("scope").textContent = scope(card, body, drawn, view);
      download.hidden = !drawn.rows;
      const name = [card.id, card.views && page.is_shareable && view.subject.name, page.day].filter(Boolean).join(" ");
      download.onclick = () => saveCsv(name, drawn.rows);
    };
  }

  function scope(card, body, drawn, { subject, from, to }) {
    const remarks = [];
    if (page.is_shareable && subject !== page.subjects[0] && body.kind !== "findings") {
      remarks.push(card.views ? `For ${subject.name}.` : `For everyone: this cannot be broken down.`);
    }
    if ((from || to) && !drawn.why && !drawn.followsDates) remarks.push("This does not follow the dates chosen.");
    return remarks.join(" ");
  }

  // No run may come to rewrite this file, so it has to notice by itself that it is old.
  function showAge() {
    if (!page.stale_at || Date.now() < Date.parse(page.stale_at)) return;
    const age = Math.floor((Date.now() - Date.parse(page.day)) / DAY);
    const warning = `These figures are ${counted(age, "day")} old. The feeds or the runs have stopped, or this is an old copy.`;
    document.querySelector(".alarms").append(html("p", {}, warning));
  }

  control("who").onchange = ({ target }) => address.go({ who: target.selectedIndex ? target.value : "" });
  control("span").onchange = ({ target }) => address.go({ from: startOf(target.value), to: "" });
  for (const name of ["from", "to"]) {
    // A year is typed a digit at a time, and each makes a date.
    control(name).onchange = ({ target }) => target.validity.valid && address.go({ [name]: target.value });
  }
  // A browser restores the fields of a page that it goes back to after the page has loaded.
  addEventListener("pageshow", () => setTimeout(show));
  addEventListener("hashchange", show);
  showAge();
  show();
});
