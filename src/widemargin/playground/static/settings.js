// The form for the margin, the kernel and their numbers.

import { byId } from "./dom.js";

const form = byId("settings");
const NUMBERS = ["C", "gamma", "degree", "coef0"];
const isLogarithmic = (slider) => "log" in slider.dataset;

/** `change(fields)` follows every move, and `settle()` the end of one. */
export function listen(change, settle) {
  for (const name of NUMBERS) {
    const [box, slider] = [byId(name), byId(`${name}-slider`)];
    slider.addEventListener("input", () => {
      const value = slider.valueAsNumber;
      change({ [name]: isLogarithmic(slider) ? Number((10 ** value).toPrecision(2)) : value });
    });
    box.addEventListener("change", () => box.validity.valid && change({ [name]: box.valueAsNumber }));
    box.addEventListener("keydown", ({ key }) => key === "Enter" && box.reportValidity());
    box.addEventListener("blur", () => box.validity.valid || (box.value = box.shown));
  }
  for (const name of ["margin", "kernel"]) {
    for (const radio of form.elements[name]) radio.addEventListener("change", () => change({ [name]: radio.value }));
  }
  byId("scale").addEventListener("change", ({ target }) => {
    const shown = byId("gamma").validity.valid ? byId("gamma").valueAsNumber : 1;
    change({ gamma: target.checked ? null : shown });
  });
  form.addEventListener("change", settle);
  form.addEventListener("submit", (event) => event.preventDefault());
}

export function show(state, scene) {
  form.elements.margin.value = state.margin;
  form.elements.kernel.value = state.kernel;
  byId("scale").checked = state.gamma === null;
  const learned = scene.gamma ? Number(scene.gamma.toPrecision(4)) : (byId("gamma").shown ?? 1);
  for (const name of NUMBERS) {
    const [box, slider, value] = [byId(name), byId(`${name}-slider`), state[name] ?? learned];
    if (box.shown === value) continue; // so that an answer does not undo what is being typed
    box.value = box.shown = value;
    slider.value = isLogarithmic(slider) ? Math.log10(value) : value;
  }
  const present = [state.margin, state.kernel, scene.witness ? "witness" : "model"];
  for (const element of document.querySelectorAll("[data-for]")) {
    element.hidden = !element.dataset.for.split(" ").some((each) => present.includes(each));
  }
}
