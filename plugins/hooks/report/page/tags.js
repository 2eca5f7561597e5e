// For a model of tags: a table, and each tag's curve of precision against recall.

const PERCENT_AXIS = { ticks: [0, 0.25, 0.5, 0.75, 1], tick: IN_PERCENT.tick };
const TAG_COLUMNS = {
  name: ["Tag", clipped],
  samples: ["Samples", whole],
  threshold: ["Threshold", (score) => score.toFixed(2)],
  precision: ["Precision", percent],
  recall: ["Recall", percent],
  f1: ["F1", percent],
  ap: ["AP", percent],
};

function readTag({ ap = NaN, ...tag }) {
  const { samples, given, correct } = tag;
  const [precision, recall] = [correct / given, correct / samples];
  return { ...tag, ap, precision, recall, f1: (2 * correct) / (samples + given) };
}

function tagsCard(tags, data) {
  const { samples, wrong } = data.validation;
  const about = joined([
    `${modelName(data)}.`,
    `${whole(samples - wrong)} of ${counted(samples, "sample")} got exactly their own tags.`,
    tags.length < data.run.classes &&
      `Listed are the ${whole(tags.length)} commonest of ${whole(data.run.classes)} tags.`,
  ]);
  const { table, control } = sortableTable(tags, TAG_COLUMNS, "ap");
  return card("tags", "Tags", { about, control }, table);
}

function precisionPlot({ name, samples, given, threshold, precision, recall, ap, curve }) {
  const points = curve.map(([score, kept, correct]) => {
    return { x: correct / samples, y: correct / kept, score, kept };
  });
  const describe = ({ x, y, score, kept }) => [
    html("p", {}, html("b", {}, percent(y)), " precision, ", html("b", {}, percent(x)), " recall"),
    note(`${counted(kept, "sample")} with a score of ${figure(score)} or more`),
  ];
  // Each gain in recall is drawn at the precision that it came with, so the area is the AP.
  const draw = ({ x, y }) => {
    const steps = points.map((at) => `V${y(at.y)}H${x(at.x)}`).join("");
    return [
      svg("path", { class: "range", d: `M${x(0)} ${y(0)}${steps}V${y(0)}` }),
      svg("path", { class: "line", d: `M${x(0)} ${y(points[0].y)}${steps}` }),
      given && svg("circle", { class: "chosen", cx: x(recall), cy: y(precision), r: 6 }),
    ];
  };
  const axes = { ...PERCENT_AXIS, across: "recall", up: "precision" };
  const remark = given ? "" : ", not reached";
  const about = `AP ${percent(ap)} · threshold ${threshold.toFixed(2)}${remark}`;
  return squarePlot(name, about, axes, { points, draw, describe });
}

function tagCards(data) {
  if (!data.validation?.tags) return [];
  const tags = data.validation.tags.map(readTag);
  const drawn = tags.filter((tag) => tag.curve);
  const about = joined([
    "A lower threshold finds more of the samples that have a tag (recall), and fewer of those",
    "that get it are right (precision). The dot is the model's threshold.",
    tags.some((tag) => tag.samples && !tag.curve) && `Here are the ${drawn.length} commonest.`,
  ]);
  const plots = html("div.plots", {}, drawn.map(precisionPlot));
  return [
    tagsCard(tags, data),
    drawn.length && card("precision", "Precision and recall", { about }, plots),
  ];
}
