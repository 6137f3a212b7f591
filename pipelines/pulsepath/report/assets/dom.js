"use strict";

// Names from the data reach the page as text nodes or attribute values, never as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function button(onclick, ...children) {
  return Object.assign(html("button", { type: "button" }, ...children), { onclick });
}

const PALETTE = [
  "#2f6fc1", "#e07b0c", "#2e9e5b", "#d6403f", "#8e5fc7", "#139aa6", "#d962a8", "#8a5a3c", "#a09a12", "#22395c",
];
const swatch = (colour) => html("i", { class: "swatch", style: `background: ${colour}` });

const DAY = 86_400_000;
const addDays = (day, days) => new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);
const dateInWords = (day) => new Date(day).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const count = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

// As pulsepath.spreadsheet does: text that a spreadsheet would run as a formula gets an apostrophe in front.
function saveCsv(name, rows) {
  const isFormula = (cell) => typeof cell === "string" && /^\s*[=+\-@]/.test(cell);
  const quoted = (cell) => `"${isFormula(cell) ? "'" : ""}${String(cell ?? "").replaceAll('"', '""')}"`;
  const text = rows.map((row) => `${row.map(quoted).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  html("a", { href, download: `${name}.csv` }).click();
}

// By the kind of a card's body, a function (element, card) that sets it up and returns the function that draws it.
const painters = {};
