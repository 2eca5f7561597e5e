// For a regression: a table of errors, and each column's answers against its true numbers.

const NUMBER_COLUMNS = {
  name: ["Column", clipped],
  mae: ["MAE", estimate],
  rmse: ["RMSE", estimate],
  r2: ["R²", (r2) => r2.toFixed(3)],
};

function scatterPlot({ name, mae, r2, points: numbers }) {
  const points = Array.from({ length: numbers.length / 2 }, (_, i) => {
    return { x: numbers[2 * i], y: numbers[2 * i + 1] };
  });
  const { ticks } = linearAxis(numbers, {});
  const [low, high] = [ticks[0], ticks.at(-1)];
  const describe = ({ x, y }) => [
    html("p", {}, "predicted ", html("b", {}, amount(y))),
    note(`true ${amount(x)}`),
  ];
  const draw = ({ x, y }) => [
    svg("path", { class: "cursor", d: `M${x(low)} ${y(low)}L${x(high)} ${y(high)}` }),
    ...points.map((at) => svg("circle", { class: "dot", cx: x(at.x), cy: y(at.y), r: 3 })),
  ];
  const axes = { ticks, tick: amount, across: "true", up: "predicted" };
  const about = `R² ${r2.toFixed(3)} · MAE ${estimate(mae)}`;
  return squarePlot(name, about, axes, { points, draw, describe });
}

function numberCards(data) {
  const { columns, samples } = data.validation ?? {};
  if (!columns?.length) return null;
  const drawn = columns.filter((column) => column.points);
  const shown = drawn[0].points.length / 2;
  const aboutPlots = joined([
    `${modelName(data)}. A right answer lies on the dashed line.`,
    shown < samples && `Shown are ${whole(shown)} of ${whole(samples)} samples.`,
    drawn.length < data.run.classes && `These are the first ${drawn.length} columns.`,
  ]);
  const about = joined([
    "MAE and RMSE are in each column's own units.",
    "R² is 1 for exact answers, and 0 for always answering the mean.",
    columns.length < data.run.classes && `Listed are the first ${whole(columns.length)} columns.`,
  ]);
  const plots = html("div.plots", {}, drawn.map(scatterPlot));
  const { table, control } = sortableTable(columns, NUMBER_COLUMNS, "r2");
  return html(
    drawn.length > 2 ? "div.columns.stacked" : "div.columns",
    {},
    card("scatter", "Predicted against true", { about: aboutPlots }, plots),
    card("errors", "Errors", { about, control }, table),
  );
}
