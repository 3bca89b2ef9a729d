// The views of a model. A view is a form that calls one signature and renders its outputs. It has:
//   matchesCard(card)    whether it applies to a model with this metadata
//   signature            the signature to call, which the model must have
//   title, submitLabel   the text of its tab and of its submit button
//   fields               the label of each form field, by input name
//   buildInputs(values)  the request's `inputs` for the form's values
//   showResult(parent, outputs, values, card)
//   command, fileHint, outputFormats   the command that processes a dropped file, if any, and its input and output
"use strict";

const MIN_RELATIVE_ATTRIBUTION = 0.2, MAX_SHOWN_LABELS = 6, HEADLINE_COUNT = 3, MAX_HEADLINE_WORDS = 20;
const TABLE_FORMATS = ["xlsx", "csv", "jsonl"];
const buildSingleRowInputs = values =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, [value]]));
const formatPercent = fraction => `${(100 * fraction).toFixed(1)}%`;

// Transposes the parallel arrays `columns[name]` into one object per index. `names` defaults to all columns.
function transposeColumns(columns, names = Object.keys(columns)) {
  return columns[names[0]].map((_, index) => Object.fromEntries(names.map(name => [name, columns[name][index]])));
}

// Returns the first row of `outputs`, or throws its `error`.
function getFirstRow(outputs) {
  const [row] = transposeColumns(outputs);
  if (row.error) throw new Error(`No prediction: ${row.error}.`);
  return row;
}

function showClassProbabilities(parent, row, labels) {
  const prediction = appendElement(parent, "p", `${row.predicted} `, {class: "prediction"});
  appendElement(prediction, "small", `with a probability of ${formatPercent(row.probability)}`, {class: "muted"});
  const table = appendElement(parent, "table");
  const classes = transposeColumns({label: labels, probability: row.probabilities});
  for (const {label, probability} of classes.sort((a, b) => b.probability - a.probability).slice(0, MAX_SHOWN_LABELS)) {
    const tableRow = appendElement(table, "tr");
    appendElement(tableRow, "td", label);
    appendElement(appendElement(tableRow, "td"), "meter", "", {value: probability});
    appendElement(tableRow, "td", formatPercent(probability));
  }
}

function showAttribution(parent, text, row) {
  // The offsets count code points, whereas a JavaScript string counts UTF-16 units, two for an emoji.
  const characters = Array.from(text), paragraph = appendElement(parent, "p", "", {class: "text"});
  const maxWeight = row.weights.reduce((a, b) => Math.max(a, b), 0);
  let offset = 0;
  for (const {start, end, weight} of transposeColumns({start: row.starts, end: row.ends, weight: row.weights})) {
    if (start < offset || weight <= MIN_RELATIVE_ATTRIBUTION * maxWeight) continue;
    paragraph.append(characters.slice(offset, start).join(""));
    const span = characters.slice(start, end).join("");
    const highlight = appendElement(paragraph, "mark", span, {title: `weight ${weight.toFixed(2)}`});
    highlight.style.setProperty("--opacity", weight / maxWeight);
    offset = end;
  }
  paragraph.append(characters.slice(offset).join(""));
  appendElement(parent, "p", "The darker a span, the higher its attribution to this label.", {class: "muted"});
}

function showHeadlines(parent, outputs) {
  const list = appendElement(parent, "ol");
  for (const {headline, support, review} of transposeColumns(getFirstRow(outputs), ["headline", "support", "review"])) {
    if (!headline) continue;
    const item = appendElement(list, "li");
    appendElement(item, "b", headline, {class: "text"});
    if (review) item.append(" ", appendElement(item, "span", "check against the article", {class: "warning"}));
    appendElement(item, "div", support, {class: "muted"});
  }
}

function showRelationGraph(parent, outputs) {
  // A model that reports relation words links aliases itself, so they need no node.
  const rows = transposeColumns(outputs).filter(row => !("word" in row && row.predicted === "同人"));
  const triples = rows.map(row => ({
    ...row,
    sentences: 1,
    evidence: [{text: row.evidence, source: "the text", start: row.start, inferred: row.inferred}],
  }));
  if (triples.length) showGraph(parent, triples);
  else appendElement(parent, "p", "No related people were found.");
}

function showRankedEntities(parent, outputs) {
  const row = getFirstRow(outputs);
  if ("match" in row) appendElement(parent, "p", row.match || "No confident match", {class: "prediction"});
  const table = appendElement(parent, "table"), header = appendElement(table, "tr");
  for (const title of ["rank", "answer", "score", ""]) appendElement(header, "th", title);
  const candidates = transposeColumns({entity: row.answers, score: row.scores, isKnown: row.known});
  for (const [index, {entity, score, isKnown}] of candidates.entries()) {
    if (!entity) continue;
    const tableRow = appendElement(table, "tr");
    for (const cell of [index + 1, entity, score.toFixed(3), isKnown ? "known" : ""])
      appendElement(tableRow, "td", cell);
  }
}

const VIEW_DEFAULTS = {signature: "serving_default", buildInputs: buildSingleRowInputs, outputFormats: TABLE_FORMATS};
const TASK_VIEWS = [
  {
    matchesCard: card => card.task === "sentiment",
    signature: "explain",
    submitLabel: "Classify",
    fields: {text: "A post"},
    showResult(parent, outputs, values, card) {
      showClassProbabilities(parent, getFirstRow(outputs), card.labels);
      showAttribution(parent, values.text, getFirstRow(outputs));
    },
    command: "predict",
    fileHint: "with a post on each row",
  },
  {
    matchesCard: card => card.task === "headline",
    signature: "candidates",
    submitLabel: "Write headlines",
    fields: {text: "An article"},
    buildInputs: values =>
      ({...buildSingleRowInputs(values), candidates: HEADLINE_COUNT, max_words: MAX_HEADLINE_WORDS}),
    showResult: showHeadlines,
    command: "predict",
    fileHint: "with an article on each row",
  },
  {
    matchesCard: card => card.task === "relation",
    signature: "extract",
    title: "People in a text",
    submitLabel: "Draw the graph",
    fields: {text: "A text about people"},
    showResult: showRelationGraph,
    command: "extract",
    fileHint: "of plain text, or with a text on each row",
    outputFormats: [...TABLE_FORMATS, "html", "graphml"],
  },
  {
    matchesCard: card => card.task === "relation",
    title: "One pair",
    submitLabel: "Predict the relation",
    fields: {head: "One name", tail: "The other name", text: "A sentence with both"},
    showResult: (parent, outputs, _, card) => showClassProbabilities(parent, getFirstRow(outputs), card.labels),
    command: "predict",
    fileHint: "with head, tail and text",
  },
  {
    matchesCard: card => card.kind === "links",
    submitLabel: "Rank answers",
    fields: {head: "Head (leave this or the tail empty)", relation: "Relation", tail: "Tail"},
    showResult: showRankedEntities,
    command: "predict",
    fileHint: "with head, relation and tail, one end empty",
  },
  {
    matchesCard: card => card.kind === "alignment",
    submitLabel: "Find its match",
    fields: {entity: "An entity"},
    showResult: showRankedEntities,
    command: "predict",
    fileHint: "with an entity on each row",
  },
];

// The fallback for a third-party SavedModel: it takes the inputs and shows the outputs of `signature` as raw JSON.
function createJsonView(signature) {
  return {
    signature,
    title: signature,
    submitLabel: "Run",
    fields: {text: "Its inputs, as JSON"},
    buildInputs: values => JSON.parse(values.text),
    showResult: (parent, outputs) => appendElement(parent, "pre", JSON.stringify(outputs, null, 1)),
  };
}

// Returns the task views that apply to `model`, an entry of GET /models, or else one JSON view per signature.
function listViews(model) {
  const matchingViews = TASK_VIEWS
    .map(view => ({...VIEW_DEFAULTS, ...view}))
    .filter(view => view.matchesCard(model.card) && model.signatures.includes(view.signature));
  return matchingViews.length ? matchingViews : model.signatures.map(createJsonView);
}
