"use strict";

const mark = (yes) => (yes ? "✓" : "✗");
const chip = (change, text) => el("span", { class: `chip ${change}` }, `${SIGNS[change]} ${text}`);

/** Draws the matrix, and under it the chosen cell. The page and the handout share this. */
function showMatrix(root, matrix) {
  const detail = el("div", { class: "card detail", "aria-live": "polite" });
  const size = matrix.versions.length;
  // The user's own programs have the last columns.
  const own = (row) => matrix.consumers.filter((_, index) => index % size === row);
  const rows = matrix.versions.map((_, row) => [...matrix.cells.slice(row * size, (row + 1) * size), ...own(row)]);
  const [cells, width] = [rows.flat(), rows[0].length];
  const buttons = cells.map((cell, index) => (cell.reader ? cellButton : programButton)(cell, () => choose(index)));
  function choose(index) {
    buttons.forEach((button, other) => {
      button.setAttribute("aria-pressed", other === index);
    });
    const cell = cells[index];
    if (!cell.reader) return showProgram(detail, cell);
    showSample(detail, cell, Math.max(0, cell.samples?.findIndex((sample) => sample.verdict === cell.observed) ?? 0));
  }

  const heading = (scope, role, name) => el("th", { scope }, el("small", {}, role), name);
  const grid = el("table", { class: "grid", onkeydown: (event) => moveFocus(event, buttons, width) },
    el("tr", {}, el("th", {}),
      matrix.versions.map((name) => heading("col", "read as", name)),
      own(0).map(({ name }) => heading("col", "read by", name))),
    matrix.versions.map((name, row) => el("tr", {},
      heading("row", "written as", name),
      buttons.slice(row * width, (row + 1) * width).map((button) => el("td", {}, button)))));
  grid.style.setProperty("--versions", width);

  // A witness that nobody named does not fail the matrix, but there is no tick beside its complaint.
  const isSafe = matrix.ok && !matrix.cells.some((cell) => cell.required && Object.keys(cell.client_errors).length > 0);
  const [verdict, ...notes] = matrix.notes;
  root.replaceChildren(
    el("div", { class: "scroller" }, grid),
    el("p", { class: "legend" },
      el("strong", {}, `${mark(isSafe)} ${verdict}`),
      el("span", { class: "agreement" }, matrix.agreement),
      el("span", {}, chip("defaulted", "defaulted"), " the writer has no such field"),
      el("span", {}, chip("dropped", "dropped"), " the reader has no such field"),
      matrix.cells.some((cell) => cell.misread.length > 0) &&
        el("span", {}, chip("misread", "misread"), " the reader takes the value to mean something else")),
    detail,
    el("ul", { class: "notes" }, notes.map((note) => el("li", {}, note))));

  // Open on the cell with the most to see.
  const interest = (cell) => cell.reader
    ? 100 * (cell.failed > 0) + 10 * (cell.misread.length + cell.marks.length) + !!cell.defaulted.length + !!cell.dropped.length
    : 1000 * !!cell.error;
  const scores = cells.map(interest);
  choose(scores.indexOf(Math.max(...scores)));
}

function gridButton(isBad, spoken, onclick, ...content) {
  return el("button", { type: "button", class: isBad ? "cell bad" : "cell", "aria-label": spoken.join(", "), onclick }, ...content);
}

const verdictWord = ({ observed }) => el("span", { class: `verdict ${observed}` }, observed);

function cellButton(cell, onclick) {
  const changes = ["misread", "defaulted", "dropped"].flatMap((change) => cell[change].map((path) => [change, path]));
  const spoken = [`${cell.writer} read by ${cell.reader}`, cell.observed, ...cell.marks, ...changes.map((pair) => pair.join(" "))];
  return gridButton(cell.observed !== "reads" || Object.keys(cell.client_errors).length > 0, spoken, onclick,
    verdictWord(cell),
    cell.marks.map((text) => el("span", { class: text.startsWith("✓") ? "mark" : "mark against" }, text)),
    el("span", { class: "chips" },
      cell.failed > 0 && el("span", {}, `${cell.failed} of ${cell.failed + cell.records.length} failed`),
      changes.slice(0, 6).map((pair) => chip(...pair)),
      changes.length > 6 && `and ${changes.length - 6} more`));
}

function programButton(cell, onclick) {
  return gridButton(cell.error, [`${cell.writer} read by ${cell.name}`, cell.observed], onclick, verdictWord(cell));
}

function showProgram(root, { writer, name, error }) {
  root.replaceChildren(el("h3", {}, `${writer} read by ${name}`), el("pre", {}, error ?? "It read every message, and ended with 0."));
}

function moveFocus(event, buttons, size) {
  const distance = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -size, ArrowDown: size }[event.key];
  const next = buttons[buttons.indexOf(event.target) + distance];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
}

/** One message three ways: as written, as bytes, and as read. */
function showSample(root, cell, chosen) {
  const sample = cell.samples?.[chosen];
  if (!sample) return root.replaceChildren();
  const pane = (title, ...content) => el("div", {}, el("h4", {}, title), ...content);
  const row = (field) => fieldRow(field, { tabindex: 0, "data-path": field.path, "data-span": spanOf(field) });
  const light = (event) => lightUp(panes, event.target.closest("[data-span]"));
  const dim = () => lightUp(panes, null);
  const panes = el("div", { class: "panes", onmouseover: light, onfocusin: light, onmouseleave: dim, onfocusout: dim },
    pane(`Written as ${cell.writer}`, sample.written.map(row)),
    pane(`On the wire: ${(sample.prefix.length + sample.body.length) / 2} bytes`, bytesOf(sample)),
    pane(`Read as ${cell.reader}`, sample.error ? failure(sample.error) : sample.read.map(row)));
  const picker = cell.samples.map((other, index) => el("button", {
    type: "button",
    "aria-pressed": index === chosen,
    onclick() {
      showSample(root, cell, index);
      root.querySelector("[aria-pressed=true]").focus();
    },
  }, `${mark(other.verdict === "reads")} message ${index + 1}`));
  const complaints = Object.entries(cell.observed === "breaks" ? {} : cell.client_errors)
    .map(([client, why]) => el("p", { class: "banner bad" }, el("strong", {}, `${client} ${cell.clients[client]}: `), why));
  const title = el("div", { class: "heading" }, el("h3", {}, `${cell.writer} read by ${cell.reader}`), picker);
  root.replaceChildren(title, ...complaints, panes);
}

const spanOf = ({ bytes }) => `${bytes.start} ${bytes.end}`;

function failure({ path, cause }) {
  return el("p", { class: "banner bad" }, el("strong", {}, `✗ Unreadable${path && ` at ${path}`}: `), cause);
}

function bytesOf(sample) {
  const piece = (hex, label, attributes) =>
    el("span", attributes, el("code", {}, hex.match(/../g).join(" ")), el("small", {}, label));
  const dropped = sample.read.filter((field) => field.change === "dropped");
  const body = sample.pieces.map((part) => piece(
    sample.body.slice(2 * part.bytes.start, 2 * part.bytes.end),
    part.label,
    { class: dropped.some((field) => overlap(field.bytes, part.bytes)) ? "piece dropped" : "piece", "data-span": spanOf(part) }));
  return el("div", { class: "bytes" },
    piece(sample.prefix.slice(0, 2), "magic", { class: "piece frame" }),
    piece(sample.prefix.slice(2), `schema ${sample.id}`, { class: "piece frame" }),
    body);
}

const overlap = (a, b) => Math.max(a.start, b.start) < Math.min(a.end, b.end);

/** Lights whatever shares bytes with the element pointed at. A default has none, so it lights alone. */
function lightUp(panes, pointed) {
  const range = (element) => {
    const [start, end] = element.dataset.span.split(" ").map(Number);
    return { start, end };
  };
  for (const element of panes.querySelectorAll("[data-span]")) {
    element.classList.toggle("lit", pointed !== null && (element === pointed || overlap(range(element), range(pointed))));
  }
}
