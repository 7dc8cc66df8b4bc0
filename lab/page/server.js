"use strict";

const AWAY = "Schema Lab does not answer. Your work is kept, and the page goes on by itself once it is back.";
/** How long an answer may take, in seconds. */
const PATIENCE = { matrix: 180, status: 5 };

/** Fails with words for the user. `mayPass` is set where the request itself was not at fault. */
async function api(path, body) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`api/${path}`, { ...sending, signal: AbortSignal.timeout(1000 * (PATIENCE[path] ?? 15)) });
    text = await response.text();
  } catch {
    throw Object.assign(new Error("Schema Lab did not answer."), { mayPass: true });
  }
  if (response.status === 413) throw new Error("That is over the page's limit of 1 MiB. Make it shorter, or remove a version.");
  if (!response.ok) throw Object.assign(new Error(text || `Schema Lab answered ${response.status}.`), { mayPass: response.status >= 500 });
  return JSON.parse(text);
}

/**
 * For a view that is being drawn: the last answer, and whether it is about this very question. If it is not, the
 * question is sent, once the last one is through, and the page is drawn again with its answer.
 */
function ask(path, body) {
  const question = JSON.stringify(body ?? null);
  state.answers[path] ??= {};
  const answer = state.answers[path];
  if (answer.question !== question && !answer.isPending) {
    answer.isPending = true;
    api(path, body).then((value) => ({ value, error: null }), (error) => ({ value: null, error })).then((outcome) => {
      Object.assign(answer, outcome, { question, isPending: false });
      update();
    });
  }
  return { value: answer.value, error: answer.error, isFresh: answer.question === question };
}

function askAgain(isDue) {
  for (const answer of Object.values(state.answers).filter(isDue)) answer.question = null;
  update();
}

/** Does some work again and again, while anybody can see the page. */
async function repeat(milliseconds, work) {
  while (true) {
    const pause = new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (!document.hidden) await work().catch(reportError);
    await pause;
  }
}

/** Keeps an answer up to date while its view is open. A failure leaves the last one, and the status says why. */
function follow(view, path, milliseconds) {
  repeat(milliseconds, async () => {
    if (state.view !== view) return;
    const value = await api(path).catch(() => undefined);
    if (value === undefined || JSON.stringify(value) === JSON.stringify(state.answers[view]?.value)) return;
    state.answers[view] = { value };
    update();
  });
}

/** Asks how the server is. What has failed is asked again when it may succeed, and everything of a new server. */
function watchServer() {
  let last = {};
  repeat(1000, async () => {
    const status = await api("status").catch(() => ({ run: last.run, isAway: true }));
    const trouble = status.isAway ? AWAY : status.trouble && `${status.trouble} The page goes on by itself once it is back.`;
    const [isNew, isBack] = [last.run && status.run !== last.run, state.troubles.server && !trouble];
    [last, state.troubles.server] = [status, trouble];
    askAgain(({ error }) => isNew || (error && !status.isAway && (error.mayPass || isBack)));
  });
}
