// The state as the address's fragment, and back. The server checks what is read.
// A point is "x1,x2,p" or "x1,x2,n" for y = +1 or -1, with a capital if it validates.

const NUMBERS = ["C", "gamma", "degree", "coef0", "step"];
const KINDS = { p: [1, false], n: [-1, false], P: [1, true], N: [-1, true] };

export function encode({ points, view, ...settings }) {
  const letter = (y, validates) => (y > 0 ? "pP" : "nN")[Number(validates)];
  const listed = points.map(([x1, x2, y, validates]) => [x1, x2, letter(y, validates)]).join(";");
  const fields = Object.entries({ ...settings, view, points: listed });
  const written = fields.filter(([, value]) => value !== null).map((field) => field.join("="));
  return `#${written.join("&")}`;
}

export function decode(fragment, defaults) {
  const state = { ...defaults };
  for (const [name, text] of new URLSearchParams(fragment.slice(1))) {
    if (NUMBERS.includes(name)) state[name] = numeric(text);
    else if (name === "view") state.view = text.split(",").map(numeric);
    else if (name === "points") state.points = text.split(";").filter(Boolean).map(point);
    else if (name === "margin" || name === "kernel") state[name] = text;
  }
  return state;
}

/** What is not a number stays text, for the server to name. */
const numeric = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : text);

function point(text) {
  const [x1, x2, kind] = text.split(",");
  return [numeric(x1), numeric(x2), ...(Object.hasOwn(KINDS, kind) ? KINDS[kind] : [kind, false])];
}

/** The same state, with a view that holds all of its points. */
export function inView(state) {
  const { points, view } = state;
  const isSeen = (point) => [0, 1].every((axis) => Math.abs(point[axis] - view[axis]) <= view[2] + 1e-6);
  if (points.every(isSeen)) return state;
  const ends = [0, 1].map((axis) => points.map((point) => point[axis])).map((x) => [Math.min(...x), Math.max(...x)]);
  const radius = 0.65 * Math.max(...ends.map(([low, high]) => high - low)) || 1;
  return { ...state, view: [...ends.map(([low, high]) => (low + high) / 2), Math.min(Math.max(radius, 0.01), 1000)] };
}
