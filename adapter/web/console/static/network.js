// Draws the trees of network_drawing.html. Words of reports reach the page only as text nodes.
const ROW = 24, WIDTH = 1000;
const COLUMNS = { primary: [16, 170], subsidiary: [266, 160], attribute: [496, 150], value: [716, 268] }; // left, width
const ENOUGH = 60, CROWDED = 250, MOST = 2000; // paths: to open on, too many to open on, and to draw at all

const element = (id) => document.getElementById(id);
const [primary, search, threshold, stage, columns, trees] =
  ["primary", "search", "threshold", "stage", "columns", "trees"].map(element);
const network = JSON.parse(element("network").dataset.network);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFKC").toLowerCase();

network.nodes.forEach((node, place) => {
  node.line = [...(network.nodes[node.parent]?.line ?? []), node];
  node.words = folded([network.nodes[node.parent]?.words, node.label, ...node.synonyms].join(" "));
  if (node.parent === null) primary.add(new Option(`${node.label} (${number(node.reports)})`, place));
});
const paths = network.nodes.filter((node) => node.part === "value").sort((a, b) => b.reports - a.reports);
const heaviest = network.nodes[0].reports;
let zoom = 1, pinned = null, dragged = 0;

function add(parent, tag, attributes, text = "") {
  const made = parent.appendChild(document.createElementNS(trees.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// A threshold that fills a few screens, whether there are ten reports or ten thousand.
function fitting(found) {
  const least = found.slice(0, ENOUGH).at(-1)?.reports ?? 1;
  return found[CROWDED]?.reports === least && found[10].reports > least ? least + 1 : least;
}

function draw() {
  const terms = folded(search.value).split(/\s+/), root = network.nodes[primary.value];
  const found = paths.filter((end) => (!root || end.line[0] === root) && terms.every((term) => end.words.includes(term)));
  threshold.placeholder = `${fitting(found)} (automatic)`;
  const least = threshold.valueAsNumber || fitting(found);
  const frequent = found.filter((end) => end.reports >= least), drawn = frequent.slice(0, MOST);
  const shown = new Set(drawn.flatMap((end) => end.line));
  const rows = place(network.nodes.filter((node) => shown.has(node)));
  trees.setAttribute("viewBox", `0 0 ${WIDTH} ${(rows + 1) * ROW}`);
  if (!drawn.length) {
    const why = found.length ? `The most frequent path is in ${counted(found[0].reports, "report")}.` : "No path has these words.";
    add(trees, "text", { x: COLUMNS.primary[0], y: ROW * 0.7 }, why);
  }
  element("summary").textContent = `${number(drawn.length)} of ${counted(network.paths, "path")} in ${counted(network.reports, "report")}.`
    + (frequent.length > MOST ? " Pick a primary for the rest." : "")
    + (paths.length < network.paths && least <= paths.at(-1).reports ? " The rarest are only in the GraphML." : "");
  stage.scrollTop = 0;
  light((pinned = null));
}

// A value has a row to itself. A parent stands midway along its values, but near enough to the first to be seen with it.
function place(nodes) {
  let rows = 0;
  for (const node of nodes) {
    if (node.parent === null && rows) rows += 0.35;
    node.first = rows;
    if (node.part === "value") for (const each of node.line) each.y = (Math.min((each.first + rows) / 2, each.first + 8) + 0.6) * ROW;
    if (node.part === "value") rows += 1;
  }
  trees.replaceChildren();
  nodes.forEach(branch);
  return rows;
}

function branch(node) {
  const parent = node.line.at(-2), [x, width] = COLUMNS[node.part], y = node.y;
  node.group = add(parent?.group ?? trees, "g", { class: node.part });
  if (parent) {
    const from = COLUMNS[parent.part][0] + COLUMNS[parent.part][1];
    const d = `M${from} ${parent.y}C${from + 35} ${parent.y} ${from + 35} ${y} ${from + 70} ${y}H${x}`;
    add(node.group, "path", { d, "stroke-width": 0.75 + 11 * Math.sqrt(node.reports / Math.max(heaviest, 20)) });
  }
  const box = add(node.group, "g", { class: "node", tabindex: 0 }), letters = [...node.label];
  const room = Math.floor((width - 18 - 7 * number(node.reports).length) / 13);
  add(box, "title", {}, node.label);
  add(box, "rect", { x, y: y - 10, width, height: 20, rx: 5 });
  add(box, "text", { x: x + 7, y: y + 4.5 }, letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : node.label);
  add(box, "text", { x: x + width - 7, y: y + 4, class: "count" }, number(node.reports));
  box.node = node;
  box.onpointerenter = box.onfocus = () => light(node);
  box.onpointerleave = box.onblur = () => light(pinned);
}

function light(node) {
  trees.querySelectorAll(".lit").forEach((group) => group.classList.remove("lit", "picked"));
  trees.classList.toggle("dim", Boolean(node));
  node?.line.forEach((each) => each.group.classList.add("lit"));
  node?.group.classList.add("picked");
  element("detail").textContent = node ? described(node) : "";
}

function described(node) {
  const line = node.line.map((each) => `${each.label} (${number(each.reports)})`).join(" → ");
  const share = (node.reports / network.reports).toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });
  const synonyms = node.synonyms.length ? ` Also written ${node.synonyms.join(", ")}.` : "";
  return `${line}: in ${number(node.reports)} of ${counted(network.reports, "report")}, ${share}.${synonyms}`;
}

// What is in the middle of the stage stays there.
function magnify(factor) {
  const before = zoom;
  zoom = Math.min(4, Math.max(0.2, zoom * factor));
  const after = (start, size) => ((start + size / 2) * zoom) / before - size / 2;
  const left = after(stage.scrollLeft, stage.clientWidth), top = stage.scrollTop && after(stage.scrollTop, stage.clientHeight);
  for (const svg of [columns, trees]) svg.setAttribute("width", zoom * Math.min(Math.max(stage.clientWidth, 800), 1200));
  stage.scrollTo(left, top);
}

columns.setAttribute("viewBox", `0 0 ${WIDTH} 30`);
for (const [part, [x]] of Object.entries(COLUMNS)) add(columns, "text", { x: x + 7, y: 21, class: part }, part[0].toUpperCase() + part.slice(1));
primary.onchange = search.oninput = threshold.oninput = draw;
element("larger").onclick = () => magnify(1.25);
element("smaller").onclick = () => magnify(0.8);
element("reset").onclick = () => {
  primary.value = search.value = threshold.value = "";
  magnify(1 / zoom);
  draw();
};
stage.onwheel = (event) => {
  if (!event.ctrlKey) return; // as a pinch on a touchpad also is
  event.preventDefault();
  magnify(Math.exp(-event.deltaY / 400));
};
stage.onpointerdown = () => { dragged = 0; };
stage.onpointermove = (event) => {
  if (event.buttons !== 1 || event.pointerType === "touch" || event.target === stage && !dragged) return;
  dragged += Math.hypot(event.movementX, event.movementY);
  stage.scrollBy(-event.movementX, -event.movementY);
};
stage.onclick = (event) => {
  const node = event.target.closest(".node")?.node;
  if (dragged < 5) light((pinned = node === pinned ? null : node));
};
draw();
new ResizeObserver(() => magnify(1)).observe(stage);
