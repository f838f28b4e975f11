// The verdict, the figures and the code.

import { byId, html, number } from "./dom.js";

export function say(text, tone = "") {
  if (byId("verdict").textContent !== text) byId("verdict").textContent = text;
  byId("verdict").className = tone;
}

export function show(state, scene) {
  say(...verdict(state, scene));
  const lines = scene.figures ? figures(state, scene) : [];
  byId("figures").replaceChildren(...lines.flatMap(([name, text]) => [html("dt", name), html("dd", text)]));
  byId("python").textContent = scene.python ?? "";
  byId("copy").disabled = !scene.python;
}

function verdict(state, { message, witness, figures, last }) {
  if (witness) return [witnessed(witness), "bad"];
  if (!figures) return [message];
  if (state.margin === "zero-one") {
    if (figures.converged) return ["Proved optimal, by branch and bound.", "good"];
    return ["The best model that a brief search found. It is not proved optimal."];
  }
  if (state.step !== null && state.step <= last) {
    return [figures.converged ? "Within tol of the optimum." : "On the way to the optimum."];
  }
  if (message) return [message, "bad"];
  if (!figures.semidefinite) return ["A stationary point. This kernel has no feature space, so a better one may exist."];
  return ["Optimal: every KKT condition holds.", "good"];
}

function witnessed({ point, decided, bound }) {
  const means = "With the weights shown, the ringed points of each class have";
  if (!decided) {
    return `No hard margin that float64 can find. ${means} means within ${number(bound, 2)} in feature space.`;
  }
  if (!point) return `No hard margin exists. ${means} the same mean in feature space.`;
  const place = point.map((x) => number(x, 3, 1)).join(", ");
  return `No hard margin exists. ${means} the same mean, the diamond at (${place}). No line has it on both sides.`;
}

function figures(state, { rows, figures: found }) {
  const share = ([right, all]) => (all ? `${number((100 * right) / all, 3)}% (${right}/${all})` : "no points");
  const count = (kind) => rows.kind.filter((each) => each === kind).length;
  const isCounting = state.margin === "zero-one";
  const support = state.margin === "hinge" ? `${count("free")} free, ${count("bounded")} at C` : `${count("free")}`;
  return [
    ["training accuracy", share(found.training)],
    ["validation accuracy", share(found.validation)],
    ["support vectors", support],
    isCounting && ["given up", `${count("given-up")}`],
    ["margin width", number(found.width)],
    found.w && ["w", `(${found.w.map((each) => number(each, 4, Math.hypot(...found.w))).join(", ")})`],
    ["b", number(found.b, 4, 1)],
    [isCounting ? "objective" : "primal", number(found.primal, 6)],
    [isCounting ? "lower bound" : "dual", number(found.dual, 6)],
    !isCounting && ["duality gap", number(found.gap, 3, Math.abs(found.dual))],
  ].filter(Boolean);
}
