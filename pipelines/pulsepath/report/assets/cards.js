"use strict";

// The bodies of report/cards.py that are text.

painters.findings = (root) => (body, { subject, peers }) => {
  const topics = body.topics.flatMap(({ topic, text, texts }) => {
    const said = texts ? texts[subject.key] : text;
    const whose = subject?.breakdown && subject !== peers[0] ? ` (${texts ? subject.name : "everyone"})` : "";
    return said ? [html("dt", {}, topic, html("small", {}, whose)), html("dd", {}, said)] : [];
  });
  root.replaceChildren(html("dl", { class: "findings" }, ...topics));
  return topics.length ? {} : { why: body.if_empty };
};

function tiles(items) {
  const tile = ([label, value, remark = ""]) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, value, html("small", {}, remark)));
  return html("dl", { class: "figures" }, ...items.map(tile));
}

painters.figures = (root) => (body) => {
  root.replaceChildren(tiles(body.items));
  return {};
};

painters.counts = (root) => ({ days, counts, unobserved }, { covers }) => {
  const last = days.findLastIndex(covers);
  if (last < 0) return { why: "There is nothing in the dates chosen." };
  const earlier = days.indexOf(addDays(days[last], -7));
  const figure = (values, place) => `${unobserved.includes(days[place]) ? "at least " : ""}${count(values[place])}`;
  const items = Object.entries(counts).map(([label, values]) => [
    `${label} ${dateInWords(days[last])}`,
    figure(values, last),
    earlier < 0 ? "" : `${figure(values, earlier)} a week earlier`,
  ]);
  root.replaceChildren(tiles(items));
  return { followsDates: true };
};

painters.table = (root, card) => (body, view) => {
  const named = (peer) => (card.views[peer.key].rows ?? []).map((row) => [peer.name, ...row]);
  const columns = body.compares ? [{ heading: "Who", kind: "text" }, ...body.columns] : body.columns;
  const followsDates = columns[0].kind === "date";
  const all = body.compares ? view.peers.flatMap(named) : body.rows;
  const rows = followsDates ? all.filter(([day]) => view.covers(day)) : all;
  if (!rows.length) return { why: all.length ? "There is nothing in the dates chosen." : body.if_empty };

  function cell(value, place) {
    const { heading, kind } = columns[place];
    const link = () => html("a", { href: `#person?${new URLSearchParams({ who: value.key })}` }, value.text);
    const content = kind === "outcome" ? outcomes.fields(value.text) : value.key ? link() : (value.text ?? value);
    const shade = kind === "shaded" && `--shade: ${(parseFloat(value) || 0) / 100}`;
    return html("td", { class: kind, "data-heading": heading, style: shade }, content);
  }

  const isChosen = (row) => body.compares && row[0] === view.subject.name;
  const hasProse = columns.some(({ kind }) => kind === "prose");
  const table = html(
    "table",
    { class: hasProse && "stacking" },
    html("thead", {}, html("tr", {}, ...columns.map(({ heading, kind }) => html("th", { class: kind, scope: "col" }, heading)))),
    html("tbody", {}, ...rows.map((row) => html("tr", { class: isChosen(row) && "chosen" }, ...row.map(cell)))),
  );
  const saving = columns.some(({ kind }) => kind === "outcome") ? [outcomes.toolbar()] : [];
  const scroller = html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": card.title }, table);
  root.replaceChildren(...saving, scroller);
  const kept = (row) => row.filter((_, place) => columns[place].kind !== "outcome");
  const texts = rows.map((row) => row.map((value) => value.text ?? value));
  return { followsDates, rows: [columns.map(({ heading }) => heading), ...texts].map(kept) };
};
