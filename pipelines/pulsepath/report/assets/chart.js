"use strict";

// Draws report/charts.py's Chart. ECharts escapes the names that it shows.
painters.chart = (root, card) => {
  const MUTED = "#566475";
  const GUIDE = "#7d8a99";
  const LINE = "#dde3ea";
  const MOST_PEERS = 6;

  const legend = html("div", { class: "legend" });
  const menu = html("select", { "aria-label": `What “${card.title}” shows` });
  const canvas = html("div", { class: "chart", role: "img" });
  root.append(html("div", { class: "key" }, legend, menu), canvas);
  const chart = echarts.init(canvas, null, { renderer: "svg" });
  new ResizeObserver(() => canvas.clientWidth && chart.resize()).observe(canvas);
  menu.onchange = () => address.go({ [card.id]: menu.selectedIndex ? menu.value : "" });

  const numbers = (options) => new Intl.NumberFormat("en", options).format;
  const share = numbers({ style: "percent", maximumFractionDigits: 1 });
  const FORMATS = {
    number: numbers({ maximumFractionDigits: 2 }),
    count: numbers({ maximumFractionDigits: 0 }),
    share,
    risk: share,
    date: dateInWords,
    name: String,
  };

  // The subject's own series beside those of its largest peers, over all their places on the x axis.
  function besidePeers({ subject, peers }, xKind) {
    const plotOf = (peer) => card.views[peer.key].plots?.[0];
    const shown = peers.filter((peer, place) => plotOf(peer) && (place < MOST_PEERS || peer === subject));
    const x = [...new Set(shown.flatMap((peer) => plotOf(peer).x))];
    if (xKind !== "name") x.sort((a, b) => (a < b ? -1 : 1));
    const series = shown.map((peer) => {
      const { x: own, series: [{ values, band, style }] } = plotOf(peer);
      const places = new Map(own.map((along, place) => [along, place]));
      const spread = (column) => x.map((along) => column[places.get(along)] ?? null);
      const isQuiet = subject !== peers[0] && subject !== peer;
      return { name: peer.name, style, values: spread(values), band: band?.map(spread), isQuiet };
    });
    return { x, series };
  }

  function within(plot, covers) {
    const kept = (column) => column.filter((_, place) => covers(plot.x[place]));
    const series = plot.series.map((one) => ({ ...one, values: kept(one.values), band: one.band?.map(kept) }));
    return { ...plot, x: kept(plot.x), series };
  }

  function axis({ label, kind }, isUpright, sideways) {
    const option = {
      type: { name: "category", date: "time" }[kind] ?? "value",
      name: isUpright && sideways ? "" : label,
      nameLocation: isUpright ? "end" : "middle",
      nameGap: isUpright ? 12 : 28,
      nameTextStyle: { color: MUTED, align: isUpright ? "left" : "center" },
      axisLabel: { color: MUTED, hideOverlap: true, formatter: FORMATS[kind] },
      axisLine: { lineStyle: { color: GUIDE } },
      splitLine: { show: isUpright !== sideways, lineStyle: { color: LINE } },
      minInterval: { count: 1, date: DAY }[kind],
      splitNumber: root.clientWidth < 450 && !isUpright ? 3 : 5,
    };
    if (kind === "date") option.axisLabel.formatter = { year: "{yyyy}", month: "{MMM}", day: "{d} {MMM}" };
    if (kind === "name" && sideways) {
      option.inverse = true;
      Object.assign(option.axisLabel, { interval: 0, width: root.clientWidth * 0.42, overflow: "break" });
    }
    return option;
  }

  function drawn(series, color, x, sideways) {
    const isAlone = (index) => series.values[index - 1] == null && series.values[index + 1] == null;
    const hasDots = series.style === "dots" && x.length <= 60;
    const main = {
      type: ["bar", "stack"].includes(series.style) ? "bar" : "line",
      name: series.name,
      data: series.values.map((value, index) => (sideways ? [value, x[index]] : [x[index], value])),
      stack: series.style === "stack" ? "all" : undefined,
      step: series.style === "step" && "end",
      color,
      barMaxWidth: 48,
      barMinWidth: 1,
      symbol: "circle",
      showAllSymbol: true,
      showSymbol: hasDots || series.values.some((value, index) => value !== null && isAlone(index)),
      symbolSize: (_, { dataIndex }) => (hasDots || isAlone(dataIndex) ? (series.isQuiet ? 3 : 6) : 0),
      lineStyle: {
        width: series.isQuiet ? 1 : x.length > 400 ? 1.4 : 2.4,
        type: series.style === "guide" ? "dashed" : "solid",
      },
      emphasis: { disabled: true },
    };
    return series.band && !series.isQuiet ? [main, band(series, color, x)] : [main];
  }

  function band({ band: [lower, upper], style }, color, x) {
    const data = x.map((along, index) => [along, lower[index], upper[index]]).filter((row) => row[1] !== null);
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

  function draw({ x, y, sideways }, plot) {
    const colourOf = (series, place) => (series.style === "guide" ? GUIDE : PALETTE[place % PALETTE.length]);
    const places = x.kind === "date" ? plot.x.map(Date.parse) : plot.x;
    const series = plot.series.flatMap((one, place) => drawn(one, colourOf(one, place), places, sideways));
    if (plot.mark) {
      const [xAxis, text] = plot.mark;
      const label = { formatter: () => text, color: MUTED, position: "insideStartTop" };
      series[0].markLine = { data: [{ xAxis }], label, lineStyle: { color: MUTED }, symbol: "none", silent: true };
    }
    const along = axis(x, sideways, sideways);
    const across = axis(y, !sideways, sideways);
    if (x.kind === "count") Object.assign(along, { min: plot.x[0], max: Math.max(plot.x.at(-1), plot.x[0] + 1) });
    const format = y.kind === "risk" ? (value) => percent(Math.min(0.999, Math.max(0.001, value))) : FORMATS[y.kind];
    const pointerLabel = { formatter: ({ value }) => `${x.label}: ${FORMATS[x.kind](value)}` };
    chart.resize();
    chart.setOption(
      {
        animation: false,
        useUTC: true,
        textStyle: { fontFamily: "system-ui, sans-serif" },
        grid: { top: sideways ? 8 : 32, right: 20, bottom: 26, left: 8, containLabel: true },
        xAxis: sideways ? across : along,
        yAxis: sideways ? along : across,
        tooltip: {
          trigger: "axis",
          confine: true,
          valueFormatter: (value) => (Number.isFinite(value) ? format(value) : "–"),
          axisPointer: { axis: sideways ? "y" : "x", label: pointerLabel },
        },
        series,
      },
      { notMerge: true },
    );
    const entry = (one, place) =>
      html("span", { hidden: one.values.every((value) => value === null) }, swatch(colourOf(one, place)), one.name);
    legend.replaceChildren(...(plot.series.length > 1 ? plot.series.map(entry) : []));
    canvas.ariaLabel = `${y.label} by ${x.label}`;
  }

  function figures({ x }, plot) {
    const columns = plot.series.flatMap(({ name, values, band }) => [
      [name, values],
      ...(band ? [[`${name}, lower`, band[0]], [`${name}, upper`, band[1]]] : []),
    ]);
    const rows = plot.x.map((along, place) => [along, ...columns.map(([, values]) => values[place])]);
    return [[x.label, ...columns.map(([name]) => name)], ...rows];
  }

  return (body, view) => {
    const chosen = body.plots.find(({ name }) => name === view.options.get(card.id)) ?? body.plots[0];
    menu.replaceChildren(...body.plots.map(({ name }) => new Option(name, name, false, name === chosen.name)));
    menu.hidden = !chosen.name;
    const followsDates = body.x.kind === "date";
    const whole = body.compares ? besidePeers(view, body.x.kind) : chosen;
    const plot = followsDates ? within(whole, view.covers) : whole;
    // With a menu the card stays, since another of its plots may have something.
    if (!plot.x.length && body.plots.length === 1) return { why: "There is nothing in the dates chosen." };
    draw(body, plot);
    return { followsDates, rows: figures(body, plot) };
  };
};
