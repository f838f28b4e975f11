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

function verdict(state, { message, witness, figures, last, semidefinite }) {
  if (witness) return [witnessed(witness), "bad"];
  if (!figures) return [message];
  if (state.step !== null && last !== null && state.step <= last) {
    return [figures.converged ? "Every KKT condition holds to within 0.001." : "Some KKT conditions do not hold yet."];
  }
  if (message) return [message, "bad"];
  if (state.margin === "zero-one") {
    if (figures.converged) return ["Proved optimal, by branch and bound.", "good"];
    if (!semidefinite) return ["This kernel has no feature space, so |w|² can be negative and the objective means little.", "bad"];
    return ["The best that a brief search found. It is not proved optimal."];
  }
  if (!semidefinite) return ["A stationary point only: this kernel has no feature space."];
  return ["Optimal: every KKT condition holds.", "good"];
}

function witnessed({ point, decided, bound }) {
  const means = "With the weights shown, the ringed points of each class have";
  if (!decided) {
    return `No hard margin that float64 can find. ${means} means within ${number(bound, 2)} in feature space.`;
  }
  if (!point) return `No hard margin exists. ${means} the same mean in feature space.`;
  const place = point.map((x) => number(x, 3, 1)).join(", ");
  return `No hard margin exists. ${means} the same mean, the diamond at (${place}). It lies in both hulls, so no line can part them.`;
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
    ["margin width", found.width === "NaN" ? "none, as |w|² < 0" : number(found.width)],
    found.w && ["w", `(${found.w.map((each) => number(each, 4, Math.hypot(...found.w))).join(", ")})`],
    ["b", number(found.b, 4, 1)],
    [isCounting ? "objective" : "primal", number(found.primal, 6)],
    [isCounting ? "lower bound" : "dual", number(found.dual, 6)],
    !isCounting && ["duality gap", number(found.gap, 3, Math.abs(found.dual))],
  ].filter(Boolean);
}
