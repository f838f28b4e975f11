// SMO's steps: the controls' state, what the last step did, and the gap so far.

import { byId, number, svg } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [40, 292, 24, 128];

export function show(state, scene) {
  const { last = null, trace } = scene;
  byId("stepper").disabled = last === null;
  byId("step").max = last + 1;
  const step = Math.min(state.step ?? Infinity, last + 1);
  byId("step").value = step;
  byId("narration").textContent = narration(state, scene);
  byId("trace").replaceChildren(...(trace ? chart(trace, step, last, Number(scene.figures.gap)) : []));
}

function narration({ step, margin }, { last = null, pair, rows, figures, trace, witness }) {
  if (margin === "zero-one") return "The 0/1 loss is a search over which points to give up, and not one run of SMO.";
  if (last === null) return witness ? "There is no solution to step toward." : "";
  if (step === null) return `The solver took ${last} step${last === 1 ? "" : "s"}. Press Step to replay them.`;
  if (step === 0) return "Every α starts at 0. Each step moves two of them, and keeps Σ y α = 0.";
  if (step > last) {
    const [, , wasClose] = trace.at(-1);
    if (!figures.converged) return "The solver stops here, short of the optimum.";
    if (!wasClose) return `SMO is slow here, so after ${last} steps an active-set method takes over and finishes.`;
    return "The solver then finishes exactly, by solving for the free multipliers together.";
  }
  const moves = pair.map(([row, before]) => `row ${row}'s α ${fromTo(before, rows.alpha[row])}`);
  const unbounded = figures.gap === "Infinity" ? " The gap is infinite until the classes are parted." : "";
  return `Step ${step} of ${last} took ${moves.join(", and ") || "no α anywhere"}.${unbounded}`;
}

/** With enough digits to show the change. */
function fromTo(before, after) {
  const smallness = Math.log10(Math.max(before, after) / Math.abs(after - before));
  const digits = Math.min(Math.max(Math.ceil(smallness) + 2, 3), 12);
  return `from ${number(before, digits)} to ${number(after, digits)}`;
}

/** On a logarithmic scale. An infinite gap has a row of its own, and a closed one is at the bottom. */
function chart(trace, step, last, gap) {
  const powers = trace.map(([, each]) => Math.log10(each)).filter(Number.isFinite);
  const high = Math.ceil(Math.max(...powers, powers.length ? -Infinity : 0));
  const low = Math.max(Math.floor(Math.min(...powers, high - 1) - 0.3), high - 12);
  const x = (at) => LEFT + ((RIGHT - LEFT) * at) / (last + 1);
  const hasInfinite = trace.some(([, each]) => each === "Infinity");
  const height = BOTTOM - TOP - 20 * hasInfinite;
  const share = (power) => Math.min(Math.max((power - low) / (high - low), 0), 1);
  const y = (power) => (power === Infinity ? TOP : BOTTOM - height * share(power));
  const place = ([at, each]) => [x(at), y(Math.log10(Math.max(each, 0)))];
  const [before, after] = [trace.filter(([at]) => at < step), trace.filter(([at]) => at > step)];
  const curve = (name, points) => svg("polyline", { class: name, points: points.map(place).join(" ") });
  const stride = Math.ceil((high - low) / 5);
  const ticks = Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, k) => high - k * stride);
  if (!powers.length) ticks.length = 0;
  if (hasInfinite) ticks.push(Infinity);
  const [cx, cy] = place([step, gap]);
  return [
    svg("text", { x: LEFT, y: 11 }, "duality gap: primal − dual"),
    svg("path", { class: "grid", d: ticks.map((power) => `M${LEFT} ${y(power)}H${RIGHT}`).join("") }),
    ...ticks.map((power) => {
      const text = Math.abs(power) > 3 && power < Infinity ? `1e${power}` : number(10 ** power);
      return svg("text", { x: LEFT - 5, y: y(power) + 4, "text-anchor": "end" }, text);
    }),
    svg("text", { x: LEFT, y: 145 }, "step 0"),
    svg("text", { x: RIGHT, y: 145, "text-anchor": "end" }, `${last}, then the finish`),
    curve("curve", [[step, gap], ...after]),
    curve("curve done", [...before, [step, gap]]),
    svg("circle", { class: "now", cx, cy, r: 4 }),
  ];
}
