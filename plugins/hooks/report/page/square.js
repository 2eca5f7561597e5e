// A small plot whose two axes have the same ticks. `draw` gets the functions that place a value on
// each, and `describe` the point that is nearest to the pointer.

const SQUARE = { side: 220, left: 58, top: 8, right: 22, bottom: 38, digit: 7.5, title: 26 };

function squareAxes({ x, y }, { ticks, tick, across, up }) {
  const [low, high] = [ticks[0], ticks.at(-1)];
  const middle = (low + high) / 2;
  const text = (words, place) => svg("text", { "text-anchor": "middle", ...place }, words);
  const lines = (at) => `M${x(low)} ${y(at)}H${x(high)}M${x(at)} ${y(low)}V${y(high)}`;
  const isCrowded = ticks.map(tick).join("").length > 24;
  return [
    ...ticks.flatMap((at, i) => [
      svg("path", { class: "grid", d: lines(at) }),
      text(tick(at), { x: x(low) - 8, y: y(at) + 4, "text-anchor": "end" }),
      !(isCrowded && i % 2) && text(tick(at), { x: x(at), y: y(low) + 18 }),
    ]),
    text(across, { x: x(middle), y: y(low) + 34 }),
    text(up, { transform: `translate(10 ${y(middle)}) rotate(-90)` }),
  ];
}

function squarePlot(title, about, axes, { points, draw, describe }) {
  const { side, top, bottom } = SQUARE;
  const widest = SQUARE.digit * Math.max(...axes.ticks.map((at) => axes.tick(at).length));
  const left = Math.max(SQUARE.left, SQUARE.title + widest);
  const right = Math.max(SQUARE.right, widest / 2);
  const [width, height] = [left + side + right, top + side + bottom];
  const share = (value) => (value - axes.ticks[0]) / (axes.ticks.at(-1) - axes.ticks[0]);
  const x = (value) => left + side * share(value);
  const y = (value) => top + side * (1 - share(value));
  const label = `${axes.up} by ${axes.across}`;
  const mark = svg("g");
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    squareAxes({ x, y }, axes),
    draw({ x, y }),
    mark,
  );
  plot.onpointermove = ({ clientX, clientY }) => {
    const pointer = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
    const away = (at) => Math.hypot(x(at.x) - pointer.x, y(at.y) - pointer.y);
    const nearest = points.reduce((best, at) => (away(at) < away(best) ? at : best));
    mark.replaceChildren(svg("circle", { cx: x(nearest.x), cy: y(nearest.y), r: 5 }));
    showTooltip(clientX, clientY, describe(nearest));
  };
  plot.onpointerleave = () => {
    mark.replaceChildren();
    hideTooltip();
  };
  return html("figure.chart.square", {}, html("figcaption", {}, clipped(title), note(about)), plot);
}
