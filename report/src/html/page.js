// Filters the rows of a plan. It only hides and shows what is already in the page.
"use strict";

const byId = (id) => document.getElementById(id);
const [search, action, risk, component, unfold] = ["search", "action", "risk", "component", "unfold"].map(byId);
const items = [...document.querySelectorAll(".item")];
const changes = items.filter((item) => item.classList.contains("change"));
const groups = [...document.querySelectorAll(".group")];
const texts = new Map();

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

for (const control of [search, action, risk, component]) control.addEventListener("input", filter);

unfold.addEventListener("click", () => {
  const open = unfold.ariaPressed !== "true";
  unfold.ariaPressed = String(open);
  for (const change of changes) change.open = open;
});

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const now = root.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = now === "dark" ? "light" : "dark";
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link) reveal(link.hash.slice(1));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape") {
    for (const control of [search, action, risk, component]) control.value = "";
    filter();
  }
});

// A browser may put back what was typed before a reload, and sends no event for that.
addEventListener("pageshow", () => {
  if ([search, action, risk, component].some((control) => control.value)) filter();
  reveal(location.hash.slice(1));
});

byId("filters").hidden = false;
count();
