"use strict";

const MOST_NUMBERED = 5000;

/** A schema's text with its line numbers. It holds no state of its own but the cursor. */
function makeEditor(root, oninput) {
  const [gutter, area] = root.children;
  let shown;
  area.oninput = () => {
    shown = area.value;
    oninput(shown);
  };
  area.onscroll = () => {
    gutter.scrollTop = area.scrollTop;
  };
  return {
    show(text, markedLines, isFixed = false) {
      if (text !== shown) {
        const cursor = area.selectionStart;
        [shown, area.value] = [text, text];
        area.setSelectionRange(cursor, cursor);
      }
      area.readOnly = isFixed;
      const count = Math.min(text.split("\n").length, MOST_NUMBERED);
      const line = (number) => (markedLines.includes(number) ? el("span", { class: "bad" }, `▶ ${number}`) : el("span", {}, `${number}`));
      fill(gutter, [count, markedLines.join()], () => Array.from({ length: count }, (_, index) => line(index + 1)));
      gutter.scrollTop = area.scrollTop;
    },
    goTo(line) {
      const start = area.value.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
      area.focus();
      area.setSelectionRange(start, start);
      area.scrollTop = (line - 1) * gutter.firstChild.getBoundingClientRect().height - area.clientHeight / 2;
    },
  };
}

function invalidBanner({ line, message, help }, goTo) {
  return banner("bad", `✗ Line ${line}: ${message}`, help, button("Go there", () => goTo(line)));
}
