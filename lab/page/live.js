"use strict";

const MESSAGES_SHOWN = 8;

function startLive({ topic, versions }) {
  byId("topic").textContent = topic;
  const readers = versions.map((version) => version.name);
  byId("live").tHead.append(el("tr", {}, el("th", {}, "As written"), readers.map((name) => el("th", {}, `Read as ${name}`))));
  startSender(byId("sender"), versions);

  // Each message's arrivals by reader, oldest message first.
  const messages = new Map();
  let after = 0;
  async function poll() {
    const { arrivals, stopped } = await api(`live?after=${after}`);
    for (const arrival of arrivals) {
      messages.set(arrival.place, { ...messages.get(arrival.place), [arrival.reader]: arrival });
      after = arrival.number;
    }
    for (const place of [...messages.keys()].slice(0, -100)) messages.delete(place);
    if (arrivals.length) {
      const latest = [...messages.values()].filter((message) => message[""]).sort((a, b) => b[""].number - a[""].number);
      byId("live").tBodies[0].replaceChildren(...latest.slice(0, MESSAGES_SHOWN).map((message) => messageRow(message, readers)));
      byId("no-messages").hidden = true;
    }
    if (stopped.length) throw new Error("A consumer has stopped. Check the broker and the registry, then restart schema-lab up.");
  }
  const keepPolling = () => reporting("live", poll).then(() => setTimeout(keepPolling, 250));
  keepPolling();
}

function startSender(form, versions) {
  const inputs = [...form.querySelectorAll("input")];
  const choice = form.elements.version;
  choice.append(...versions.map(({ name }) => el("option", {}, name)));
  choice.selectedIndex = versions.length - 1;
  choice.onchange = () => {
    for (const input of inputs) input.disabled = !versions[choice.selectedIndex].fields.includes(input.name);
  };

  // What does not look like a number goes as text, and the producer says what is wrong with it.
  const typed = ({ name, value }) => {
    if (name === "age" && /^-?\d{1,15}$/.test(value.trim())) return Number(value);
    return name === "email" && value === "" ? null : value;
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const record = Object.fromEntries(inputs.filter((input) => !input.disabled).map((input) => [input.name, typed(input)]));
    const tell = (className, text) => Object.assign(byId("sent"), { className, textContent: text });
    await api("send", { version: choice.value, record: JSON.stringify(record) }).then(
      (said) => tell("quiet", `✓ ${said.trim().replaceAll("\n", "; ")}`),
      (error) => tell("banner bad", `✗ ${error.message}`));
  };
}

function messageRow(message, readers) {
  const written = message[""];
  const origin = el("p", { class: "origin" }, `${written.place} ${written.writer ?? ""}`);
  return el("tr", {},
    el("td", { class: "card" }, origin, arrivalFields(written, written)),
    readers.map((reader) => el("td", { class: "card" }, arrivalFields(message[reader], written))));
}

function arrivalFields(arrival, written) {
  if (!arrival) return el("p", { class: "quiet" }, "waiting…");
  if (arrival.error) return el("p", { class: "banner bad" }, `✗ ${arrival.error}`);
  if (!arrival.fields.length) return el("p", { class: "quiet" }, "a tombstone");
  const row = (change) => ([path, value]) => fieldRow({ path, value, change, note: change !== "read" && change });
  return [
    ...arrival.fields.map((field) => row(arrival.defaulted.includes(field[0]) ? "defaulted" : "read")(field)),
    ...written.fields.filter(([path]) => arrival.dropped.includes(path)).map(row("dropped")),
  ];
}
