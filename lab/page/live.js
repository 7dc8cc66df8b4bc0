"use strict";

const sender = byId("sender");
const senderInputs = [...sender.querySelectorAll("input")];

function startLive() {
  follow("live", "live", 300);
  sender.elements.version.onchange = () => update();
  // A send can be through before the second click of a double one.
  byId("send").onclick = (event) => {
    if (event.detail > 1) event.preventDefault();
  };
  sender.onsubmit = async (event) => {
    event.preventDefault();
    update({ sending: { isPending: true, kind: "quiet", text: "Sending…" } });
    update({ sending: await send().then(() => ({ kind: "good", text: "✓ Delivered" }), failedSend) });
  };
}

async function send() {
  const value = ({ name, value }) => {
    if (name !== "age") return name === "email" && value === "" ? null : value;
    if (!/^-?\d{1,15}$/.test(value.trim())) throw new Error("Nothing was sent: age must be a whole number, such as 36.");
    return Number(value);
  };
  const record = Object.fromEntries(senderInputs.filter((input) => !input.disabled).map((input) => [input.name, value(input)]));
  await api("send", { version: sender.elements.version.value, record: JSON.stringify(record) });
}

function failedSend({ message, mayPass }) {
  return { kind: "bad", text: `✗ ${message}${mayPass ? " Look for the record below before you send it again." : ""}` };
}

function renderLive() {
  const { topic, versions } = state.course;
  const choice = sender.elements.version;
  byId("topic").textContent = topic;
  fill(choice, [topic], () => versions.map(({ name }) => el("option", { selected: "" }, name)));
  for (const input of senderInputs) input.disabled = !versions[choice.selectedIndex].fields.includes(input.name);
  byId("send").disabled = !!state.sending?.isPending;
  Object.assign(byId("sent"), { className: state.sending?.kind ?? "", textContent: state.sending?.text ?? "" });

  const news = state.answers.live?.value;
  fill(byId("live-table").tHead, [topic], () => el("tr", {}, el("th", {}, "As written"), versions.map(({ name }) => el("th", {}, `Read as ${name}`))));
  fill(byId("live-table").tBodies[0], [news], () => news?.messages.map(messageRow));
  fill(byId("live-note"), [news], () => [news?.trouble && banner("bad", `✗ ${news.trouble}`), !news?.messages.length && quiet("No messages yet.")]);
}

function messageRow([written, ...readings]) {
  const origin = [`[${written.partition}]@${written.offset}`, written.writer, written.key !== null && `key ${written.key}`];
  const read = (reading, index) =>
    el("td", { class: "card", "data-reader": `Read as ${state.course.versions[index].name}` }, readingOf(reading, written));
  const first = el("td", { class: "card" }, el("p", { class: "origin" }, origin.filter(Boolean).join(" ")),
    written.bytes ? el("code", { class: "field" }, written.bytes) : readingOf(written, written));
  const across = (content) => el("td", { class: "card", colspan: readings.length }, content);
  if (written.is_tombstone) {
    return el("tr", {}, first, across(quiet("It has no value, so no schema is needed. On a compacted topic it deletes its key's earlier messages.")));
  }
  return el("tr", {}, first, written.error ? across(banner("bad", "✗ No consumer can read it: ", written.error)) : readings.map(read));
}

function readingOf(reading, written) {
  if (!reading) return quiet("waiting…");
  if (reading.is_tombstone) return quiet("a tombstone");
  if (reading.error) return el("p", { class: "banner bad" }, `✗ ${reading.error}`);
  const changeOf = (path) => ["misread", "defaulted"].find((change) => reading[change].includes(path)) ?? "read";
  const row = (path, value, change) => fieldRow({ path, value, change, note: change !== "read" && change });
  return [
    reading.fields.length ? reading.fields.map(([path, value]) => row(path, value, changeOf(path))) : quiet("a record with no fields"),
    andMore(reading.fields_left_out, "field"),
    written.fields.filter(([path]) => reading.dropped.includes(path)).map(([path, value]) => row(path, value, "dropped")),
  ];
}
