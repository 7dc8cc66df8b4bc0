"use strict";

const byId = (id) => document.getElementById(id);
const mark = (yes) => (yes ? "✓" : "✗");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** An element. Children that are strings become text, so nothing that a user typed is ever parsed as HTML. */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const button = (text, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, text);
const quiet = (...content) => el("p", { class: "quiet" }, ...content);
const banner = (kind, title, ...more) => el("p", { class: `banner ${kind}` }, el("strong", {}, title), ...more);
const andMore = (count, noun) => count > 0 && quiet(`and ${counted(count, `more ${noun}`)}`);

/** Builds an element's children again, but only if one of its `sources` is no longer the same. */
function fill(element, sources, build) {
  if (element.sources?.length === sources.length && element.sources.every((old, index) => old === sources[index])) return;
  element.sources = sources;
  element.replaceChildren(...[build()].flat(Infinity).filter(Boolean));
}

const SIGNS = { read: "", defaulted: "+", dropped: "−", misread: "!", broken: "✗", promoted: "~", renamed: "~", folded: "~" };

/** One field of a record, with what became of it. */
function fieldRow({ path, value, change, note }, attributes = {}) {
  return el("div", { class: `field ${change}`, ...attributes },
    el("span", { class: "sign" }, SIGNS[change]),
    el("span", { class: "name" }, path || "value"),
    el("span", { class: "value" }, value),
    note && el("span", { class: "note" }, note));
}

/** Whether a value's path is at or inside a place. A schema's `items[].sku` is a place for `items[2].sku`. */
function isAt(path, place) {
  const own = place.includes("[]") ? path.replace(/\[("(\\.|[^"\\])*"|\d+)\]/g, "[]") : path;
  return own === place || own.startsWith(`${place}.`) || own.startsWith(`${place}[`);
}
