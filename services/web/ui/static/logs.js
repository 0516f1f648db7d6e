// Follows an application's logs, and keeps their last million characters.

const keptCharacters = 1_000_000;
const log = document.getElementById("log");
const decoders = new Map(); // by source, since a piece may end within a character
let shown = 0;
let source = "";
let midLine = false;

function add(text, kind) {
  const span = document.createElement("span");
  span.className = kind;
  span.textContent = text;
  log.append(span);
  shown += text.length;
}

// The list of containers knows what each one is.
function nameOf(container) {
  const options = [...document.querySelector("select[name=container]").options];
  return options.find((option) => option.value === container)?.text ?? container;
}

function show(piece) {
  const from = `${piece.container} ${piece.output}`;
  if (!decoders.has(from)) decoders.set(from, new TextDecoder());
  if (from !== source) add(`${midLine ? "\n" : ""}${nameOf(piece.container)}, ${piece.output}\n`, "source");
  const text = decoders.get(from).decode(Uint8Array.from(atob(piece.data), (c) => c.charCodeAt(0)), { stream: true });
  add(text, piece.output);
  [source, midLine] = [from, !text.endsWith("\n")];
  while (shown > keptCharacters) {
    shown -= log.firstChild.textContent.length;
    log.firstChild.remove();
  }
}

try {
  const response = await fetch(location.origin + log.dataset.source);
  if (!response.ok) throw new Error((await response.json()).error);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    for (const line of lines) show(JSON.parse(line));
    if (atEnd) log.scrollTop = log.scrollHeight;
  }
  if (shown === 0) add("Nothing was written.", "source");
} catch (error) {
  add(`\nThe log broke off (${error.message}). Reload the page to go on.`, "source bad");
}
