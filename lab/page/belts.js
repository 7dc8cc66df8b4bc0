"use strict";

/** A belt is this many messages wide. They come from the left, and those that are read pass the gate. */
const [SLOTS, GATE, SLOTS_A_SECOND] = [14, 11, 11];

/** One belt for each partition. A tile is a real message, and only its way along the belt is drawn for show. */
function renderBelts(root, { topic, lanes, obstacle }) {
  const belt = (_, partition) => el("div", { class: "belt" }, el("small", {}, lanes.length > 1 && `partition ${partition}`), el("b", { class: "queue" }));
  fill(root, [topic], () => lanes.map(belt));
  root.classList.toggle("stopped", !!obstacle);
  lanes.forEach(({ position, lag, tiles }, partition) => {
    const belt = root.children[partition];
    belt.querySelector(".queue").textContent = lag > GATE ? `← and ${lag - GATE} more` : "";
    for (const tile of tiles) {
      const last = belt.querySelector(".tile:last-child");
      if (last?.offset >= tile.offset) continue;
      const element = el("div", { class: `tile version-${tile.version % 4}` }, el("b", {}, versionLabel(tile.version)), el("small", {}, `${tile.offset}`));
      belt.append(Object.assign(element, { offset: tile.offset, along: Math.min(0, last?.along ?? 0) - 1 }));
    }
    for (const element of belt.querySelectorAll(".tile")) {
      element.goal = GATE + position - 1 - element.offset;
      element.classList.toggle("broken", obstacle?.partition === partition && obstacle.offset === element.offset);
      if (tiles.some((tile) => tile.offset === element.offset && tile.is_misread)) element.classList.add("wrong");
    }
  });
}

function moveTiles(now, before = now) {
  const reach = matchMedia("(prefers-reduced-motion)").matches ? Infinity : (SLOTS_A_SECOND * (now - before)) / 1000;
  for (const tile of document.querySelectorAll(".tile")) {
    tile.along = Math.min(tile.goal, tile.along + reach);
    tile.style.left = `${(100 * tile.along) / SLOTS}%`;
    tile.classList.toggle("passed", tile.along > GATE - 0.5);
    if (tile.along > SLOTS) tile.remove();
  }
  requestAnimationFrame((next) => moveTiles(next, now));
}
requestAnimationFrame(moveTiles);

/** The lag over the last minutes, with a line at each deployment. */
function chartOf({ lags, first, marks, seconds }) {
  const [span, top] = [Math.max(30 / seconds, lags.length), Math.max(20, ...lags)];
  const x = (index) => (100 * index) / span;
  const area = el("div", { class: "area" });
  const points = lags.map((lag, index) => `${x(index)}% ${100 - (100 * lag) / top}%`);
  area.style.clipPath = `polygon(0 100%, ${points.join()}, ${x(lags.length - 1)}% 100%)`;
  const flow = el("div", { class: "flow" });
  flow.style.width = `${x(lags.length - 1)}%`;
  function flag({ at, side, from, to }, index) {
    const element = el("div", { class: x(at - first) > 75 ? "flag late" : "flag" },
      el("span", {}, from === to ? "restart" : [`${side} → `, versionBadge(to)]));
    element.style.left = `${x(at - first)}%`;
    element.style.setProperty("--row", index % 3);
    return element;
  }
  return [area, flow, marks.map(flag)];
}
