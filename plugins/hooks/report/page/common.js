// Elements, numbers and the tooltip. Data only ever becomes text nodes and attribute values.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

// The selector is a tag with any classes, such as "p.note".
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = filled(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const joined = (parts, between = " ") => parts.filter(Boolean).join(between);
const note = (text) => html("p.note", {}, text);
const clipped = (text) => html("span.clipped", { title: text }, text);
const bar = (share) => html("span.bar", {}, html("span", { style: `width: ${100 * share}%` }));

function card(id, title, { about, control }, ...content) {
  const controls = control && html("div.end", {}, control);
  const heading = html("div.row", {}, html("h2", {}, title), controls);
  const header = html("header", {}, heading, about && note(about));
  return html("section.card", { id }, header, ...content);
}

function toggle(label, changed) {
  const onclick = ({ target }) => {
    const pressed = target.ariaPressed !== "true";
    target.ariaPressed = pressed;
    changed(pressed);
  };
  return html("button", { "aria-pressed": false, onclick }, label);
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const whole = (number) => number.toLocaleString("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const brief = (number) => (number < 1e4 ? String(number) : compact.format(number));
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const percent = (share, digits = 1) => (isNaN(share) ? "–" : `${(100 * share).toFixed(digits)}%`);

function figure(number) {
  const size = Math.abs(number);
  const rounded = Number(number.toPrecision(4));
  return size && (size < 1e-3 || size >= 1e5) ? rounded.toExponential() : String(rounded);
}

// One of the user's own numbers, with the digits that a float holds.
const amount = (number) => String(Number(number.toPrecision(Math.abs(number) < 1e6 ? 6 : 7)));
// An answer or an error in the same units: written alike, but with fewer decimals.
const estimate = (number) =>
  amount(Math.abs(number) < 1e3 ? Number(number.toPrecision(4)) : Math.round(number));

function duration(seconds) {
  const minutes = Math.floor(Math.round(seconds) / 60);
  if (seconds < 0.9995) return `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (minutes < 1) return `${seconds.toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min ${Math.round(seconds) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const tooltip = document.getElementById("tooltip");

function showTooltip(x, y, ...lines) {
  const gap = 14;
  tooltip.replaceChildren(...lines.flat().map((line) => html("div", {}, line)));
  tooltip.hidden = false;
  const place = (at, size, room) =>
    Math.max(4, at + gap + size < room ? at + gap : at - gap - size);
  tooltip.style.left = `${place(x, tooltip.offsetWidth, document.body.clientWidth)}px`;
  tooltip.style.top = `${place(y, tooltip.offsetHeight, innerHeight)}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}

addEventListener("scroll", hideTooltip);
