// The state, and its round trip to the solver. `state.py` lists its fields.

import { decode, encode, inView } from "./address.js";
import * as board from "./board.js";
import { byId, html } from "./dom.js";
import * as gestures from "./gestures.js";
import * as results from "./results.js";
import * as settings from "./settings.js";
import * as stepper from "./stepper.js";
import * as table from "./table.js";

// Milliseconds after which an edit is drawn without its answer, and the wait is explained.
const [LAG, SLOW] = [80, 700];
const { presets, mostPoints } = await (await fetch("presets")).json();
const [[, FIRST]] = Object.values(presets);

let state = FIRST;
let scene = {};
let solving = false;
let player = null;
let impatience = null;

async function solve(asked) {
  const waiting = setTimeout(results.say, SLOW, "Working. The first use of each solver compiles it, for up to a minute.");
  try {
    const headers = { "Content-Type": "application/json" };
    return await (await fetch("solve", { method: "POST", headers, body: JSON.stringify(asked) })).json();
  } catch {
    return { message: "The solver does not answer. Run “widemargin playground” again; this page keeps your points." };
  } finally {
    clearTimeout(waiting);
  }
}

/** One request at a time, and always for the newest state. */
async function follow() {
  if (solving) return;
  document.body.ariaBusy = solving = true;
  try {
    for (let asked; asked !== state; ) {
      asked = state;
      const answer = await solve(asked);
      scene = answer.error ? { message: answer.error } : answer;
      table.show(asked, scene);
      draw();
      results.show(asked, scene);
      if (asked === state) stepper.show(asked, scene);
    }
  } finally {
    document.body.ariaBusy = solving = false;
  }
}

function draw() {
  clearTimeout(impatience);
  impatience = null;
  board.draw(state, scene);
  settings.show(state, scene);
}

function change(fields) {
  if ((fields.step ?? null) === null) pause();
  state = { ...state, step: null, ...fields };
  impatience ??= setTimeout(draw, LAG);
  follow();
}

/** Each finished edit is an entry in the browser's history. */
function settle() {
  if (location.hash !== encode(state)) history.pushState(state, "", encode(state));
  markPreset();
}

function commit(fields) {
  change(fields);
  settle();
}

/** An address that this page did not write is checked by the server before anything is drawn. */
async function load({ state: known }) {
  pause();
  document.body.ariaBusy = true;
  const fragment = location.hash;
  const wanted = known ?? decode(fragment, FIRST);
  const { error } = known || !fragment ? {} : await solve(wanted);
  if (fragment !== location.hash) return;
  byId("hint").textContent = "";
  change(error ? FIRST : inView(wanted));
  history.replaceState(error ? null : state, "");
  markPreset();
  if (error) byId("hint").textContent = `This address could not be used, so here is the first example. ${error}`;
}

/** The hint stays through edits, so that the page does not move under the pointer. */
function markPreset() {
  for (const button of byId("presets").children) {
    const [hint, { points }] = presets[button.textContent];
    const isShown = String(points) === String(state.points);
    button.ariaPressed = isShown;
    if (isShown) byId("hint").textContent = hint;
  }
}

const canStep = () => Number.isInteger(scene.last);
const isAtEnd = () => !canStep() || state.step === null || state.step > scene.last;

function goTo(step) {
  if (!canStep()) return;
  change({ step: Math.min(Math.max(step, 0), scene.last + 1) });
  history.replaceState(state, "", encode(state));
}

function pause() {
  clearInterval(player);
  player = null;
  byId("play").textContent = "Play";
}

/** A long run goes several steps at a time, so that it takes at most some twenty seconds. */
function play() {
  if (isAtEnd()) goTo(0);
  byId("play").textContent = "Pause";
  const advance = () => (isAtEnd() ? pause() : solving || goTo(state.step + Math.ceil((scene.last + 1) / 150)));
  player = setInterval(advance, scene.last > 30 ? 130 : 600);
}

const tool = () => document.querySelector("[name=tool]:checked").value;

gestures.listen({
  points: () => state.points,
  isErasing: () => tool() === "erase",
  add(place) {
    if (state.points.length >= mostPoints) return results.say(`The limit is ${mostPoints} points.`, "bad");
    commit({ points: [...state.points, [...place, Number(tool()), byId("validating").checked]] });
  },
  move: (index, place) => change({ points: state.points.with(index, [...place, ...state.points[index].slice(2)]) }),
  remove: (index) => commit({ points: state.points.toSpliced(index, 1) }),
  settle,
});
settings.listen(change, settle);

for (const [name, [, preset]] of Object.entries(presets)) {
  const button = byId("presets").appendChild(html("button", name));
  button.addEventListener("click", () => commit(preset));
}
const destinations = {
  restart: () => 0,
  back: () => Math.min(state.step ?? Infinity, scene.last + 1) - 1,
  forward: () => (state.step === null ? 0 : state.step + 1),
  finish: () => Infinity,
  step: () => byId("step").valueAsNumber,
};
for (const [id, destination] of Object.entries(destinations)) {
  byId(id).addEventListener(id === "step" ? "input" : "click", () => {
    pause();
    goTo(destination());
  });
}
byId("play").addEventListener("click", () => (player ? pause() : play()));
byId("clear").addEventListener("click", () => commit({ points: [] }));
byId("copy").addEventListener("click", async () => {
  getSelection().selectAllChildren(byId("python")); // in case the clipboard is denied
  await navigator.clipboard.writeText(byId("python").textContent);
  byId("copy").textContent = "Copied";
  setTimeout(() => (byId("copy").textContent = "Copy"), 1500);
});
addEventListener("popstate", load);
await load({ state: null });
board.onResize(draw);
