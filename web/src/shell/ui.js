// Keeps the page up to date. The server draws it; this follows its stream of drawings, and changes
// only what differs, so that the focus, typed text and unfolded rows stay.
"use strict";

(() => {
  const [main, lost, pulse] = ["main", "lost", "pulse"].map((id) => document.getElementById(id));
  // The server speaks every five seconds.
  const SILENCE = 15_000;
  let address = main.dataset.address;
  let followed = main.dataset.follow ?? address;
  // A stream that is opened again starts with a part of the page, which must not replace the whole.
  let isWhole = main.ariaBusy !== "true";
  let stream, timer, typing;

  function warn(title, detail) {
    lost.hidden = !title;
    pulse.hidden = false;
    pulse.textContent = title ? "Offline" : "Live";
    document.body.classList.toggle("stale", Boolean(title));
    const text = title ? `${title} ${detail}` : "";
    if (lost.textContent !== text) lost.textContent = text;
  }

  function morph(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return;
    }
    if (old.isEqualNode(fresh)) return;
    for (const { name } of [...old.attributes]) {
      if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      // The plan's own script decides whether its filters show.
      const isTheirs = old.id === "filters" && name === "hidden";
      if (old.getAttribute(name) !== value && !isTheirs) old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  }

  // Nodes with a key or an id are matched by it, forms by their action, and the others by their place.
  function morphChildren(old, fresh) {
    const keyOf = (node) => node.dataset?.key ?? node.getAttribute?.("id") ?? node.getAttribute?.("action");
    const wanted = [...fresh.childNodes];
    const keys = new Set(wanted.map(keyOf));
    const keyed = new Map();
    for (const node of [...old.childNodes].filter(keyOf)) {
      if (keys.has(keyOf(node))) keyed.set(keyOf(node), node);
      else node.remove();
    }
    let place = old.firstChild;
    for (const node of wanted) {
      let match = keyOf(node) ? keyed.get(keyOf(node)) : place && !keyOf(place) ? place : null;
      if (match?.nodeName !== node.nodeName) match = null;
      keyed.delete(keyOf(node));
      if (match && match === place) place = place.nextSibling;
      else old.insertBefore(match ?? node, place);
      if (match) morph(match, node);
    }
    while (place) {
      const next = place.nextSibling;
      place.remove();
      place = next;
    }
  }

  function show(drawing) {
    if (drawing.trouble) warn("The connection to the cluster is lost, so this page may be out of date.", drawing.trouble);
    else warn();
    if (isWhole && !drawing.isWhole) return;
    isWhole = drawing.isWhole;
    const template = document.createElement("template");
    template.innerHTML = drawing.body;
    const focused = document.activeElement;
    morphChildren(main, template.content);
    if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    main.ariaBusy = String(!isWhole);
    document.title = drawing.title;
    document.dispatchEvent(new Event("replaced"));
    if (drawing.follow && drawing.follow !== followed) {
      followed = drawing.follow;
      follow();
    }
  }

  function hangUp() {
    stream?.close();
    clearTimeout(timer);
  }

  function lose() {
    hangUp();
    warn("The connection to secateur is lost, so this page may be out of date.", "If the command has ended, start it again and open the address that it prints.");
    timer = setTimeout(follow, 2000);
  }

  function follow() {
    hangUp();
    // A browser opens only six connections to one server, so tabs in the background give theirs up.
    if (document.hidden) return;
    stream = new EventSource(followed);
    timer = setTimeout(lose, SILENCE);
    stream.onerror = lose;
    stream.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE);
      const drawing = JSON.parse(data);
      if (drawing.body !== undefined) show(drawing);
      else if (followed === "/pulse") warn();
    };
  }

  function narrow(form) {
    const fields = [...new FormData(form)].filter(([, value]) => value);
    const query = new URLSearchParams(fields).toString();
    address = followed = form.getAttribute("action") + (query && `?${query}`);
    history.replaceState(null, "", address);
    isWhole = false;
    follow();
  }

  // Moves the focus from one row of a table to the next.
  function step(by) {
    const links = [...main.querySelectorAll("tbody th a")];
    const at = links.indexOf(document.activeElement);
    links[at < 0 ? 0 : at + by]?.focus();
  }

  document.addEventListener("input", ({ target }) => {
    if (target.form?.id !== "narrow") return;
    clearTimeout(typing);
    typing = setTimeout(narrow, 120, target.form);
  });

  document.addEventListener("submit", (event) => {
    if (event.target.id === "narrow") {
      event.preventDefault();
      narrow(event.target);
    } else if (event.target.method === "post") {
      // A second click must not send it again.
      if (event.target.ariaBusy) event.preventDefault();
      event.target.ariaBusy = "true";
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const search = document.getElementById("q");
    if (event.target.matches("input, select")) {
      if (event.target !== search || event.key !== "ArrowDown") return;
      step(1);
    } else if (event.key === "/" && search) search.focus();
    else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
    else return;
    event.preventDefault();
  });

  document.getElementById("shade").addEventListener("click", () => {
    switchTheme();
    localStorage.theme = document.documentElement.dataset.theme;
  });

  document.addEventListener("visibilitychange", follow);
  addEventListener("pageshow", follow);
  addEventListener("pagehide", hangUp);
  // Without this, leaving the page would look like a lost connection for a moment.
  addEventListener("beforeunload", () => stream && (stream.onerror = null));
  if (new URLSearchParams(location.search).has("notice")) history.replaceState(null, "", address);
})();
