"use strict";

const changeDraft = (changes, typedIn) => bench().change({ draft: { ...bench().now.draft, ...changes } }, typedIn);
const draftEditor = makeEditor(byId("draft-editor"), (text) => changeDraft({ text }, "text"));

function startWorkbench() {
  byId("draft-name").oninput = ({ target }) => changeDraft({ name: target.value }, "name");
  byId("add").onclick = () => {
    const { versions, draft } = bench().now;
    const history = [...versions, { name: draft.name.trim(), text: draft.text }];
    bench().change({ versions: history, draft: draftAfter(history) });
    if (history.length > 1) location.hash = "matrix";
  };
}

function renderWorkbench() {
  const { versions, mode, draft } = bench().now;
  const isEmpty = !draft.text.trim();
  const { value, error, isFresh } = isEmpty ? { isFresh: true } : ask("check", { versions: [...versions, draft], mode });
  const lines = value?.cards?.map(({ finding }) => finding.line) ?? [value?.invalid.line];
  draftEditor.show(draft.text, isFresh ? lines : []);
  if (byId("draft-name").value !== draft.name) byId("draft-name").value = draft.name;

  // An answer about text that has changed since must not add a version, or overwrite the text with its fix.
  byId("add").disabled = !isFresh || !value?.cards || !!value.refusal;
  byId("findings").disabled = !isFresh;
  byId("refusal").textContent = value?.refusal ?? "";
  fill(byId("findings"), [value, error, isEmpty], () => {
    if (error) return banner("bad", "✗ Not checked. ", error.message);
    if (isEmpty) return quiet("Paste or type a schema, and add it as a version. Then do the same with the next one.");
    if (!value) return quiet("Checking…");
    return value.invalid ? invalidBanner(value.invalid, draftEditor.goTo) : verdictOf(value);
  });
}

function verdictOf({ passed, summary: [verdict, ...advice], cards, cards_left_out }) {
  function startOwn() {
    const versions = [{ name: "v1", text: bench().now.draft.text }];
    bench().change({ versions, draft: draftAfter(versions) });
  }
  const isStranger = cards.some(({ finding }) => finding.rule === "NAME_MISMATCH" && !finding.path);
  return [
    banner(passed ? "good verdict" : "bad verdict", `${mark(passed)} ${verdict}`, advice.join(" ")),
    isStranger && el("p", { class: "banner card" }, "This record has another name than the history's. ",
      button("Start a new history with it", startOwn, { class: "primary" })),
    cards.map(findingCard),
    andMore(cards_left_out, "finding"),
  ];
}

function findingCard({ finding, title, who, alike, witness, fixed }) {
  return el("div", { class: "card finding" },
    el("h3", {}, el("span", { class: finding.severity === "warning" ? "chip warning" : "chip bad" }, finding.severity), title),
    quiet(button(`Line ${finding.line}`, () => draftEditor.goTo(finding.line)), ` ${who} · ${finding.rule}`),
    alike && quiet(alike),
    witness && el("p", { class: "witness" }, el("b", {}, "Witness"), el("code", {}, witness), ` hex ${finding.witness.hex || "(no bytes)"}`),
    el("p", {}, el("b", {}, "Fix"), finding.fix),
    fixed && button("Apply this fix", () => changeDraft({ text: fixed })));
}
