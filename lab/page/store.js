"use strict";

/** All that the page knows. Views draw it, and change it only through this file and server.js. */
const state = {
  /** From the address: `#exercises/alias` has the view `exercises` and the subject `alias`. */
  view: "matrix",
  subject: "",
  /** What survives a reload, by name: each piece of work with its undo, and a few choices. */
  saved: {},
  /** The server's last answer to each kind of question. */
  answers: {},
  /** What the server has to teach with: versions, lessons, changes and exercises. */
  course: null,
  /** By their source: why the server, Kafka or the browser's storage is not working. */
  troubles: {},
  /** Something to say until the view changes. */
  notice: "",
  /** The live view's last send. */
  sending: null,
  /** Whether the rollout's menu is open over somebody else's rollout. */
  isChoosing: false,
  /** The exercise's file that is in the editor. */
  file: "",
};

const PREFIX = "schema-lab:1:";
const UNDO_CHARACTERS = 300_000;
const TYPING_PAUSE = 1000;

function update(changes = {}) {
  Object.assign(state, changes);
  render();
}

function saved(name) {
  if (!(name in state.saved)) {
    try {
      state.saved[name] = JSON.parse(localStorage.getItem(PREFIX + name));
    } catch {
      state.saved[name] = null;
    }
  }
  return state.saved[name];
}

function save(name, value) {
  state.saved[name] = value;
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
    delete state.troubles.storage;
  } catch {
    state.troubles.storage = "This browser will not store your work, so a reload would lose it. Share makes a link that keeps it.";
  }
}

// Another tab's work is this one's too, so that neither overwrites the other.
addEventListener("storage", () => update({ saved: {} }));

/** A piece of work that is saved at each change, and can be undone. It is `initial` until the first. */
function work(name, initial) {
  const { past, now, future, typed } = saved(name) ?? { past: [], now: initial, future: [] };
  function keep(record) {
    save(name, record);
    update();
  }
  return {
    now,
    canUndo: past.length > 0,
    canRedo: future.length > 0,
    /** A run of typing in one place is one step. */
    change(changes, typedIn) {
      const goesOn = typedIn && typed?.in === typedIn && Date.now() - typed.at < TYPING_PAUSE;
      const steps = goesOn ? past : newest([...past, now]);
      keep({ past: steps, now: { ...now, ...changes }, future: [], typed: typedIn && { in: typedIn, at: Date.now() } });
    },
    undo: () => past.length > 0 && keep({ past: past.slice(0, -1), now: past.at(-1), future: [...future, now] }),
    redo: () => future.length > 0 && keep({ past: [...past, now], now: future.at(-1), future: future.slice(0, -1) }),
  };
}

/** As many of the last steps as there is room for, and at least three. */
function newest(steps) {
  let size = 0;
  const lastTooMany = steps.findLastIndex((step) => {
    size += JSON.stringify(step).length;
    return size > UNDO_CHARACTERS;
  });
  return steps.slice(Math.max(0, Math.min(lastTooMany + 1, steps.length - 3)));
}
