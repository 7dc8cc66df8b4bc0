"use strict";

/** For each view: how it is drawn, and the work that Undo applies to there. */
const VIEWS = {
  matrix: { render: renderMatrix, work: bench },
  live: { render: renderLive },
  rollout: { render: renderRollout },
  workbench: { render: renderWorkbench, work: bench },
  exercises: { render: renderExercises, work: () => openExercise() && attemptAt(openExercise()) },
  shared: { render: () => openShared(state.subject) },
};

const openWork = () => state.course && VIEWS[state.view].work?.();

/** Draws the whole page from the state. Every change ends here. */
function render() {
  const start = ask("start");
  state.course = start.value ?? state.course;
  const { view, course, troubles, notice } = state;
  document.documentElement.style.colorScheme = saved("theme") ?? "";
  const trouble = Object.values(troubles).filter(Boolean).join(" ");
  fill(byId("alerts"), [trouble, notice], () => [
    trouble && banner("bad", `✗ ${trouble}`),
    notice && banner("warning", notice, button("OK", () => update({ notice: "" }))),
  ]);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  for (const section of document.querySelectorAll("[data-views]")) section.hidden = !course || !section.dataset.views.includes(view);
  byId("loading").hidden = !!course;
  if (!course) return;

  Object.assign(byId("stack"), { textContent: course.sandbox ? "on the sandbox" : "on real Kafka", title: course.stack });
  [byId("undo").disabled, byId("redo").disabled] = [!openWork()?.canUndo, !openWork()?.canRedo];
  if (!byId("history").hidden) renderHistory();
  VIEWS[view].render();
}

function followAddress() {
  const [, view, subject = ""] = location.hash.match(/^#([a-z]+)(?:\/(.*))?/) ?? [];
  update({ view: Object.hasOwn(VIEWS, view) ? view : "matrix", subject: new URLSearchParams(`s=${subject}`).get("s"), notice: "", file: "" });
}

byId("theme").onclick = () => {
  const now = saved("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  save("theme", now === "dark" ? "light" : "dark");
  update();
};
byId("undo").onclick = () => openWork().undo();
byId("redo").onclick = () => openWork().redo();
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (!["z", "y"].includes(key) || !openWork()) return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) openWork().redo();
  else openWork().undo();
});
addEventListener("hashchange", followAddress);

followAddress();
for (const start of [startHistory, startLive, startRollout, startWorkbench, startExercises, watchServer]) start();
