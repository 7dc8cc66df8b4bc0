"use strict";

/** One message of a cell three ways: as written, as bytes, and as read. */
function showSample(root, cell, chosen) {
  const sample = cell.samples[chosen];
  if (!sample) return root.replaceChildren();
  const broken = sample.error && sample.written.filter(({ path }) => isAt(path, sample.error.path));
  const written = sample.written.map((field) => (broken?.includes(field) ? { ...field, change: "broken" } : field));
  const pane = (title, ...content) => el("div", { class: "pane" }, el("h4", {}, title), ...content);
  const row = (field) => fieldRow(field, { tabindex: 0, "data-path": field.path, "data-span": spanOf(field) });
  const rows = (fields) => [fields.map(row), andMore(sample.rows_left_out, "value")];
  const light = (event) => lightUp(panes, event.target.closest("[data-span]"));
  const dim = () => lightUp(panes, null);
  const panes = el("div", { class: "panes", onmouseover: light, onfocusin: light, onmouseleave: dim, onfocusout: dim },
    pane(`Written as ${clipped(cell.writer)}`, rows(written)),
    pane(`On the wire: ${(sample.prefix.length + sample.body.length) / 2} bytes`, bytesOf(sample, [...written, ...sample.read])),
    pane(`Read as ${clipped(cell.reader)}`, sample.error ? reasons(sample.error, cell) : rows(sample.read)));
  const picker = cell.samples.map((other, index) => button(`${mark(other.verdict === "reads")} message ${index + 1}`, () => {
    showSample(root, cell, index);
    root.querySelector("[aria-pressed=true]").focus();
  }, { "aria-pressed": index === chosen }));
  const complaints = Object.entries(cell.observed === "breaks" ? {} : cell.client_errors)
    .map(([client, why]) => banner("bad", `${client} ${cell.clients[client]}: `, why));
  const title = el("h3", { "aria-live": "polite" }, `${cell.writer} read by ${cell.reader}`);
  // The picker is drawn beside the title, but for Tab the fields come first.
  root.replaceChildren(title, ...complaints, panes, el("div", { class: "picker" }, picker));
  for (const pane of panes.children) reveal(pane.querySelector(".broken, .misread") ?? pane.querySelector(".dropped, .defaulted"));
}

const spanOf = ({ bytes }) => `${bytes.start} ${bytes.end}`;
const overlap = (a, b) => Math.max(a.start, b.start) < Math.min(a.end, b.end);

/** A reader stops at a message's first fault, so the pair's other ones follow it. */
function reasons(error, { faults, faults_left_out }) {
  const others = faults.filter(({ path }) => !isAt(error.path, path));
  return [
    banner("bad", `✗ Unreadable${error.path && ` at ${error.path}`}: `, error.cause),
    others.map(({ path, cause }) => banner("bad", `✗ Also at ${path || "the value"}: `, cause)),
    andMore(faults_left_out, "reason"),
  ];
}

function bytesOf(sample, fields) {
  const piece = (hex, label, attributes) =>
    el("span", attributes, el("code", {}, hex.match(/../g).join(" ")), el("small", {}, label));
  const marked = fields.filter(({ change }) => ["broken", "misread", "dropped"].includes(change));
  const body = sample.pieces.map((part) => piece(
    sample.body.slice(2 * part.bytes.start, 2 * part.bytes.end),
    part.label,
    { class: `piece ${marked.find((field) => overlap(field.bytes, part.bytes))?.change ?? ""}`, "data-span": spanOf(part) }));
  const shown = sample.pieces.at(-1)?.bytes.end ?? 0;
  return [
    el("div", { class: "bytes" },
      piece(sample.prefix.slice(0, 2), "magic", { class: "piece frame" }),
      piece(sample.prefix.slice(2), `schema ${sample.id}`, { class: "piece frame" }),
      body),
    andMore(sample.body.length / 2 - shown, "byte"),
  ];
}

/** Lights whatever shares bytes with the element pointed at. A default has none, so it lights alone. */
function lightUp(panes, pointed) {
  const range = (element) => {
    const [start, end] = element.dataset.span.split(" ").map(Number);
    return { start, end };
  };
  for (const element of panes.querySelectorAll("[data-span]")) {
    element.classList.toggle("lit", pointed !== null && (element === pointed || overlap(range(element), range(pointed))));
  }
  for (const pane of panes.children) {
    if (!pane.contains(pointed)) reveal(pane.querySelector(".lit"));
  }
}

/** Scrolls an element's own pane to it, and nothing else. */
function reveal(element) {
  requestAnimationFrame(() => {
    const pane = element?.closest(".pane");
    if (!pane) return;
    const hidden = element.offsetTop + element.offsetHeight - pane.clientHeight;
    pane.scrollTop = Math.min(Math.max(pane.scrollTop, hidden), element.offsetTop - pane.firstChild.offsetHeight);
  });
}
