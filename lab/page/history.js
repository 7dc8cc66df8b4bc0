"use strict";

const LONGEST_SHARED = 1 << 20;

/** The history that the matrix shows and the rollout can play, with its mode and the draft of its next version. */
const bench = () => work("bench", userVersions());

function userVersions() {
  const versions = state.course.versions.map(({ name, text }) => ({ name, text }));
  return { versions, mode: "FULL_TRANSITIVE", draft: draftAfter(versions) };
}

function draftAfter(versions) {
  let number = versions.length + 1;
  while (versions.some(({ name }) => name === `v${number}`)) number += 1;
  return { name: `v${number}`, text: versions.at(-1)?.text ?? "" };
}

function startHistory() {
  byId("mode").onchange = ({ target }) => bench().change({ mode: target.value });
  byId("new-history").onclick = () => {
    bench().change({ versions: [], draft: draftAfter([]) });
    location.hash = "workbench";
  };
  byId("load").onchange = ({ target }) => {
    const [option] = target.selectedOptions;
    target.selectedIndex = 0;
    option.load();
  };
  byId("share").onclick = async () => {
    byId("link").value = `${location.origin}${location.pathname}#shared/${await packed(bench().now)}`;
    byId("sharing").showModal();
    byId("link").select();
  };
}

function renderHistory() {
  const { versions, mode } = bench().now;
  fill(byId("mode"), [state.course], () => state.course.modes.map((name) => el("option", {}, name)));
  if (byId("mode").value !== mode) byId("mode").value = mode;
  fill(byId("load"), [state.course], () => loadable(state.course));
  fill(byId("versions"), [JSON.stringify(versions.map(({ name }) => name))], () => versions.map(versionChip));
}

function versionChip({ name }, position) {
  function copy() {
    const { versions, draft } = bench().now;
    bench().change({ draft: { ...draft, text: versions[position].text } });
    location.hash = "workbench";
  }
  const remove = () => bench().change({ versions: bench().now.versions.toSpliced(position, 1) });
  return el("li", {},
    button(clipped(name), copy, { title: `Start the draft from ${name}` }),
    button("×", remove, { "aria-label": `Remove ${name}`, title: `Remove ${name}` }));
}

function loadable({ lessons, exercises }) {
  const option = (text, load) => Object.assign(el("option", {}, text), { load });
  const change = ({ versions, mode }) => option(versions.slice(-2).map(({ name }) => name).join(" → "), () => {
    bench().change({ versions: versions.slice(0, -1), draft: versions.at(-1), mode });
    location.hash = "workbench";
  });
  const exercise = ({ id, title }) => option(title, () => {
    location.hash = `exercises/${encodeURIComponent(id)}`;
  });
  return [
    el("option", { hidden: "" }, "Load…"),
    option("The four User versions", () => bench().change(userVersions())),
    lessons.filter(({ changes }) => changes.length).map(({ title, changes }) => el("optgroup", { label: title }, changes.map(change))),
    el("optgroup", { label: "Exercises" }, exercises.map(exercise)),
  ];
}

/** The link holds the whole history, so it needs nothing of this server and outlives it. */
async function packed(history) {
  const stream = new Blob([JSON.stringify(history)]).stream().pipeThrough(new CompressionStream("deflate"));
  return (await new Response(stream).bytes()).toBase64({ alphabet: "base64url", omitPadding: true });
}

async function unpacked(text) {
  const bytes = Uint8Array.fromBase64(text, { alphabet: "base64url" });
  const parts = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let part = await parts.read(); !part.done && json.length < LONGEST_SHARED; part = await parts.read()) json += part.value;
  const { versions, mode, draft } = JSON.parse(json);
  const named = ({ name, text }) => ({ name: name.toWellFormed(), text: text.toWellFormed() });
  if (!state.course.modes.includes(mode) || versions.length > 100) throw new RangeError("no history");
  return { versions: versions.map(named), mode, draft: named(draft) };
}

/** A shared history arrives as one more change, so Undo brings back the visitor's own. */
async function openShared(text) {
  state.view = "workbench";
  const shared = await unpacked(text).catch(() => null);
  if (shared) bench().change(shared);
  history.replaceState(null, "", "#workbench");
  const notice = shared ? "This is the shared history. Undo brings back your own." : "That link is damaged or cut short. Your own work is unchanged.";
  update({ notice });
}

function renderMatrix() {
  const { versions, mode } = bench().now;
  const { value, error, isFresh } = versions.length ? ask("matrix", { versions, mode }) : { isFresh: true };
  byId("matrix-view").setAttribute("aria-busy", !isFresh);
  fill(byId("matrix-view"), [value, error, versions.length > 0], () => {
    if (value) return matrixParts(value);
    if (error) return banner("bad", "✗ The matrix could not run. ", error.message, button("Try again", () => askAgain(({ error }) => error)));
    return quiet(versions.length ? "Sending and reading messages…" : "This history has no version yet. Add one in the workbench.");
  });
}
