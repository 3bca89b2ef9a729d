// The page's controller: the model list, the selected model's form, and file uploads.
// URLs are relative, so that the page works under a reverse proxy's path prefix.
"use strict";

const REFRESH_INTERVAL_MILLISECONDS = 5000;
const getElement = id => document.getElementById(id);
const getFormFields = () => getElement("fields").querySelectorAll("[name]");
let models = [], selectedModel, selectedView, token = sessionStorage.token;
// Incremented by each prediction and each change of view, so that a stale response is discarded.
let latestRequestId = 0;

// Sends a GET, or a POST if there is a `body`. Throws an Error with a message for the user unless the status is 2xx.
async function sendRequest(url, body) {
  const headers = token ? {authorization: `Bearer ${token}`} : {};
  const response = await fetch(url, {method: body ? "POST" : "GET", headers, body}).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  getElement("login-form").hidden = response.status !== 401;
  if (response.ok) return response;
  if (response.status === 401) throw new Error(token ? "The token is invalid." : "");
  throw new Error((await response.json()).error);
}

// Shows `message`, or hides the error box if it is empty.
function showError(message) {
  getElement("error").textContent = message;
  getElement("error").hidden = !message;
}

async function refreshModels() {
  const latestModels = (await (await sendRequest("models")).json()).models;
  if (!latestModels.length)
    showError("No model is loaded yet. Export one into the served directory, and it will appear here.");
  if (JSON.stringify(latestModels) === JSON.stringify(models)) return;
  models = latestModels;
  selectModel();
}

function describeModel({card, version}) {
  const phrases = [`Version ${version}`], split = ["test", "dev"].find(name => card.scores?.[name]);
  if (card.data) phrases.push(`trained on ${card.data.name}, ${card.data.rows.toLocaleString("en")} rows`);
  if (split) {
    const metrics = Object.entries(card.scores[split]).slice(0, 2);
    phrases.push(`${split} ` + metrics.map(([name, value]) => `${name} ${formatPercent(value)}`).join(", "));
  }
  return phrases.join(" · ");
}

// Selects the model in the URL fragment, or else the previously selected one, or else the first.
function selectModel() {
  const previousModel = selectedModel, getFragment = model => `#${encodeURIComponent(model.name)}`;
  selectedModel = models.find(model => getFragment(model) === location.hash)
    ?? models.find(model => model.name === previousModel?.name)
    ?? models[0];
  getElement("models").replaceChildren();
  for (const model of models) {
    const link = appendElement(getElement("models"), "a", model.name, {href: getFragment(model)});
    if (model === selectedModel) link.setAttribute("aria-current", "page");
    appendElement(link, "small", `${model.card.task ?? "SavedModel"}, version ${model.version}`);
  }
  getElement("model").hidden = !selectedModel;
  if (!selectedModel) {
    getElement("drop-zone").hidden = true;
    return;
  }
  getElement("model-name").textContent = selectedModel.name;
  getElement("model-description").textContent = describeModel(selectedModel);
  getElement("sample-warning").hidden = !selectedModel.card.sample;
  // A new version keeps the form's values, unless its interface has changed.
  const getInterfaceKey = model => JSON.stringify([model?.name, model?.card.task, model?.card.kind, model?.signatures]);
  if (getInterfaceKey(selectedModel) !== getInterfaceKey(previousModel)) selectView(0);
}

function selectView(selectedIndex) {
  const views = listViews(selectedModel);
  selectedView = views[selectedIndex];
  latestRequestId++;
  showError("");
  for (const id of ["views", "fields", "result", "output-format", "upload-status"]) getElement(id).replaceChildren();
  if (views.length > 1) {
    views.forEach((view, index) => {
      const tab = appendElement(getElement("views"), "button", view.title, {"aria-pressed": index === selectedIndex});
      tab.onclick = () => selectView(index);
    });
  }
  for (const [name, label] of Object.entries(selectedView.fields)) {
    if (name === "text") appendLabelledControl(getElement("fields"), label, "textarea", {name, rows: 4});
    else appendLabelledControl(getElement("fields"), label, "input", {name});
  }
  const hasExample = Object.keys(selectedView.fields).every(name => name in selectedModel.example);
  getElement("submit-button").textContent = selectedView.submitLabel;
  getElement("example-button").hidden = !selectedView.command || !hasExample;
  getElement("drop-zone").hidden = !selectedView.command;
  getElement("file-hint").textContent = selectedView.fileHint;
  for (const format of selectedView.outputFormats ?? []) appendElement(getElement("output-format"), "option", format);
}

async function requestPrediction() {
  const requestId = ++latestRequestId, isLatestRequest = () => requestId === latestRequestId;
  const {card, name} = selectedModel;
  const values = Object.fromEntries(Array.from(getFormFields(), field => [field.name, field.value]));
  showError("");
  getElement("result").replaceChildren();
  getElement("submit-button").disabled = true;
  try {
    const body = JSON.stringify({signature_name: selectedView.signature, inputs: selectedView.buildInputs(values)});
    const response = await sendRequest(`v1/models/${encodeURIComponent(name)}:predict`, body);
    const {outputs} = await response.json();
    if (response.headers.get("pentad-version") !== String(selectedModel.version)) {
      // Another version may order its labels differently, so this reloads the metadata and retries.
      await refreshModels();
      if (isLatestRequest()) await requestPrediction();
    } else if (isLatestRequest()) {
      selectedView.showResult(getElement("result"), outputs, values, card);
    }
  } catch (error) {
    if (isLatestRequest()) showError(error.message);
  } finally {
    getElement("submit-button").disabled = false;
  }
}

async function uploadFile(file) {
  if (!file || !selectedView?.command) return;
  const format = getElement("output-format").value, encoding = getElement("encoding").value.trim();
  const query = new URLSearchParams({name: file.name, command: selectedView.command, format, encoding});
  for (const override of getElement("columns").value.split(/[,，]/)) query.append("column", override.trim());
  const statusElement = getElement("upload-status");
  showError("");
  statusElement.textContent = `Processing ${file.name}…`;
  try {
    const response = await sendRequest(`files/${encodeURIComponent(selectedModel.name)}?${query}`, file);
    const outputName = `${file.name.replace(/\.[^.]*$/, "")}-results.${format}`;
    const href = URL.createObjectURL(await response.blob());
    statusElement.replaceChildren();
    appendElement(statusElement, "a", `Download ${outputName}`, {download: outputName, href}).click();
    statusElement.append("\n", decodeURIComponent(response.headers.get("pentad-messages")));
  } catch (error) {
    statusElement.replaceChildren();
    showError(error.message);
  }
}

const loadModels = () => refreshModels().catch(error => showError(error.message));
getElement("login-form").onsubmit = event => {
  event.preventDefault();
  token = sessionStorage.token = getElement("token").value.trim();
  loadModels();
};
getElement("predict-form").onsubmit = event => {
  event.preventDefault();
  requestPrediction();
};
getElement("example-button").onclick = () => {
  for (const field of getFormFields()) field.value = selectedModel.example[field.name][0];
  requestPrediction();
};
getElement("file-input").onchange = () => {
  uploadFile(getElement("file-input").files[0]);
  getElement("file-input").value = ""; // Selecting the same file again then fires another change event.
};
// The whole window accepts a drop, because the browser would otherwise navigate to the file.
for (const eventType of ["dragover", "dragleave", "drop"]) addEventListener(eventType, event => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", eventType === "dragover");
  if (eventType === "drop") uploadFile(event.dataTransfer.files[0]);
});
addEventListener("hashchange", selectModel);
setInterval(() => {
  if (getElement("login-form").hidden && !document.hidden) refreshModels().catch(() => {});
}, REFRESH_INTERVAL_MILLISECONDS);
loadModels();
