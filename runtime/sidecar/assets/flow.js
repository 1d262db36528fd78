// Draws a flow from top to bottom. Each step stands in the row of its distance from `start`.

import { el } from "./dom.js";

const [ROW, HEIGHT, GAP, LETTER, MARGIN] = [72, 30, 28, 7.9, 80];

/** `standing` says where a session is, if there is one. */
export function drawFlow({ edges }, standing) {
  const boxes = place(edges);
  const width = 2 * (Math.max(...[...boxes.values()].map(({ x, half }) => Math.abs(x) + half)) + MARGIN);
  const height = Math.max(...[...boxes.values()].map(({ y }) => y)) + HEIGHT + 8;
  const tip = { id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const label = standing ? `The flow is at ${standing.position}` : "The flow";
  const drawing = el(
    "svg:svg.flow",
    { viewBox: `${-width / 2} -4 ${width} ${height}`, width, role: "img", "aria-label": label },
    el("svg:marker", tip, el("svg:path", { d: "M0 0L8 4L0 8z" })),
    edges.map((edge) => drawEdge(edge, boxes, standing)),
    [...boxes].map(([name, box]) => drawStep(name, box, standing)),
  );
  const status = standing?.position === "start" ? "" : ` (${standing?.status})`;
  return [drawing, standing && el("p.muted", null, `At ${standing.position}${status}. Open now: ${standing.open_steps.join(", ") || "nothing"}.`)];
}

function place(edges) {
  const outgoing = Map.groupBy(edges, ({ from }) => from);
  const depths = new Map([["start", 0]]);
  for (const [name, depth] of depths) {
    for (const { to } of outgoing.get(name) ?? []) if (!depths.has(to) && to !== "end") depths.set(to, depth + 1);
  }
  const bottom = Math.max(...depths.values()) + 1;
  for (const name of edges.flatMap(({ from, to }) => [from, to])) if (!depths.has(name)) depths.set(name, bottom);
  const boxes = new Map();
  for (const [depth, names] of Map.groupBy(depths.keys(), (name) => depths.get(name))) {
    const halves = names.map((name) => (name.length * LETTER) / 2 + 14);
    let left = -halves.reduce((sum, half) => sum + half + GAP / 2, -GAP / 2);
    names.forEach((name, index) => {
      boxes.set(name, { x: left + halves[index], y: depth * ROW, half: halves[index] });
      left += 2 * halves[index] + GAP;
    });
  }
  return boxes;
}

function drawStep(name, { x, y, half }, standing) {
  const state = name === standing?.position ? ".here" : standing?.open_steps.includes(name) ? ".open" : "";
  const round = name === "start" || name === "end" ? HEIGHT / 2 : 7;
  return el(
    `svg:g.step${state}`,
    null,
    el("svg:rect", { x: x - half, y, width: 2 * half, height: HEIGHT, rx: round }),
    el("svg:text", { x, y: y + HEIGHT / 2 }, name),
  );
}

// An edge to the next row is straight down. One that skips rows bends round the left, and one that goes back the right.
function drawEdge(edge, boxes, standing) {
  const [from, to, middle] = [boxes.get(edge.from), boxes.get(edge.to), HEIGHT / 2];
  let points;
  if (to.y - from.y === ROW) {
    const y = (from.y + HEIGHT + to.y) / 2;
    points = [[from.x, from.y + HEIGHT], [from.x, y], [to.x, y - 6], [to.x, to.y]];
  } else {
    const side = to.y > from.y ? -1 : 1;
    const [x1, x2, lift] = [from.x + side * from.half, to.x + side * to.half, from.y === to.y ? 9 : 0];
    const passed = [...boxes.values()].filter(({ y }) => (y - from.y) * (y - to.y) < 0);
    const clear = passed.map(({ x, half }) => side * x + half + MARGIN);
    const bend = side * Math.max(side * x1 + (lift ? 34 : 50), side * x2 + 34, ...clear);
    points = [[x1, from.y + middle + lift], [bend, from.y + middle + 2 * lift], [bend, to.y + middle - 2 * lift], [x2, to.y + middle - lift]];
  }
  const half = (axis) => (points[0][axis] + 3 * points[1][axis] + 3 * points[2][axis] + points[3][axis]) / 8;
  const used = standing?.bounds.find((bound) => bound.from === edge.from && bound.to === edge.to && bound.at_most === edge.at_most);
  const bound = edge.at_most !== null && (used ? `${used.uses}/${edge.at_most}` : `≤ ${edge.at_most}`);
  const words = [edge.on_failure && "fails", edge.guard && "if…", bound].filter(Boolean).join(" ");
  return el(
    `svg:g.edge${edge.on_failure ? ".failure" : ""}`,
    null,
    el("svg:title", null, `${edge.from} → ${edge.to}${edge.guard ? ` if ${edge.guard}` : ""}`),
    el("svg:path", { d: `M${points[0]}C${points.slice(1).join(" ")}`, "marker-end": "url(#tip)" }),
    words && el("svg:text", { x: half(0) + 5, y: half(1) }, words),
  );
}
