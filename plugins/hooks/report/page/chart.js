// Line charts over steps, or over what the style's `across` names. A series has a name, a colour
// and points; a point may stand for many values, and is then drawn as their mean inside their
// range. Up to `mostDots` points get dots.

const CHART = { height: 240, left: 58, right: 16, top: 8 };
const BASELINE = CHART.height - 40;
const BY_STEP = { label: "step", tick: brief };
const IN_PERCENT = {
  ceiling: 1,
  tick: (share) => `${figure(100 * share)}%`,
  format: (share) => percent(share, 2),
};

function pointsOf(rows = []) {
  return rows.map(([first, last, epoch, count, mean, low, high]) => {
    return { step: (first + last) / 2, first, last, epoch, count, mean, low, high };
  });
}

// The multiples of a round number that enclose a range, in about `count` intervals.
function roundTicks(low, high, count, finest = 0) {
  const rough = Math.max((high - low) / count, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const size = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / size + 1e-9);
  const length = Math.ceil(high / size - 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * size);
}

function linearAxis(values, { fromZero, ceiling = Infinity }) {
  const low = Math.min(...values, fromZero ? 0 : Infinity);
  const high = Math.max(...values);
  const margin = high - low > 1e-6 * Math.abs(high) ? 0 : Math.abs(high) / 20 || 1;
  const ticks = roundTicks(low && low - margin, Math.min(ceiling, high + margin), 5);
  return { ticks, share: (value) => (value - ticks[0]) / (ticks.at(-1) - ticks[0]) };
}

function logAxis(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.floor(Math.min(...powers, Math.max(...powers) - 0.01));
  const high = Math.max(...powers) + 0.05;
  const factors = high - low < 3 ? [1, 2, 5] : [1];
  const ticks = roundTicks(low, high, 6, 1)
    .flatMap((power) => factors.map((factor) => factor * 10 ** power))
    .filter((tick) => tick >= 0.99 * 10 ** low && tick <= 10 ** high);
  return { ticks, share: (value) => Math.max(0, (Math.log10(value) - low) / (high - low) || 0) };
}

function drawAxes({ x, y, width, steps, axis }, { label, tick = figure, across }) {
  const text = (words, place) => svg("text", { "text-anchor": "middle", ...place }, words);
  return [
    ...axis.ticks.flatMap((value) => [
      svg("path", { class: "grid", d: `M${CHART.left} ${Math.round(y(value)) + 0.5}H${x(steps)}` }),
      text(tick(value), { x: CHART.left - 8, y: y(value) + 4, "text-anchor": "end" }),
    ]),
    ...roundTicks(0, steps, width / 60, 1)
      .filter((step) => step <= steps)
      .map((step) => text(across.tick(step), { x: x(step), y: BASELINE + 18 })),
    text(across.label, { x: x(steps / 2), y: CHART.height - 3 }),
    text(label, { transform: `translate(10 ${(CHART.top + BASELINE) / 2}) rotate(-90)` }),
  ];
}

function drawSeries({ x, y }, { points, colour, mostDots }) {
  const along = (key) => points.map((at) => `${x(at.step).toFixed(1)},${y(at[key]).toFixed(1)}`);
  const dots = points.length <= mostDots ? points : [];
  return svg(
    "g",
    { style: `--tone: var(--${colour})` },
    svg("polygon", { class: "range", points: [...along("high"), ...along("low").reverse()] }),
    svg("polyline", { class: "line", points: along("mean") }),
    dots.map((at) => svg("circle", { cx: x(at.step), cy: y(at.mean), r: 4 })),
  );
}

const keyOf = ({ name, colour }) => html("span.key", { style: `--tone: var(--${colour})` }, name);

function describePoint(series, point, format) {
  const { first, last, epoch, count, mean, low, high } = point;
  const when = count > 1 ? `steps ${whole(first)}–${whole(last)}` : `step ${whole(last)}`;
  return [
    html("p.row", {}, keyOf(series), html("b.end", {}, format(mean))),
    note(epoch ? `${when}, epoch ${whole(epoch)}` : when),
    count > 1 && high > low && note(`from ${format(low)} to ${format(high)}`),
  ];
}

// The pointer, or the arrow keys, pick the nearest point of each series.
function addCursor(plot, { x, y, steps }, allSeries, { describe, format = figure }) {
  const marks = plot.appendChild(svg("g"));
  let position = x(steps);

  const moveTo = (left) => {
    position = Math.min(Math.max(left, x(0)), x(steps));
    const away = (point) => Math.abs(x(point.step) - position);
    const picks = allSeries.map((series) => {
      return [series, series.points.reduce((best, at) => (away(at) < away(best) ? at : best))];
    });
    const box = plot.getBoundingClientRect();
    marks.replaceChildren(
      svg("path", { class: "cursor", d: `M${position} ${CHART.top}V${BASELINE}` }),
      ...picks.map(([{ colour }, { step, mean }]) => {
        return svg("circle", { cx: x(step), cy: y(mean), r: 5, style: `--tone: var(--${colour})` });
      }),
    );
    const lines = picks.map(([series, at]) => describe?.(at) ?? describePoint(series, at, format));
    showTooltip(box.left + position, box.top, lines);
  };

  plot.onpointermove = (event) => moveTo(event.clientX - plot.getBoundingClientRect().left);
  plot.onkeydown = ({ key }) => {
    const pixels = { ArrowLeft: -4, ArrowRight: 4 }[key];
    if (pixels) moveTo(position + pixels);
  };
  plot.onpointerleave = plot.onblur = () => {
    marks.replaceChildren();
    hideTooltip();
  };
}

function drawPlot(width, allSeries, style) {
  const { height, left, right, top } = CHART;
  const points = allSeries.flatMap((series) => series.points);
  const values = points.flatMap((point) => [point.low, point.high]);
  const axis = style.log && Math.max(...values) > 0 ? logAxis(values) : linearAxis(values, style);
  const x = (step) => left + (step / style.steps) * (width - left - right);
  const y = (value) => top + (1 - axis.share(value)) * (BASELINE - top);
  const frame = { x, y, width, steps: style.steps, axis };
  const plot = svg(
    "svg",
    { height, tabindex: 0, role: "img", "aria-label": `${style.label} by ${style.across.label}` },
    drawAxes(frame, style),
    allSeries.map((series) => drawSeries(frame, series)),
  );
  addCursor(plot, frame, allSeries, style);
  return plot;
}

function chart(id, title, allSeries, style) {
  style.across ??= BY_STEP;
  const shown = allSeries.filter((series) => series.points.length);
  const holder = html("div.chart", {}, html("p.note.empty", {}, "Nothing yet"));
  const draw = () => {
    const width = holder.clientWidth;
    if (shown.length && width) holder.replaceChildren(drawPlot(width, shown, style));
  };
  const scale = toggle("log", (log) => {
    style.log = log;
    draw();
  });
  const legend = shown.length > 1 && shown.map(keyOf);
  const control = html("div.row.note", {}, legend, style.fromZero && scale);
  new ResizeObserver(draw).observe(holder);
  queueMicrotask(draw); // by when the card is on the page, and has a width
  return card(id, title, { control, about: style.about }, holder);
}
