"use strict";

const SIDES = ["producer", "consumer"];
const currentRollout = () => state.answers.rollout?.value;

/** What fits on a message: a version's own name if all are short, and otherwise a letter. */
function versionLabel(version) {
  const { versions } = currentRollout().picture;
  return versions.every((name) => name.length <= 3) ? versions[version] : "ABCDEFGHIJKL"[version];
}

const versionBadge = (version) => el("span", { class: `badge version-${version % 4}` }, versionLabel(version));

/** Names this browser to the server, so that only it can steer the rollout that it starts. */
function browser() {
  if (!saved("browser")) save("browser", crypto.getRandomValues(new BigUint64Array(2)).join(""));
  return saved("browser");
}

function order(what, details) {
  return api(`rollout/${what}`, { browser: browser(), ...details }).then(
    () => update({ notice: "", isWatching: false }),
    ({ message }) => update({ notice: message }));
}

function startRollout() {
  follow("rollout", `rollout?browser=${browser()}`, 200);
  for (const side of SIDES) {
    for (const control of byId(side).querySelectorAll("[data-step]")) {
      control.onclick = () => order("deploy", { side, version: currentRollout().picture[side].version + Number(control.dataset.step) });
    }
  }
  byId("again").onclick = () => order("start", saved("rollout"));
  byId("another").onclick = () => (currentRollout().is_mine ? order("stop") : update({ isWatching: false }));
  byId("watch").onclick = () => update({ isWatching: true });
}

function renderRollout() {
  const rollout = currentRollout();
  // A teacher whose own rollout has stopped must not find a student's on the projector.
  const isShown = !!rollout && (rollout.is_mine || (state.isWatching ?? !saved("rollout")));
  [byId("changes").hidden, byId("playing").hidden, byId("watch").hidden] = [isShown, !isShown, !rollout];
  if (!isShown) return renderChanges();

  const { is_mine, title, picture, failure } = rollout;
  byId("change").textContent = title;
  byId("whose").textContent = is_mine ? (picture ? `on the topic ${picture.topic}` : "") : "You are watching the room's rollout.";
  [byId("again").hidden, byId("another").textContent] = [!is_mine, is_mine ? "Choose another change" : "Run one of my own"];
  const [kind, ...words] = failure ? ["bad", "✗ The rollout has ended.", failure] : story(picture);
  fill(byId("story"), words, () => banner(kind, ...words));
  byId("stage").hidden = !picture;
  if (!picture) return;
  for (const side of SIDES) renderSide(side, picture, is_mine && !failure);
  renderBelts(byId("belts"), picture);
  renderCount(picture.count);
  fill(byId("chart"), [picture], () => chartOf(picture.chart));
}

function renderChanges() {
  const { versions } = bench().now;
  function choice(change) {
    function start() {
      save("rollout", { change, partitions: Number(byId("partitions").value) });
      order("start", saved("rollout"));
    }
    const about = change.versions === versions ? el("code", {}, versions.map(({ name }) => clipped(name)).join(" → ")) : differences(...change.versions);
    return el("button", { type: "button", class: "card choice", onclick: start }, el("h3", {}, change.title), about);
  }
  fill(byId("change-choices"), [state.course, JSON.stringify(versions)], () => [
    state.course.changes.map(choice),
    versions.length > 1 && choice({ title: "The workbench's history", versions }),
  ]);
}

/** The lines that only one of two versions has. */
function differences(old, next) {
  const lines = ({ text }) => text.split("\n").map((line) => line.trim().replace(/,$/, ""));
  const only = (one, other, change) => lines(one).filter((line) => !lines(other).includes(line))
    .map((line) => el("code", { class: change }, `${SIGNS[change]} ${line}`));
  return [only(old, next, "dropped"), only(next, old, "defaulted")];
}

function renderSide(side, picture, canSteer) {
  const { version, record } = picture[side];
  const obstacle = side === "consumer" && picture.obstacle;
  const [heading, message] = [byId(side).querySelector(".pinned"), byId(side).querySelector(".message")];
  const name = picture.versions[version];
  fill(heading, [version, name, picture.topic], () => [versionBadge(version), name !== versionLabel(version) && el("span", {}, clipped(name))]);
  byId(side).classList.toggle("stopped", !!obstacle);
  for (const control of byId(side).querySelectorAll("[data-step]")) {
    control.disabled = !canSteer || picture.versions[version + Number(control.dataset.step)] === undefined;
  }
  fill(message, [JSON.stringify(obstacle || record), picture.topic], () => {
    if (obstacle) return [quiet("stopped at this, written as ", versionBadge(obstacle.record.writer)), brokenRows(obstacle)];
    if (!record) return quiet("starting…");
    return [
      quiet(side === "producer" ? "just sent, as " : "just read, written as ", versionBadge(record.writer)),
      record.rows.map((row) => fieldRow({ ...row, note: ["defaulted", "dropped"].includes(row.change) ? row.change : row.note })),
      andMore(record.rows_left_out, "value"),
    ];
  });
}

function brokenRows({ record, error }) {
  const rows = record.rows.map((row) => (isAt(row.path, error.path) ? { ...row, change: "broken" } : row));
  const isMissing = rows.every(({ change }) => change !== "broken");
  return [
    isMissing && fieldRow({ path: error.path, value: "(not sent)", change: "broken" }),
    rows.map((row) => fieldRow(row)),
    andMore(record.rows_left_out, "value"),
  ];
}

function renderCount({ sent, read, lag, lost, misread, repeated }) {
  const figure = (name, count, kind = "") => el("div", { class: `figure ${kind}` }, el("b", {}, `${count}`), name);
  fill(byId("count"), [sent, read, lag, lost, misread, repeated], () => [
    figure("sent", sent),
    figure("read", read),
    figure("lag", lag, lag > 2 ? "bad" : ""),
    figure("lost", lost, lost ? "bad" : "good"),
    misread > 0 && figure("misread", misread, "bad"),
    repeated > 0 && figure("read twice", repeated, "warning"),
  ]);
}

/** What the room is looking at, and what to try next: a colour, a headline and a line under it. */
function story(picture) {
  if (!picture || picture.count.sent === 0) return ["card", "Starting a producer and a consumer group…"];
  const { producer, consumer, obstacle, count, trouble, versions, advice, lanes } = picture;
  const [writes, reads] = [versionLabel(producer.version), versionLabel(consumer.version)];
  if (state.troubles.server) return ["card", "Waiting for the server, Kafka or the registry…"];
  if (trouble) return ["bad", `✗ ${trouble}`, "It is started again in a moment."];
  if (obstacle) {
    const { partition, offset, error, is_again, way_on } = obstacle;
    const place = `offset ${offset}${lanes.length > 1 ? ` of partition ${partition}` : ""}`;
    const headline = is_again ? `Restarted, and stopped again at ${place}` : `The group has stopped at ${place}`;
    const move = way_on > consumer.version ? "Upgrade the consumer" : "Roll the consumer back";
    const next = way_on === null ? "No version reads all that is waiting, so somebody must skip messages." : `${move} to ${versionLabel(way_on)}.`;
    const why = is_again ? "A restart meets the same message." : "The producer carries on, so the lag grows.";
    return ["bad", `✗ ${headline}.`, `${error.path || "The value"}: ${error.cause}. ${why} ${next}`];
  }
  const misread = consumer.record?.rows.find(({ change }) => change === "misread");
  if (count.lag > 2) return ["card", `The consumer is joining its group as ${reads}…`, "It goes on from the group's last commit."];
  if (misread) return ["bad", `! No error and no lag, yet ${misread.path} is wrong.`, `${misread.value} is ${misread.note}.`];
  if (writes !== reads) return ["good", `✓ The producer writes ${writes}, and the consumer reads as ${reads}.`, "So far the messages flow."];
  if (producer.version === versions.length - 1) return ["good", `✓ Both sides are on ${reads}, and the messages flow.`, advice];
  return ["card", `Both sides are on ${reads}, and the messages flow.`, `They cannot move to ${versionLabel(producer.version + 1)} at the same moment. Which one must go first?`];
}
