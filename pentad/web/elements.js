// DOM helpers, shared by the server's page and the standalone graph page.
"use strict";

// Appends a new element to `parent` and returns it. `text` is set through textContent, so it is never parsed as HTML.
function appendElement(parent, tag, text = "", attributes = {}) {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Appends a form control inside a <label> with the text `label`, and returns the control.
function appendLabelledControl(parent, label, tag, attributes = {}) {
  return appendElement(appendElement(parent, "label", `${label} `), tag, "", attributes);
}
