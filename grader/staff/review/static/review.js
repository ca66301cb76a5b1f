"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

// Replaces one part of the page with that part of the page at `address`, which Back then returns to.
let swaps = 0;
async function swap(selector, address) {
  const turn = ++swaps;
  const html = await fetch(address).then((response) => response.text());
  const part = new DOMParser().parseFromString(html, "text/html").querySelector(selector);
  if (turn !== swaps) return;
  if (!part) return location.assign(address);
  one(selector).replaceWith(part);
  history.replaceState(null, "", address);
}

function showLine() {
  const line = one("#code .current");
  if (line) line.parentElement.scrollTop = line.offsetTop - line.parentElement.clientHeight / 5;
  const tab = one("#code .tabs [aria-current]");
  if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.offsetLeft - 40;
}
showLine();

one("#search")?.addEventListener("input", ({ currentTarget: form }) => {
  swap("#results", `?${new URLSearchParams(new FormData(form))}`);
});
one("#go-back")?.addEventListener("click", () => history.back());
addEventListener("pageshow", (event) => event.persisted && location.reload()); // never show old marks after Back
for (const line of all("details.line")) {
  line.addEventListener("toggle", () => line.open && line.querySelector("[name=points]").focus());
}

// An answer is saved at each change, in order. The page is not left until the server has all of them.
const marking = one("#marking");
let saving = Promise.resolve(true);
let unsaved = 0;
async function save() {
  const state = one("#state");
  try {
    const body = new URLSearchParams(new FormData(marking));
    const response = await fetch(marking.action, { method: "POST", body, headers: { Accept: "application/json" } });
    if (response.status === 409) {
      unsaved = 0;
      marking.submit(); // for the page that shows both sides
      return false;
    }
    if (response.status === 403) throw new Error(await response.text());
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    marking.elements.seen.value = answer.seen;
    one("#points").textContent = answer.points;
    [state.textContent, state.className] = ["Saved", "grow small good"];
    return true;
  } catch (error) {
    const why = error instanceof TypeError ? "The app does not answer." : error.message;
    [state.textContent, state.className] = [`Not saved. ${why}`, "grow small bad"];
    return false;
  }
}
function queueSave() {
  const turn = ++unsaved;
  saving = saving.then(save).then((isSaved) => {
    if (isSaved && turn === unsaved) unsaved = 0;
    return isSaved;
  });
}
if (marking) {
  marking.addEventListener("change", queueSave);
  marking.addEventListener("input", () => unsaved++);
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  addEventListener("submit", async (event) => {
    event.preventDefault();
    if (event.target === marking) return queueSave();
    const { name, value } = event.submitter ?? {};
    if (name) event.target.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    if (await saving) event.target.submit();
  });
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches(".to-code")) {
    event.preventDefault();
    await swap("#code", link.href);
    all(".problem a[aria-current]").forEach((other) => (other.ariaCurrent = null));
    link.ariaCurrent = "true";
    one("#code").scrollIntoView({ block: "nearest" });
    showLine();
  } else if (unsaved) {
    event.preventDefault();
    queueSave();
    if (await saving) location.assign(link.href);
  }
});

// An element lists the keys that press it, or that put the cursor in it.
addEventListener("keydown", (event) => {
  const TYPED_IN = "textarea, select, input:not([type=checkbox])";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(TYPED_IN)) return event.key === "Escape" && event.target.blur();
  const target = all("[data-keys]").find((each) => each.dataset.keys.split(" ").includes(event.key));
  if (!target || event.repeat) return;
  event.preventDefault();
  target.matches(TYPED_IN) ? target.focus() : target.click();
});

for (const pdf of all("[data-pages]")) {
  async function draw() {
    if (!pdf.open || pdf.dataset.drawn) return;
    pdf.dataset.drawn = "yes";
    pdf.lastElementChild.innerHTML = await fetch(pdf.dataset.pages).then((response) => response.text());
  }
  pdf.addEventListener("toggle", draw);
  draw();
}

const editor = one(".editor textarea");
if (editor) {
  const gutter = editor.previousElementSibling;
  const number = () => (gutter.textContent = editor.value.split("\n").map((_, at) => at + 1).join("\n") + "\n\n");
  editor.addEventListener("input", number);
  editor.addEventListener("scroll", () => (gutter.scrollTop = editor.scrollTop));
  const warn = (event) => editor.value !== editor.defaultValue && event.preventDefault();
  addEventListener("beforeunload", warn);
  editor.form.addEventListener("submit", () => removeEventListener("beforeunload", warn));
  number();
  const line = Math.max(1, editor.dataset.line);
  const end = editor.value.split("\n").slice(0, line).join("\n").length;
  editor.focus();
  editor.setSelectionRange(end, end);
  editor.scrollTop = (line - 8) * parseFloat(getComputedStyle(editor).lineHeight);
}

// Whole files scroll together: the nearest pair of matching lines is kept level.
for (const both of all(".together")) {
  const panes = [...both.querySelectorAll(".code")];
  const top = (side, line) => panes[side].querySelector(`[data-line="${line}"]`)?.offsetTop ?? 0;
  const pairs = JSON.parse(both.dataset.pairs).map((lines) => lines.map((line, side) => top(side, line)));
  const expected = [null, null];
  panes.forEach((pane, side) =>
    pane.addEventListener("scroll", () => {
      if (pane.scrollTop === expected[side]) return;
      const distance = (pair) => Math.abs(pair[side] - pane.scrollTop - pane.clientHeight / 3);
      const nearest = pairs.reduce((best, pair) => (distance(pair) < distance(best) ? pair : best), pairs[0] ?? [0, 0]);
      panes[1 - side].scrollTop = pane.scrollTop + nearest[1 - side] - nearest[side];
      [expected[side], expected[1 - side]] = [null, panes[1 - side].scrollTop];
    }),
  );
  if (pairs.length) panes.forEach((pane, side) => (pane.scrollTop = pairs[0][side] - 80));
}
