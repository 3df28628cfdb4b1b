// Look a point up by its id or on a map. Whatever comes from the file is set as text, never as HTML.
"use strict";
const points = JSON.parse(document.getElementById("points").textContent);
const finder = document.getElementById("finder"), found = document.getElementById("found");
const input = finder.querySelector("input"), maps = document.querySelectorAll(".scene");
const BLANK = 255, HEIGHT = 170, MOST_YEARS = 6;
const codes = atob(points.codes), times = points.dates.map(date => Date.parse(date));

function add(parent, tag, attributes = {}, text = "") {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const child = isDrawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

function drawCurve(row) {
  const share = time => 0.01 + 0.98 * (time - times[0]) / (times.at(-1) - times[0]);
  const depth = code => 0.95 - 0.9 * code / (BLANK - 1);
  const readings = times
    .map((time, k) => [time, codes.charCodeAt(row * times.length + k)])
    .filter(([, code]) => code !== BLANK)
    .map(([time, code]) => `${1000 * share(time)} ${300 * depth(code)}`);
  if (!readings.length) return;
  const chart = add(found, "div", {class: "chart", role: "img", "aria-label": "Its readings"});
  add(add(chart, "p"), "b", {}, "As read" + (points.unit && ` (${points.unit})`));
  const panel = add(chart, "svg", {height: HEIGHT});
  const inner = add(panel, "svg", {viewBox: "0 0 1000 300", preserveAspectRatio: "none"});
  add(inner, "path", {class: "line measured thin", d: "M" + readings.join("L")});
  add(inner, "path", {class: "line dots", d: readings.map(place => `M${place}h0`).join("")});
  for (const [code, value] of [[0, points.low[row]], [BLANK - 1, points.high[row]]]) {
    add(panel, "text", {x: -5, y: HEIGHT * depth(code) + 4}, value);
  }
  const axis = add(chart, "svg", {class: "time", height: 17});
  const [first, last] = [times[0], times.at(-1)].map(time => new Date(time).getUTCFullYear());
  const ticks = [];
  for (let year = first + 1; year <= last; year += Math.ceil((last - first) / MOST_YEARS)) {
    ticks.push([Date.UTC(year, 0, 1), year]);
  }
  if (ticks.length < 2) {
    const places = [0.2, 0.8].map(part => Math.floor(part * times.length));
    ticks.splice(0, 1, ...places.map(k => [times[k], points.dates[k]]));
  }
  for (const [time, label] of ticks) add(axis, "text", {x: `${100 * share(time)}%`, y: 13}, label);
}

function show(row) {
  found.replaceChildren();
  document.querySelectorAll(".pin").forEach(pin => pin.remove());
  if (row < 0) return add(found, "p", {}, "No point has that id.");
  input.value = points.ids[row];
  const [level, reason] = points.verdicts[points.verdict[row]];
  const heading = add(found, "p");
  add(add(heading, "b"), "bdi", {}, points.ids[row]);
  heading.append(" ");
  add(heading, "span", {class: `badge ${level}`}, level.replace("_", " "));
  heading.append(` ${reason}`);
  const facts = [
    [points.latitude[row], `Latitude ${points.latitude[row]}, longitude ${points.longitude[row]}.`],
    [points.velocity[row], `Velocity ${points.velocity[row]} ${points.rate}.`],
    [points.now[row], `Now ${points.now[row]} ${points.rate}.`],
  ];
  add(found, "p", {}, facts.filter(([value]) => value !== null).map(([, text]) => text).join(" "));
  drawCurve(row);
  const [right, down] = [points.right[row], points.down[row]];
  if (right === null || Math.min(right, down) < 0 || Math.max(right, down) > 1) return;
  for (const map of maps) {
    add(map, "span", {class: "pin", style: `left: ${100 * right}%; top: ${100 * down}%`});
  }
}

function showNearest(event) {
  const box = event.target.getBoundingClientRect();
  const distances = points.right.map((right, row) => right === null ? Infinity : Math.hypot(
    box.left + right * box.width - event.clientX,
    box.top + points.down[row] * box.height - event.clientY,
  ));
  show(distances.reduce((best, distance, row) => distance < distances[best] ? row : best, 0));
  finder.scrollIntoView({block: "nearest"});
}

finder.querySelector("form").addEventListener("submit", event => {
  event.preventDefault();
  show(Math.max(points.ids.indexOf(input.value), points.ids.indexOf(input.value.trim())));
});
for (const map of maps) map.querySelector("img").addEventListener("click", showNearest);
finder.hidden = false;
