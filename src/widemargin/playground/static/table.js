// The training points' numbers. Laying out hundreds of rows is slow, so only those in sight exist.

import { byId, html, number } from "./dom.js";

const [ROW_HEIGHT, ROWS_IN_SIGHT] = [24, 16]; // the first as in style.css
const scroller = byId("rows").closest(".scroller");
let lines = [];
let scrolled = 0;

/** The support vectors come first. */
export function show(state, { rows, witness, pair = [] }) {
  const training = state.points.filter(([, , , validates]) => !validates);
  lines = training.map(([x1, x2, y], row) => {
    const weight = rows?.alpha[row] ?? witness?.weights[row] ?? 0;
    const numbers = rows
      ? [number(weight), number(y * weight), number(y * rows.score[row], 4, 1), number(rows.slack[row], 4, 1)]
      : ["", "", "", ""];
    const role = rows?.role[row] ?? (weight ? `witness: ${number(weight)}` : "");
    const kind = pair.some(([moved]) => moved === row) ? "moved" : weight ? "" : "idle";
    return { kind, cells: [`${row}`, number(x1), number(x2), y > 0 ? "+1" : "−1", ...numbers, role] };
  });
  lines.sort((a, b) => (a.kind === "idle") - (b.kind === "idle"));
  fill();
}

function fill() {
  const first = Math.max(0, Math.min(Math.floor(scrolled / ROW_HEIGHT), lines.length - ROWS_IN_SIGHT));
  const shown = lines.slice(first, first + ROWS_IN_SIGHT);
  const rows = shown.map(({ kind, cells }) =>
    Object.assign(html("tr", ...cells.map((cell) => html("td", cell))), { className: kind }),
  );
  byId("rows").replaceChildren(spacer(first), ...rows, spacer(lines.length - first - shown.length));
}

function spacer(rows) {
  const element = html("tr");
  element.style.height = `${rows * ROW_HEIGHT}px`;
  return element;
}

scroller.addEventListener("scroll", () => {
  scrolled = scroller.scrollTop;
  fill();
});
