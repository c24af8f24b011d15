// Filters the rows of a plan. It only hides and shows what is already in the page.
"use strict";

const byId = (id) => document.getElementById(id);
let search, action, risk, component, items, changes, groups, texts;
const controls = () => [search, action, risk, component];

// Finds the plan's rows. In `secateur ui` a page may have none, or get others at any time.
function look() {
  [search, action, risk, component] = ["search", "action", "risk", "component"].map(byId);
  if (!search) return;
  items = [...document.querySelectorAll(".item")];
  changes = items.filter((item) => item.classList.contains("change"));
  groups = [...document.querySelectorAll(".group")];
  texts = new Map();
  byId("filters").hidden = false;
  if (controls().some((control) => control.value)) filter();
  else count();
}

function textOf(item) {
  if (!texts.has(item)) texts.set(item, `${item.dataset.component ?? ""} ${item.textContent}`.toLowerCase());
  return texts.get(item);
}

function matches(item, words) {
  const has = (list, word) => (item.dataset[list] ?? "").split(" ").includes(word);
  // An unchanged object shows only when it is asked for, by its action or by a search.
  return (action.value ? has("action", action.value) : words.length > 0 || !has("action", "unchanged"))
    && (!risk.value || (risk.value === "any" ? Boolean(item.dataset.risk) : has("risk", risk.value)))
    && (!component.value || has("component", component.value))
    && words.every((word) => textOf(item).includes(word));
}

function setHidden(element, hidden) {
  if (element.hidden !== hidden) element.hidden = hidden;
}

function count() {
  const shown = changes.filter((change) => !change.hidden).length;
  byId("shown").textContent = `${shown} of ${changes.length} objects`;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) setHidden(item, !matches(item, words));
  for (const group of groups) setHidden(group, !group.querySelector(".item:not([hidden])"));
  count();
}

// A link in the summary leads to a diff, which may be folded or filtered out.
function reveal(id) {
  const target = byId(id);
  if (!target?.classList.contains("change")) return;
  for (let element = target; element; element = element.parentElement) setHidden(element, false);
  target.open = true;
  count();
  target.scrollIntoView();
}

function unfold(button) {
  const open = button.ariaPressed !== "true";
  button.ariaPressed = String(open);
  for (const change of changes) change.open = open;
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const now = root.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = now === "dark" ? "light" : "dark";
}

document.addEventListener("input", (event) => {
  if (controls().includes(event.target)) filter();
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.id === "unfold") unfold(target);
  else if (target?.id === "theme") switchTheme();
  else if (target?.hash) reveal(target.hash.slice(1));
});

document.addEventListener("keydown", (event) => {
  if (!search) return;
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape") {
    for (const control of controls()) control.value = "";
    filter();
  }
});

document.addEventListener("replaced", look);

// A browser may put back what was typed before a reload, and sends no event for that.
addEventListener("pageshow", () => {
  look();
  reveal(location.hash.slice(1));
});

look();
