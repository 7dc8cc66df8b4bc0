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
  /** Whether somebody else's rollout is shown in place of the menu, once the visitor has said. */
  isWatching: null,
  /** The exercise's file that is in the editor. */
  file: "",
};

const PREFIX = "schema-lab:1:";
const UNDO_CHARACTERS = 500_000;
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

/**
 * A piece of work that is saved at each change, and can be undone. It is `initial` until the first.
 * A step of its past or future holds only the members that it brings back.
 */
function work(name, initial) {
  const { past, now, future } = saved(name) ?? { past: [], now: initial, future: [] };
  const stepBackFrom = (changes) => ({ changes: Object.fromEntries(Object.keys(changes).map((key) => [key, now[key]])) });
  function keep(changes, past, future) {
    save(name, { past, now: { ...now, ...changes }, future });
    update();
  }
  const [last, next] = [past.at(-1), future.at(-1)];
  return {
    now,
    canUndo: !!last,
    canRedo: !!next,
    /** A run of typing in one place is one step. */
    change(changes, typedIn) {
      const goesOn = typedIn && last?.typedIn === typedIn && !next && Date.now() - last.at < TYPING_PAUSE;
      const steps = goesOn ? past : fewEnough([...past, stepBackFrom(changes)]);
      keep(changes, steps.with(-1, { ...steps.at(-1), typedIn, at: Date.now() }), []);
    },
    undo: () => last && keep(last.changes, past.slice(0, -1), [...future, stepBackFrom(last.changes)]),
    redo: () => next && keep(next.changes, [...past, stepBackFrom(next.changes)], future.slice(0, -1)),
  };
}

/** Where room is short, old typing is forgotten before a step that replaced a whole history. The last three stay. */
function fewEnough(steps) {
  if (steps.length <= 3 || JSON.stringify(steps).length < UNDO_CHARACTERS) return steps;
  const typing = steps.slice(0, -3).findIndex(({ typedIn }) => typedIn);
  return fewEnough(steps.toSpliced(Math.max(0, typing), 1));
}
