// Editing the points, by mouse, touch or keyboard.

import { choose, chosen, placeOf, pointAt, tidy, view } from "./board.js";
import { byId } from "./dom.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const board = byId("board");

/** `edit` can add, move and remove a point, settle a move, and tell its tool and its points. */
export function listen(edit) {
  let dragged = null;
  let pressedPoint = false;

  function remove(index) {
    dragged = null;
    choose(-1);
    if (edit.points()[index]) edit.remove(index);
  }

  board.addEventListener("pointerdown", (event) => {
    choose(pointAt(event));
    pressedPoint = chosen >= 0;
    if (event.button !== 0 || !pressedPoint) return;
    if (edit.isErasing()) return remove(chosen);
    dragged = { index: chosen, from: [event.clientX, event.clientY] };
    board.setPointerCapture(event.pointerId);
  });
  board.addEventListener("pointermove", (event) => {
    if (!dragged) return choose(pointAt(event));
    // A click's own tremor must not move a point off its exact place.
    dragged.moving ||= Math.hypot(event.clientX - dragged.from[0], event.clientY - dragged.from[1]) > 3;
    if (dragged.moving) edit.move(dragged.index, placeOf(event));
  });
  board.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && choose(-1));
  board.addEventListener("lostpointercapture", () => {
    if (dragged?.moving) edit.settle();
    dragged = null;
  });
  board.addEventListener("touchmove", (event) => dragged && event.preventDefault(), { passive: false });
  board.addEventListener("click", (event) => {
    if (!pressedPoint && !edit.isErasing()) edit.add(placeOf(event));
  });
  board.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    if (!dragged) remove(pointAt(event));
  });

  board.addEventListener("focus", () => choose(chosen));
  board.addEventListener("keyup", (event) => event.key in NUDGES && edit.settle());
  board.addEventListener("keydown", (event) => {
    const [points, nudge] = [edit.points(), NUDGES[event.key]];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " ") {
      choose(event.shiftKey ? (chosen > 0 ? chosen : points.length) - 1 : (chosen + 1) % (points.length || 1));
    } else if (event.key === "Enter" && !edit.isErasing()) {
      edit.add(view.slice(0, 2));
      choose(points.length);
    } else if (event.key === "Delete" || event.key === "Backspace") {
      remove(chosen);
    } else if (nudge && points[chosen]) {
      edit.move(chosen, tidy(nudge.map((way, axis) => points[chosen][axis] + (way * view[2]) / 45)));
    } else return;
    event.preventDefault();
  });
}
