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
