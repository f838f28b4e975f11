// The plane: the model's shapes and the points.

import { byId, number, svg } from "./dom.js";

const MOST_LABELS = 12;
const GESTURES = "Click to add a point, drag to move one, and right-click to delete it.";
const KEYS = "Enter adds a point, Space picks one, the arrows move it, and Delete removes it.";
const board = byId("board");
export let view = [0, 0, 1];
let shown = []; // each point's pixels, and its description
export let chosen = -1;
let radius = 0;
let side = board.clientWidth; // kept, since asking forces a layout

/** Pixels for each unit of the data. */
const zoom = () => side / 2 / view[2];

function toPixels([x1, x2], scale) {
  return [(x1 - view[0] + view[2]) * scale, (view[1] + view[2] - x2) * scale];
}

/** Kept in view, and rounded to digits that are pleasant to check by hand. */
export function tidy(place) {
  const digits = Math.max(0, Math.ceil(2 - Math.log10(view[2])));
  const held = (x, middle) => Math.min(Math.max(x, middle - view[2]), middle + view[2]);
  return place.map((x, axis) => Number(held(x, view[axis]).toFixed(digits)));
}

export function placeOf(event) {
  const { left, top } = board.getBoundingClientRect();
  const [across, down] = [(event.clientX - left) / zoom(), (event.clientY - top) / zoom()];
  return tidy([view[0] - view[2] + across, view[1] + view[2] - down]);
}

export function onResize(redraw) {
  new ResizeObserver(() => {
    side = board.getBoundingClientRect().width;
    redraw();
  }).observe(board);
}

/** The nearest point within reach, or -1. A finger reaches farther than a mouse. */
export function pointAt(event) {
  const { left, top } = board.getBoundingClientRect();
  const distances = shown.map(({ at: [x, y] }) => Math.hypot(event.clientX - left - x, event.clientY - top - y));
  const least = Math.min(...distances);
  return least <= radius + (event.pointerType === "touch" ? 10 : 3) ? distances.indexOf(least) : -1;
}

/** Light one point, or none for -1, and give its numbers beneath the board. */
export function choose(index) {
  chosen = index;
  byId("points").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("points").children[chosen]?.setAttribute("aria-current", true);
  const text = shown[chosen]?.describe() ?? (board.matches(":focus-visible") ? KEYS : GESTURES);
  if (byId("reading").textContent !== text) byId("reading").textContent = text;
}

/** The scene may lag behind the points while one is dragged. */
export function draw(state, scene) {
  view = state.view;
  const scale = zoom();
  const pixels = (place) => toPixels(place, scale);
  const [left, top] = pixels([0, 0]);
  byId("plane").setAttribute("transform", `matrix(${scale} 0 0 ${-scale} ${left} ${top})`);
  const shapes = [
    ...(scene.regions ?? Array(4)),
    ...(scene.witness?.hulls ?? Array(2)),
    scene.margins,
    scene.boundary,
  ];
  shapes.forEach((shape, k) => byId("plane").children[k].setAttribute("d", shape ?? ""));
  const training = state.points.filter(([, , , validates]) => !validates);
  const isCurrent = (scene.rows?.alpha ?? scene.witness?.weights)?.length === training.length;
  const known = isCurrent ? scene : {};
  radius = Math.min(Math.max((2 * view[2] * scale) / (75 + state.points.length / 4), 3.2), 7.5);
  if (byId("axes").frame !== `${view} ${scale}`) drawAxes(pixels);
  byId("axes").frame = `${view} ${scale}`;
  drawPoints(state.points, known, pixels, radius);
  choose(chosen);
  byId("links").replaceChildren(...slacks(training, known, pixels), ...spokes(training, known, pixels));
  byId("labels").replaceChildren(...labels(training, known, pixels, radius));
}

function drawAxes(pixels) {
  const power = 10 ** Math.floor(Math.log10(view[2] / 2));
  const stride = [1, 2, 5, 10].find((each) => each * power >= view[2] / 5) * power;
  const ticks = (axis) => {
    const first = Math.ceil((view[axis] - 0.88 * view[2]) / stride);
    const count = Math.floor((view[axis] + 0.88 * view[2]) / stride) - first + 1;
    return Array.from({ length: count }, (_, k) => (first + k) * stride);
  };
  const across = ticks(0).map((value) => [pixels([value, 0])[0], number(value, 6)]);
  const up = ticks(1).map((value) => [pixels([0, value])[1], number(value, 6)]);
  const lines = [...across.map(([x]) => `M${x} 0V${side}`), ...up.map(([y]) => `M0 ${y}H${side}`)];
  byId("axes").replaceChildren(
    svg("path", { class: "grid", d: lines.join("") }),
    ...across.map(([x, text]) => svg("text", { x, y: side - 5, "text-anchor": "middle" }, text)),
    ...up.map(([y, text]) => svg("text", { x: 4, y: y + 4 }, text)),
    svg("text", { x: side - 4, y: side - 17, "text-anchor": "end" }, "x1"),
    svg("text", { x: 4, y: 13 }, "x2"),
  );
}

/** Only what has changed is touched, since painting takes longer than solving. */
function drawPoints(points, { rows, witness, pair = [] }, pixels, r) {
  const layer = byId("points");
  while (layer.children.length > points.length) layer.lastChild.remove();
  while (layer.children.length < points.length) layer.append(svg("g"));
  let count = 0;
  shown = points.map(([x1, x2, y, validates], index) => {
    const [element, row] = [layer.children[index], validates ? null : count++];
    const kind = witness?.weights[row] ? "witness" : (rows?.kind[row] ?? "");
    const moved = pair.some(([each]) => each === row) ? "moved" : "";
    const look = `point ${y > 0 ? "positive" : "negative"} ${kind} ${moved}`;
    if (element.look !== look + validates + r) {
      element.look = look + validates + r;
      element.setAttribute("class", look);
      element.replaceChildren(...glyph(validates, kind, r));
    }
    const transform = `translate(${pixels([x1, x2])})`;
    if (element.getAttribute("transform") !== transform) element.setAttribute("transform", transform);
    const describe = () => {
      const name = `${validates ? "Validation" : `Row ${row}`} (${number(x1)}, ${number(x2)})`;
      if (validates || !rows) return name;
      return `${name}: α = ${number(rows.alpha[row])}, slack = ${number(rows.slack[row])}, ${rows.role[row]}`;
    };
    return { at: pixels([x1, x2]), describe };
  });
}

function glyph(validates, kind, r) {
  const triangle = `M0 ${-1.3 * r}L${1.2 * r} ${0.9 * r}H${-1.2 * r}Z`;
  const cross = `M${-r} ${-r}L${r} ${r}M${-r} ${r}L${r} ${-r}`;
  const over = kind === "given-up" ? svg("path", { class: "cross", d: cross }) : svg("circle", { class: "ring", r: r + 3.5 });
  return [
    svg("circle", { class: "reach", r: r + 8 }),
    validates ? svg("path", { class: "mark", d: triangle }) : svg("circle", { class: "mark", r }),
    ...(kind ? [over] : []),
  ];
}

const line = (name, from, to) => svg("path", { class: name, d: `M${from}L${to}` });

/** With a linear kernel, a row's slack is the way along w to its own margin. */
function slacks(training, { rows, figures }, pixels) {
  const w = figures?.w;
  if (!w || figures.width > 4 * view[2]) return [];
  return training.flatMap(([x1, x2, y], row) => {
    const length = (y * rows.slack[row]) / (w[0] ** 2 + w[1] ** 2);
    const end = [x1 + length * w[0], x2 + length * w[1]];
    return length && Number.isFinite(length) ? [line("slack", pixels([x1, x2]), pixels(end))] : [];
  });
}

function spokes(training, { witness }, pixels) {
  if (!witness?.point) return [];
  const [cx, cy] = pixels(witness.point);
  const lines = training
    .filter((_, row) => witness.weights[row])
    .map((point) => line(`spoke ${point[2] > 0 ? "positive" : "negative"}`, pixels(point), [cx, cy]));
  return [...lines, svg("path", { class: "meeting", d: `M${cx} ${cy - 18}l18 18-18 18-18-18Z` })];
}

/** The free multipliers or the witness's weights, if few. One that would collide is left out. */
function labels(training, { rows, witness, pair = [] }, pixels, r) {
  const values = rows?.alpha ?? witness?.weights ?? [];
  const holding = [...values.keys()].filter((row) => values[row] && rows?.kind[row] !== "bounded");
  const moved = pair.map(([row]) => row);
  const shown = new Set([...moved, ...(holding.length <= MOST_LABELS ? holding : [])]);
  const taken = training.map(pixels).map(([x, y]) => [x - r, y + 4, 2 * r]);
  return [...shown].flatMap((row) => {
    const [cx, cy] = pixels(training[row]);
    const text = `${rows ? "α = " : ""}${number(values[row], 3)}`;
    const [width, gap] = [6.8 * text.length, r + (moved.includes(row) ? 9 : 4)];
    const spots = [[gap, -gap], [-gap - width, -gap], [gap, gap + 9], [-gap - width, gap + 9]];
    const isClear = ([x, y]) =>
      x > 0 && x + width < side && taken.every(([a, b, wide]) => Math.abs(y - b) > 12 || x > a + wide || a > x + width);
    const spot = spots.map(([across, down]) => [cx + across, cy + down]).find(isClear);
    if (!spot) return [];
    taken.push([...spot, width]);
    return [svg("text", { x: spot[0], y: spot[1] }, text)];
  });
}
