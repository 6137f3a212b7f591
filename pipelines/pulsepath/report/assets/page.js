"use strict";

const PALETTE = [
  "#2f6fc1", "#f08c1e", "#2e9e5b", "#d6403f", "#8e5fc7", "#17b0bd", "#e87fbd", "#8a5a3c", "#c9c227", "#22395c",
];

echarts.registerTheme("report", {
  color: PALETTE,
  textStyle: { fontFamily: "system-ui, sans-serif" },
  tooltip: { confine: true },
});

function createChart(element) {
  const chart = echarts.init(element, "report", { renderer: "svg" });
  new ResizeObserver(() => element.clientWidth && chart.resize()).observe(element);
  return chart;
}

const widgets = {};

// A widget starts when its section is first shown, since a hidden element has no size to draw in.
function showSection() {
  const sections = [...document.querySelectorAll("[data-section]")];
  const shown =
    sections.find((section) => `#${section.dataset.section}` === location.hash) ??
    sections.find((section) => section.querySelector(":scope > :not(h2, .empty, [hidden])")) ??
    sections[0];
  for (const section of sections) section.hidden = section !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${shown.dataset.section}` ? "page" : null;
  }
  for (const element of shown.querySelectorAll("[data-json]")) {
    const data = JSON.parse(element.dataset.json);
    delete element.dataset.json;
    widgets[element.dataset.widget](element, data);
  }
}

addEventListener("DOMContentLoaded", showSection);
addEventListener("hashchange", showSection);
