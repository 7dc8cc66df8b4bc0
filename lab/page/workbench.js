"use strict";

/** Owns the history of versions, which the matrix shows and the draft is checked against. */
function startWorkbench({ versions: userVersions, lessons, modes }) {
  const [draft, draftName, mode] = ["draft", "draft-name", "mode"].map(byId);
  let versions = [];
  let latestCheck = 0;
  let latestMatrix = 0;

  async function runMatrix(history = versions) {
    const turn = ++latestMatrix;
    versions = history;
    byId("reset").hidden = versions === userVersions;
    byId("matrix").setAttribute("aria-busy", true);
    check();
    await reporting("matrix", async () => {
      const matrix = await api("matrix", { versions, mode: mode.value });
      if (turn === latestMatrix) showMatrix(byId("matrix"), matrix);
    });
    byId("matrix").setAttribute("aria-busy", turn !== latestMatrix);
  }

  function load(history, next) {
    [draft.value, draftName.value] = [next.text, next.name];
    return runMatrix(history);
  }

  const drafted = () => ({ name: draftName.value, text: draft.value });
  const nextAfter = (history) => ({ name: `v${history.length + 1}`, text: history.at(-1).text });

  function check() {
    const turn = ++latestCheck;
    showGutter(draft, []);
    return reporting("check", async () => {
      const result = await api("check", { versions: [...versions, drafted()], mode: mode.value });
      // An answer about text that has changed since must not be shown.
      if (turn !== latestCheck) return;
      byId("add").disabled = !result.cards;
      showGutter(draft, result.cards?.map(({ finding }) => finding.line) ?? [result.line]);
      byId("findings").replaceChildren(...(result.cards ? verdictOf(result, applyFix) : [invalidBanner(result)]));
    });
  }

  function applyFix(text) {
    draft.value = text;
    draft.focus();
    check();
  }

  const changes = [];
  const option = (history) => el("option", { value: changes.push(history) - 1 }, history.slice(-2).map(({ name }) => name).join(" → "));
  byId("lesson").append(...lessons.filter((lesson) => lesson.changes.length)
    .map((lesson) => el("optgroup", { label: lesson.title }, lesson.changes.map(option))));
  byId("lesson").onchange = ({ target }) => {
    const history = changes[target.value];
    if (history) load(history.slice(0, -1), history.at(-1));
  };

  mode.append(...modes.map((name) => el("option", {}, name)));
  mode.value = "FULL_TRANSITIVE";
  mode.onchange = () => runMatrix();
  draft.oninput = draftName.oninput = check;
  byId("drafting").onsubmit = (event) => {
    event.preventDefault();
    const history = [...versions, drafted()];
    byId("matrix-section").scrollIntoView();
    load(history, nextAfter(history));
  };
  byId("reset").onclick = () => {
    byId("lesson").value = "";
    load(userVersions, nextAfter(userVersions));
  };
  byId("reset").onclick();
}

function showGutter(draft, marked) {
  const numbers = draft.value.split("\n").map((_, index) => index + 1);
  draft.rows = Math.max(12, numbers.length + 1);
  const line = (number) => (marked.includes(number) ? el("span", { class: "bad" }, `▶ ${number}`) : el("span", {}, `${number}`));
  byId("gutter").replaceChildren(...numbers.slice(0, 5000).map(line));
}

function invalidBanner({ line, message, help }) {
  return el("p", { class: "banner bad" }, el("strong", {}, `✗ Line ${line}: ${message}`), help);
}

function verdictOf({ passed, summary: [verdict, ...advice], cards }, applyFix) {
  const banner = el("p", { class: passed ? "banner good" : "banner bad" }, el("strong", {}, `${mark(passed)} ${verdict}`), advice.join(" "));
  const card = ({ finding, title, who, alike, witness, fixed }) => el("div", { class: "card finding" },
    el("h3", {}, el("span", { class: finding.severity === "warning" ? "chip warning" : "chip bad" }, finding.severity), title),
    el("p", { class: "quiet" }, `Line ${finding.line} · ${who} · ${finding.rule}`),
    alike && el("p", { class: "quiet" }, alike),
    witness && el("p", { class: "witness" }, el("b", {}, "Witness"), el("code", {}, witness), ` hex ${finding.witness.hex || "(no bytes)"}`),
    el("p", {}, el("b", {}, "Fix"), finding.fix),
    fixed && el("button", { type: "button", onclick: () => applyFix(fixed) }, "Apply this fix"));
  return [banner, ...cards.map(card)];
}
