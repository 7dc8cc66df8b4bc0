"use strict";

const CHIPS_A_CELL = 6;
const CHANGES = {
  misread: "the reader takes the value to mean something else",
  defaulted: "the writer has no such field",
  dropped: "the reader has no such field",
  renamed: "found by an alias",
  promoted: "read as a wider type",
};
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const chip = (change, text) => el("span", { class: `chip ${change}` }, `${SIGNS[change]} ${text || "value"}`);
const clipped = (name) => (name.length > 28 ? `…${name.slice(-27)}` : name);

/** The matrix, and under it the chosen cell. The page and the handout share this. */
function matrixParts(matrix) {
  const detail = el("div", { class: "card detail" });
  const size = matrix.versions.length;
  // The user's own programs have the last columns.
  const own = (row) => matrix.consumers.filter((_, index) => index % size === row);
  const rows = matrix.versions.map((_, row) => [...matrix.cells.slice(row * size, (row + 1) * size), ...own(row)]);
  const [cells, width] = [rows.flat(), rows[0].length];
  const buttons = cells.map((cell, index) => (cell.reader ? cellButton : programButton)(cell, () => {
    choose(index);
    detail.scrollIntoView({ block: "nearest" });
  }));
  let chosen;
  function choose(index) {
    chosen = index;
    buttons.forEach((button, other) => {
      button.setAttribute("aria-pressed", other === index);
      // The grid is one stop for Tab, so the next is the chosen cell's detail.
      button.tabIndex = other === index ? 0 : -1;
    });
    const cell = cells[index];
    if (!cell.reader) return showProgram(detail, cell);
    showSample(detail, cell, Math.max(0, cell.samples.findIndex((sample) => sample.verdict === cell.observed)));
  }

  const heading = (scope, role, name) => el("th", { scope, title: name }, el("small", {}, role), clipped(name));
  const grid = el("table", { class: "grid" },
    el("tr", {}, el("th", {}),
      matrix.versions.map((name) => heading("col", "read as", name)),
      own(0).map(({ name }) => heading("col", "read by", name))),
    matrix.versions.map((name, row) => el("tr", {},
      heading("row", "written as", name),
      buttons.slice(row * width, (row + 1) * width).map((button) => el("td", {}, button)))));
  grid.style.setProperty("--versions", width);

  document.onkeydown = (event) => {
    const isOurs = grid.checkVisibility() && !event.altKey && !event.metaKey && !event.target.closest("input, select, dialog");
    if (!isOurs || !ARROWS[event.key]) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    const next = rows[Math.floor(chosen / width) + down]?.[(chosen % width) + right];
    if (next) choose(cells.indexOf(next));
    buttons[chosen].focus();
    buttons[chosen].scrollIntoView({ block: "nearest", inline: "nearest" });
  };

  // Open on the cell with the most to see.
  const interest = (cell) => cell.reader
    ? 100 * (cell.failed > 0) + 10 * (cell.misread.length + cell.marks.length) + !!cell.defaulted.length + !!cell.dropped.length
    : 1000 * !!cell.error;
  const scores = cells.map(interest);
  choose(scores.indexOf(Math.max(...scores)));
  requestAnimationFrame(() => {
    const [scroller, cell] = [grid.parentNode, buttons[chosen].parentNode];
    scroller.scrollTo(cell.offsetLeft - scroller.clientWidth / 2, cell.offsetTop - scroller.clientHeight / 2);
  });
  return [el("div", { class: "scroller" }, grid), detail, legend(matrix)];
}

function legend(matrix) {
  // A witness that nobody named does not fail the matrix, but there is no tick beside its complaint.
  const isSafe = matrix.ok && !matrix.cells.some((cell) => cell.required && Object.keys(cell.client_errors).length > 0);
  const [verdict, ...notes] = matrix.notes;
  const used = Object.entries(CHANGES).filter(([change]) => matrix.cells.some((cell) => cell[change].length > 0));
  return el("div", { class: "legend" },
    el("strong", {}, `${mark(isSafe)} ${verdict}`),
    el("span", {}, matrix.agreement),
    matrix.cells.some((cell) => cell.marks.length > 0) &&
      el("span", {}, "A mark names who answers otherwise than our consumer: ✓ better, ! a wrong value, ✗ a failure."),
    used.map(([change, meaning]) => el("span", {}, chip(change, change), ` ${meaning}`)),
    notes.length > 0 && el("details", {},
      el("summary", {}, counted(notes.length, "note")),
      el("ul", {}, notes.map((note) => el("li", {}, note)))));
}

function gridButton(isBad, spoken, onclick, ...content) {
  return el("button", { type: "button", class: isBad ? "cell bad" : "cell", "aria-label": spoken.join(", "), onclick }, ...content);
}

const verdictWord = ({ observed }) => el("span", { class: `verdict ${observed}` }, observed);

function cellButton(cell, onclick) {
  const changes = Object.keys(CHANGES).flatMap((change) => cell[change].map((path) => [change, path]));
  const spoken = [`${cell.writer} read by ${cell.reader}`, cell.observed, ...cell.marks, ...changes.map((pair) => pair.join(" "))];
  return gridButton(cell.observed !== "reads" || Object.keys(cell.client_errors).length > 0, spoken, onclick,
    verdictWord(cell),
    cell.failed > 0 && el("span", {}, `${cell.failed} of ${cell.failed + cell.records.length} failed`),
    changes.slice(0, CHIPS_A_CELL).map((pair) => chip(...pair)),
    changes.length > CHIPS_A_CELL && `and ${changes.length - CHIPS_A_CELL} more`,
    cell.marks.map((text) => el("span", { class: text.startsWith("✓") ? "mark" : "mark against" }, text)));
}

function programButton(cell, onclick) {
  return gridButton(cell.error, [`${cell.writer} read by ${cell.name}`, cell.observed], onclick, verdictWord(cell));
}

function showProgram(root, { writer, name, error }) {
  root.replaceChildren(el("h3", {}, `${writer} read by ${name}`), el("pre", {}, error ?? "It read every message, and ended with 0."));
}
