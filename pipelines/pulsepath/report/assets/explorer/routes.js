"use strict";

// The way from one disc {x, y, radius, labelWidth, labelHeight} to another that keeps clear of the rest, as a list of points.
// The work is done in the arrow's own frame: `along` the straight line between the two, and `across` it.
function route(from, to, discs) {
  const BENDS = [0.07, 0.13, -0.07, 0.2, -0.14, 0.28, -0.22];
  const CLEARANCE = 8;
  const SPACING = 5;

  const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
  const [cos, sin] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const obstacles = discs
    .filter((disc) => disc !== from && disc !== to)
    .map(({ x, y, radius }) => ({
      along: (x - from.x) * cos + (y - from.y) * sin,
      across: (y - from.y) * cos - (x - from.x) * sin,
      reach: radius + CLEARANCE,
    }))
    .filter(({ along }) => along > 0 && along < length);

  const arc = (bend, along) => 4 * bend * Math.min(length, 420) * (along / length) * (1 - along / length);
  const intrusion = (bend) =>
    obstacles.reduce((sum, { along, across, reach }) => sum + Math.max(0, 1.3 * reach - Math.abs(arc(bend, along) - across)), 0);
  const intrusions = BENDS.map(intrusion);
  const bend = BENDS[intrusions.indexOf(Math.min(...intrusions))];

  // Where even the best arc would touch a disc, it swerves round on the side that it is already on.
  function swerved(along) {
    let across = arc(bend, along);
    for (const obstacle of obstacles) {
      const side = arc(bend, obstacle.along) >= obstacle.across ? 1 : -1;
      const depth = 1.15 * obstacle.reach - side * (arc(bend, obstacle.along) - obstacle.across);
      const distance = Math.abs(along - obstacle.along) / (2.4 * obstacle.reach);
      if (depth > 0 && distance < 1) across += side * depth * Math.cos((distance * Math.PI) / 2) ** 2;
    }
    return across;
  }

  const samples = Math.ceil(length / SPACING);
  const points = Array.from({ length: samples + 1 }, (_, sample) => {
    const along = (length * sample) / samples;
    const across = swerved(along);
    return { x: from.x + along * cos - across * sin, y: from.y + along * sin + across * cos };
  });
  // An arrow that comes from below stops at the label, which would hide its head.
  const touches = (disc) => ({ x, y }) =>
    Math.hypot(x - disc.x, y - disc.y) <= disc.radius ||
    (Math.abs(x - disc.x) < disc.labelWidth / 2 && y > disc.y + disc.radius && y < disc.y + disc.radius + disc.labelHeight + 3);
  const leaving = points.slice(0, samples / 2).findLastIndex(touches(from));
  return points.slice(leaving + 1, points.findIndex((point, place) => place > leaving && touches(to)(point)));
}

const pathThrough = (points) => points.map(({ x, y }, place) => `${place ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");
