"use strict";

const openExercise = () => state.course.exercises.find(({ id }) => id === state.subject);
const ownFiles = (exercise) => exercise.files.filter(({ solution }) => solution !== null);
const textsOf = (exercise, key) => Object.fromEntries(ownFiles(exercise).map((file) => [file.name, file[key]]));
const solvedOnes = () => saved("solved") ?? [];

/** For each of the student's files, its text. */
const attemptAt = (exercise) => work(`exercise:${exercise.id}`, textsOf(exercise, "text"));

function openFile(exercise) {
  return exercise.files.find(({ name }) => name === state.file) ?? ownFiles(exercise)[0];
}

const exerciseEditor = makeEditor(byId("exercise-editor"), (text) => {
  const { name } = openFile(openExercise());
  attemptAt(openExercise()).change({ [name]: text }, name);
});

function startExercises() {
  const load = (key) => () => attemptAt(openExercise()).change(textsOf(openExercise(), key));
  byId("solution").onclick = load("solution");
  byId("start-over").onclick = load("text");
}

function renderExercises() {
  const exercise = openExercise();
  [byId("exercise-list").hidden, byId("exercise").hidden] = [!!exercise, !exercise];
  if (exercise) return renderExercise(exercise);
  const entry = ({ id, title }, index) => el("a", { class: "card choice", href: `#exercises/${encodeURIComponent(id)}` },
    el("h3", {}, `${index + 1}. ${title}`),
    solvedOnes().includes(id) ? el("span", { class: "chip good" }, "✓ solved") : el("code", { class: "quiet" }, id));
  fill(byId("exercise-choices"), [state.course, saved("solved")], () => state.course.exercises.map(entry));
}

function renderExercise(exercise) {
  const { id, title, task, hint, files } = exercise;
  const [edits, file] = [attemptAt(exercise).now, openFile(exercise)];
  const { value, error, isFresh } = ask("exercise", { id, edits });
  if (isFresh && value?.solved && !solvedOnes().includes(id)) save("solved", [...solvedOnes(), id]);

  fill(byId("task"), [exercise], () => [el("h2", {}, title), el("p", {}, task), el("details", {}, el("summary", {}, "Hint"), hint)]);
  const tab = ({ name, solution }) =>
    button(solution === null ? `${name} (given)` : `✎ ${name}`, () => update({ file: name }), { "aria-pressed": name === file.name });
  fill(byId("files"), [exercise, file], () => files.map(tab));
  const lines = isFresh && value?.invalid?.file === file.name ? [value.invalid.line] : [];
  exerciseEditor.show(edits[file.name] ?? file.text, lines, file.solution === null);

  byId("marks").disabled = !isFresh;
  fill(byId("marks"), [value, error, exercise], () => {
    if (error) return banner("bad", "✗ Not judged. ", error.message);
    if (value?.id !== id) return quiet("Judging…");
    if (!value.invalid) return marksOf(value, exercise);
    return invalidBanner({ ...value.invalid, message: `${value.invalid.message} (${value.invalid.file})` }, (line) => {
      update({ file: value.invalid.file });
      exerciseEditor.goTo(line);
    });
  });
}

/** The message that the first test to fail fails on, and then every test. */
function marksOf({ solved, marks }, exercise) {
  const { exercises } = state.course;
  const next = exercises[exercises.indexOf(exercise) + 1];
  const line = ({ say, failure }) => el("li", { class: failure ? "failed" : "passed" }, `${mark(!failure)} ${say}`);
  return [
    solved
      ? banner("good verdict", "✓ Solved.", exercise.takeaway, " ", next && el("a", { href: `#exercises/${encodeURIComponent(next.id)}` }, `Next: ${next.title}`))
      : failureCard(marks.find(({ failure }) => failure)),
    el("ul", { class: "tests" }, marks.map(line)),
  ];
}

function failureCard({ say, writer, reader, failure: { message, bytes, read, why } }) {
  const part = (label, text) => text && [el("dt", {}, label), el("dd", {}, el("code", {}, text))];
  return el("div", { class: "banner bad failure" },
    el("strong", {}, `✗ Not yet: ${say}`),
    el("dl", {}, part(bytes ? `${writer} sends` : "the record", message), part("as the bytes", bytes), part(`${reader} gets`, read)),
    el("p", {}, why));
}
