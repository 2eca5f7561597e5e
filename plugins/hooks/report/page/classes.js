// The confusion matrix and the table of classes.

const MOST_LABELLED = 16;
const CLASS_COLUMNS = {
  name: ["Class", clipped],
  samples: ["Samples", whole],
  precision: ["Precision", percent],
  recall: ["Recall", percent],
  f1: ["F1", percent],
};

function readValidation(validation) {
  const classes = validation.classes.map(([name, samples, predicted, correct]) => {
    const [precision, recall] = [correct / predicted, correct / samples];
    return { name, samples, precision, recall, f1: (2 * correct) / (samples + predicted) };
  });
  const cells = Array.from({ length: validation.cells.length / 3 }, (_, i) => {
    const [label, predicted, count] = validation.cells.slice(3 * i, 3 * i + 3);
    const share = count / classes[label].samples;
    return { label, predicted, count, share, isRight: label === predicted };
  });
  // Mistakes are far fewer than right answers, so they are shaded against the worst of them.
  const worst = cells.reduce((most, cell) => Math.max(most, cell.isRight ? 0 : cell.share), 0.1);
  for (const cell of cells)
    cell.depth = cell.isRight ? cell.share : 0.7 * Math.sqrt(cell.share / worst);
  return { classes, cells };
}

function explainCell(event, classes, { label, predicted, count, share }) {
  showTooltip(
    event.clientX,
    event.clientY,
    [["True: ", html("b", {}, classes[label].name)]],
    [["Predicted: ", html("b", {}, classes[predicted].name)]],
    note(`${counted(count, "sample")}, ${percent(share)} of the true class`),
  );
}

// The classes of the largest mistakes, so that the two of a pair stand together.
function mostConfused({ classes, cells }) {
  const inMistakes = cells.flatMap((cell) => (cell.isRight ? [] : [cell.label, cell.predicted]));
  return [...new Set([...inMistakes, ...classes.keys()])].slice(0, MOST_LABELLED);
}

function labelledMatrix({ classes, cells }, chosen) {
  const byPlace = new Map(cells.map((cell) => [`${cell.label} ${cell.predicted}`, cell]));
  const heading = (index, scope) => html("th", { scope }, clipped(classes[index].name));
  const entry = (label, predicted) => {
    const cell = byPlace.get(`${label} ${predicted}`);
    if (!cell) return html("td");
    return html(
      `td.${cell.isRight ? "right" : "wrong"}${cell.depth > 0.65 ? ".deep" : ""}`,
      {
        style: `--depth: ${Math.max(0.08, cell.depth).toFixed(2)}`,
        onpointermove: (event) => explainCell(event, classes, cell),
        onpointerleave: hideTooltip,
      },
      brief(cell.count),
    );
  };
  const row = (label) =>
    html("tr", {}, heading(label, "row"), chosen.map((predicted) => entry(label, predicted)));
  return html(
    "table.matrix",
    {},
    html("thead", {}, html("tr", {}, html("th"), chosen.map((at) => heading(at, "col")))),
    html("tbody", {}, chosen.map(row)),
  );
}

// Too many classes to label: a map, in which no cell is drawn too small to see or point at.
function matrixMap({ classes, cells }) {
  const side = 1000;
  const pitch = side / classes.length;
  const size = Math.max(pitch, 4);
  const canvas = html("canvas", { width: side, height: side, onpointerleave: hideTooltip });
  const pen = canvas.getContext("2d");
  const theme = getComputedStyle(document.documentElement);
  const [right, wrong] = ["--right", "--wrong"].map((name) => theme.getPropertyValue(name));
  const centre = (index) => (index + 0.5) * pitch;

  for (const { label, predicted, isRight, depth } of [...cells].reverse()) {
    pen.fillStyle = `rgb(${isRight ? right : wrong} / ${0.2 + 0.8 * depth})`;
    pen.fillRect(centre(predicted) - size / 2, centre(label) - size / 2, size, size);
  }
  canvas.onpointermove = (event) => {
    const isNear = (index, offset) =>
      Math.abs(centre(index) - (offset * side) / canvas.clientWidth) <= Math.max(size / 2, 4);
    const { offsetX, offsetY } = event;
    const cell = cells.find((at) => isNear(at.predicted, offsetX) && isNear(at.label, offsetY));
    if (cell) explainCell(event, classes, cell);
    else hideTooltip();
  };
  return canvas;
}

function confusionCard(matrix, data) {
  const { run, validation } = data;
  const listed = matrix.classes.length;
  const isLarge = listed > MOST_LABELLED;
  const chosen = isLarge ? mostConfused(matrix) : [...matrix.classes.keys()];
  const labelled = labelledMatrix(matrix, chosen);
  const holder = html("div.scrolls", {}, labelled);
  const missing = validation.samples - sum(matrix.cells.map((cell) => cell.count));
  const about = joined([
    `${modelName(data)}. Rows are true classes; columns are predictions.`,
    isLarge && `The ${MOST_LABELLED} most confused of ${whole(run.classes)} classes are labelled.`,
    missing && `For size, the smallest counts are left out (${counted(missing, "sample")}).`,
  ]);
  const show = (all) => holder.replaceChildren(all ? matrixMap(matrix) : labelled);
  const control = isLarge && toggle(`map of ${whole(listed)}`, show);
  return card("confusion", "Confusion matrix", { about, control }, holder);
}

function classesCard({ classes }, { run, best, validation }) {
  const about = joined([
    best.cross_validated && "Cross-validated:",
    `${whole(validation.wrong)} of ${counted(validation.samples, "sample")} wrong.`,
    classes.length < run.classes &&
      `Listed are ${whole(classes.length)} of ${whole(run.classes)} classes, chosen by confusion.`,
  ]);
  const { table, control } = sortableTable(classes, CLASS_COLUMNS, "f1");
  return card("classes", "Classes", { about, control }, table);
}
