"use strict";

// Draws report/charts.py's Chart. Names reach the page through textContent or ECharts' own escaping, never as markup.
widgets.chart = (root, { x, y, plots, sideways }) => {
  const MUTED = "#566475";
  const GUIDE = "#7d8a99";
  const LINE = "#dde3ea";
  const DAY = 86_400_000;
  const chart = createChart(root.querySelector(".chart"));
  const menu = root.querySelector("select");

  const numbers = (options) => new Intl.NumberFormat("en", options).format;
  const FORMATS = {
    number: numbers({ maximumFractionDigits: 2 }),
    count: numbers({ maximumFractionDigits: 0 }),
    share: numbers({ style: "percent", maximumFractionDigits: 1 }),
    date: new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" }).format,
    name: String,
  };

  const colourOf = (series, place) => (series.style === "guide" ? GUIDE : PALETTE[series.colour ?? place]);
  const point = (along, value) => (sideways ? [value, along] : [along, value]);

  function axis({ label, kind }, isUpright) {
    const option = {
      type: { name: "category", date: "time" }[kind] ?? "value",
      name: label,
      nameLocation: "middle",
      nameGap: isUpright ? 42 : 28,
      nameTextStyle: { color: MUTED },
      axisLabel: { color: MUTED, hideOverlap: true, formatter: FORMATS[kind] },
      axisLine: { lineStyle: { color: GUIDE } },
      splitLine: { show: isUpright !== sideways, lineStyle: { color: LINE } },
      minInterval: kind === "count" ? 1 : undefined,
      splitNumber: root.clientWidth < 450 && !isUpright && kind !== "share" ? 3 : 5,
    };
    if (kind === "date") {
      option.minInterval = DAY;
      option.axisLabel.formatter = { year: "{yyyy}", month: "{MMM}", day: "{d} {MMM}" };
    }
    if (kind === "name" && sideways) {
      option.inverse = true;
      Object.assign(option.axisLabel, { interval: 0, width: root.clientWidth * 0.42, overflow: "truncate" });
    }
    return option;
  }

  function drawn(series, place, plot) {
    const color = colourOf(series, place);
    const isBar = ["bar", "stack"].includes(series.style);
    const isAlone = (index) => series.values[index - 1] == null && series.values[index + 1] == null;
    const hasDots = series.style === "dots" && plot.x.length <= 60;
    const main = {
      type: isBar ? "bar" : "line",
      name: series.name,
      data: series.values.map((value, index) => point(plot.x[index], value)),
      stack: series.style === "stack" ? "all" : undefined,
      step: series.style === "step" && "end",
      color,
      barMaxWidth: 48,
      barMinWidth: 1,
      symbol: "circle",
      showAllSymbol: true,
      showSymbol: hasDots || series.values.some((value, index) => value !== null && isAlone(index)),
      symbolSize: (_, { dataIndex }) => (hasDots || isAlone(dataIndex) ? 6 : 0),
      lineStyle: { width: plot.x.length > 400 ? 1.2 : 2, type: series.style === "guide" ? "dashed" : "solid" },
      emphasis: { disabled: true },
    };
    return series.band ? [main, band(series, color, plot)] : [main];
  }

  function band({ band: [lower, upper], style }, color, plot) {
    const data = plot.x.map((along, index) => [along, lower[index], upper[index]]).filter((row) => row[1] !== null);
    const edge = (side) =>
      data.flatMap((row, index) => {
        const next = style === "step" && data[index + 1];
        return next ? [[row[0], row[side]], [next[0], row[side]]] : [[row[0], row[side]]];
      });
    const outline = (api) => [...edge(1), ...edge(2).reverse()].map((corner) => api.coord(corner));
    return {
      type: "custom",
      data,
      encode: { x: 0, y: [1, 2] },
      renderItem: ({ dataIndex }, api) =>
        dataIndex ? null : { type: "polygon", shape: { points: outline(api) }, style: { fill: color, opacity: 0.16 } },
      silent: true,
      tooltip: { show: false },
    };
  }

  function legendEntry(series, place) {
    const entry = document.createElement("span");
    const swatch = entry.appendChild(document.createElement("i"));
    swatch.style.background = colourOf(series, place);
    entry.append(series.name);
    entry.hidden = series.values.every((value) => value === null);
    return entry;
  }

  function show(plot) {
    const series = plot.series.flatMap((one, place) => drawn(one, place, plot));
    if (plot.mark) {
      const [xAxis, text] = plot.mark;
      series[0].markLine = {
        data: [{ xAxis }],
        label: { formatter: () => text, color: MUTED },
        lineStyle: { color: MUTED },
        symbol: "none",
        silent: true,
      };
    }
    const along = axis(x, sideways);
    const across = axis(y, !sideways);
    if (x.kind === "count") Object.assign(along, { min: plot.x[0], max: Math.max(plot.x.at(-1), plot.x[0] + 1) });
    chart.setOption(
      {
        animation: false,
        useUTC: true,
        grid: { top: 22, right: 16, bottom: 4, left: 4, outerBoundsMode: "same", outerBoundsContain: "all" },
        xAxis: sideways ? across : along,
        yAxis: sideways ? along : across,
        tooltip: {
          trigger: "axis",
          valueFormatter: (value) => (Number.isFinite(value) ? FORMATS[y.kind](value) : "–"),
          axisPointer: { axis: sideways ? "y" : "x", label: { formatter: ({ value }) => `${x.label}: ${FORMATS[x.kind](value)}` } },
        },
        series,
      },
      { notMerge: true },
    );
    root.querySelector(".legend").replaceChildren(...(plot.series.length > 1 ? plot.series.map(legendEntry) : []));
  }

  if (x.kind === "date") for (const plot of plots) plot.x = plot.x.map(Date.parse);
  menu?.addEventListener("change", () => show(plots[menu.selectedIndex]));
  show(plots[menu?.selectedIndex ?? 0]);
};
