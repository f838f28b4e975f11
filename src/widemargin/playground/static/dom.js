// Small helpers for elements and numbers. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function html(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Anything under a billionth of `scale` is rounding, and shows as 0. */
export function number(given, digits = 4, scale = 0) {
  const value = Number(given);
  if (Number.isNaN(value)) return "none";
  if (Math.abs(value) <= 1e-9 * scale) return "0";
  const isWhole = Math.abs(value) >= 10 ** digits && Math.abs(value) < 1e7; // and not padded with zeros
  const rounded = isWhole ? Math.round(value) : Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const text = size && (size < 1e-4 || size >= 1e7) ? rounded.toExponential() : String(rounded);
  return text.replace("Infinity", "∞").replace(/^-/, "−");
}
