// Keeps a page current. It fetches the page again and changes only what differs, so that focus,
// selection, scrolling and what is being typed all stay.

const interval = 1000;
const stale = document.getElementById("stale");

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  }
}

// Whether a <details> is open is the reader's choice.
const isReaders = (element, name) => name === "open" && element.matches("details");

function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("input, [data-own]") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isReaders(old, name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isReaders(old, name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// A row with an id keeps its node when new rows come before it.
function morphChildren(old, fresh) {
  const ids = new Set([...old.children].map((child) => child.id));
  let current = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (!current || (child.id && !ids.has(child.id))) {
      old.insertBefore(child, current);
      continue;
    }
    const next = current.nextSibling;
    if (current.id && !child.id && child.nodeType === Node.TEXT_NODE) {
      old.insertBefore(child, current);
      continue;
    }
    morph(current, child);
    current = next;
  }
  while (current) {
    const next = current.nextSibling;
    current.remove();
    current = next;
  }
}

async function refresh() {
  const response = await fetch(location.origin + location.pathname + location.search);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.getElementById("problem")?.textContent ?? response.statusText);
  localise(page);
  morph(document.querySelector("main"), page.querySelector("main"));
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
  if (event.key === "Escape") document.querySelector("details.confirm")?.removeAttribute("open");
});

localise(document);
while (document.querySelector("main[data-live]")) {
  await new Promise((wake) => setTimeout(wake, interval));
  if (document.hidden) continue;
  try {
    await refresh();
    stale.textContent = "";
  } catch (error) {
    stale.textContent = `Not up to date: ${error.message}`;
  }
}
