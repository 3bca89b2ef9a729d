// An interactive graph of people and their relations, with filters, panning, zooming and the evidence for each edge.
"use strict";

const MAX_NODES = 120, MAX_LISTED_TRIPLES = 200, EDGE_LENGTH = 95, LAYOUT_ITERATIONS = 300;
const GRAPH_HELP = `Click a person or a line for the evidence. An arrow leaves the parent, the teacher or the elder;
  a dashed line joins names from different sentences. Drag to move, and scroll to zoom.`;

// Returns up to MAX_NODES names by breadth-first search, from the names that contain `query` in descending degree.
function selectNodes(triplesByName, query) {
  const roots = [...triplesByName.keys()]
    .filter(name => name.includes(query))
    .sort((a, b) => triplesByName.get(b).length - triplesByName.get(a).length);
  const nodes = new Set(query ? roots.slice(0, MAX_NODES / 2) : []);
  for (const root of roots) {
    const discovered = new Set([root]);
    for (const name of discovered) {
      if (nodes.size >= MAX_NODES) return nodes;
      nodes.add(name);
      for (const triple of triplesByName.get(name)) discovered.add(triple.head).add(triple.tail);
    }
  }
  return nodes;
}

// Moves the points `a` and `b` apart by `computeForce(distance)`, or together if that is negative.
function applyForce(a, b, computeForce) {
  const dx = a.x - b.x, dy = a.y - b.y, distance = Math.hypot(dx, dy) || 1;
  const step = Math.max(-20, Math.min(20, computeForce(distance))) / distance;
  a.x += dx * step; a.y += dy * step;
  b.x -= dx * step; b.y -= dy * step;
}

// Returns a Map from name to {x, y}, by force-directed layout. Nodes repel each other, edges act as springs, and a
// weak centring force keeps the connected components together.
function computeLayout(nodes, edges) {
  const positions = new Map([...nodes].map((name, index) => {
    const radius = 45 * Math.sqrt(index), angle = index * 0.7;
    return [name, {x: radius * Math.cos(angle), y: radius * Math.sin(angle)}];
  }));
  const points = [...positions.values()];
  for (let temperature = 1; temperature > 0; temperature -= 1 / LAYOUT_ITERATIONS) {
    const computeRepulsion = distance => temperature * 9000 / distance ** 2;
    const computeSpringForce = distance => temperature * (EDGE_LENGTH - distance) / 6;
    points.forEach((a, index) => {
      for (const b of points.slice(index + 1)) applyForce(a, b, computeRepulsion);
    });
    for (const edge of edges) applyForce(positions.get(edge.head), positions.get(edge.tail), computeSpringForce);
    for (const point of points) {
      point.x *= 1 - temperature * 0.006;
      point.y *= 1 - temperature * 0.009;
    }
  }
  return positions;
}

// Replaces the content of `panel` with the evidence sentences of `triples`.
function showEvidence(panel, triples) {
  panel.replaceChildren();
  for (const triple of triples.slice(0, MAX_LISTED_TRIPLES)) {
    const {head, tail, directed, predicted, probability, evidence} = triple;
    const details = [triple.word, probability.toFixed(2)].filter(Boolean).join(", ");
    appendElement(panel, "h3", `${head} ${directed ? "→" : "–"} ${tail}: ${predicted} (${details})`);
    for (const [name, aliases] of [[head, triple.head_aliases], [tail, triple.tail_aliases]])
      if (aliases?.length) appendElement(appendElement(panel, "p"), "small", `${name} is also ${aliases.join("、")}`);
    for (const {text, source, start, inferred} of evidence) {
      const paragraph = appendElement(panel, "p", text + " ");
      appendElement(paragraph, "small", `${source}, at ${start}${inferred ? ", inferred" : ""}`);
    }
  }
}

// Adds dragging and wheel zooming to `svg`. Returns a function that sets its view box to [x, y, width, height].
function enablePanAndZoom(svg) {
  let viewBox = [0, 0, 1, 1];
  function setViewBox(newViewBox) {
    viewBox = newViewBox;
    svg.setAttribute("viewBox", viewBox.join(" "));
  }
  svg.onpointermove = event => {
    const [left, top, width, height] = viewBox, scale = svg.getScreenCTM().a;
    if (event.buttons) setViewBox([left - event.movementX / scale, top - event.movementY / scale, width, height]);
  };
  svg.onwheel = event => {
    event.preventDefault();
    const [left, top, width, height] = viewBox, zoom = 1.0015 ** event.deltaY;
    const {x, y} = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    setViewBox([x + (left - x) * zoom, y + (top - y) * zoom, width * zoom, height * zoom]);
  };
  return setViewBox;
}

// Returns a Map from each name to the triples that have it as head or tail.
function groupTriplesByName(triples) {
  const triplesByName = new Map();
  for (const triple of triples) {
    for (const name of [triple.head, triple.tail]) {
      if (!triplesByName.has(name)) triplesByName.set(name, []);
      triplesByName.get(name).push(triple);
    }
  }
  return triplesByName;
}

// Appends the graph to `parent`. Each of `unsortedTriples` has head, tail, predicted, probability, directed, inferred,
// sentences (a count) and evidence (a list of {text, source, start, inferred}), and may have word, head_aliases and
// tail_aliases.
function showGraph(parent, unsortedTriples) {
  const triples = unsortedTriples.toSorted((a, b) => b.sentences - a.sentences || b.probability - a.probability);
  const relations = [...new Set(triples.map(triple => triple.predicted))];
  const getColor = triple => `hsl(${relations.indexOf(triple.predicted) * 137} 60% 38%)`;

  const container = appendElement(parent, "div", "", {class: "graph"}), header = appendElement(container, "header");
  const searchInput = appendLabelledControl(header, "Person", "input", {type: "search"});
  const relationSelect = appendLabelledControl(header, "Relation", "select");
  const thresholdInput = appendLabelledControl(
    header, "Probability from", "input", {type: "range", min: 0, max: 1, step: 0.05, value: 0});
  const thresholdOutput = appendElement(thresholdInput.parentNode, "output"), summary = appendElement(header, "small");
  for (const name of ["", ...relations]) appendElement(relationSelect, "option", name || "all", {value: name});

  const svg = appendElement(container, "svg", "", {role: "img", "aria-label": "The graph of people"});
  const setViewBox = enablePanAndZoom(svg);
  const arrowMarker = appendElement(svg, "marker", "",
    {id: "arrow", viewBox: "0 0 8 8", refX: 15, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto"});
  appendElement(arrowMarker, "path", "", {d: "M0 0 8 4 0 8z", fill: "context-stroke"});
  const graphLayer = appendElement(svg, "g"), sidebar = appendElement(container, "aside");
  appendElement(appendElement(sidebar, "p"), "small", GRAPH_HELP);
  const evidencePanel = appendElement(sidebar, "div");

  function drawEdge(edge, from, to) {
    const group = appendElement(graphLayer, "g", "", {class: "edge"});
    appendElement(group, "line", "", {
      x1: from.x, y1: from.y, x2: to.x, y2: to.y, stroke: getColor(edge), "stroke-width": 2,
      "stroke-dasharray": edge.inferred ? 5 : 0, "marker-end": edge.directed ? "url(#arrow)" : "none",
    });
    appendElement(group, "text", edge.predicted,
      {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 + 4, fill: getColor(edge), "font-size": 11});
    group.onclick = () => showEvidence(evidencePanel, [edge]);
  }

  function drawNode(name, {x, y}, isHighlighted, incidentTriples) {
    const group = appendElement(graphLayer, "g", "", {class: "person", transform: `translate(${x} ${y})`});
    appendElement(group, "circle", "", {r: 7, fill: isHighlighted ? "#d9480f" : "#345"});
    appendElement(group, "text", name, {y: -11});
    group.onclick = () => showEvidence(evidencePanel, incidentTriples);
  }

  function drawGraph() {
    const query = searchInput.value.trim(), relation = relationSelect.value, threshold = Number(thresholdInput.value);
    const filteredTriples = triples.filter(
      triple => triple.probability >= threshold && (!relation || triple.predicted === relation));
    const triplesByName = groupTriplesByName(filteredTriples), nodes = selectNodes(triplesByName, query);
    const edges = filteredTriples.filter(triple => nodes.has(triple.head) && nodes.has(triple.tail));
    const positions = computeLayout(nodes, edges);
    graphLayer.replaceChildren();
    for (const edge of edges) drawEdge(edge, positions.get(edge.head), positions.get(edge.tail));
    for (const [name, point] of positions)
      drawNode(name, point, query && name.includes(query), triplesByName.get(name));
    const bounds = graphLayer.getBBox(), margin = Math.max(30, (600 - bounds.width) / 2);
    setViewBox([bounds.x - margin, bounds.y - 30, bounds.width + 2 * margin, bounds.height + 60]);
    showEvidence(evidencePanel, edges);
    thresholdOutput.value = threshold.toFixed(2);
    summary.textContent =
      `${nodes.size} of ${triplesByName.size} people and ${edges.length} of ${filteredTriples.length} relations drawn`;
  }

  header.oninput = drawGraph;
  drawGraph();
}
