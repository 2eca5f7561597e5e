// What a threshold on the score buys: fewer answers, of which more are right.

function readThresholds(rows, samples) {
  return rows.map(([score, kept, correct]) => {
    return { score, kept, wrong: kept - correct, share: kept / samples, accuracy: correct / kept };
  });
}

function describeThreshold({ score, kept, share, accuracy }) {
  return [
    html("p", {}, html("b", {}, percent(accuracy)), " right"),
    note(`with a score of ${figure(score)} or more`),
    note(`${counted(kept, "sample")} kept, ${percent(share)}`),
  ];
}

function keptCard(data) {
  const { curve, samples } = data.validation;
  const points = readThresholds(curve, samples).map((row) => {
    const { share, accuracy } = row;
    return { ...row, step: 100 * share, mean: accuracy, low: accuracy, high: accuracy };
  });
  const plot = chart("kept", "Accuracy by share kept", [{ colour: "blue", mostDots: 1, points }], {
    ...IN_PERCENT,
    label: "accuracy of those kept",
    steps: 100,
    across: { label: "share of samples kept, surest first", tick: (share) => `${share}%` },
    describe: describeThreshold,
    about: `${modelName(data)}.`,
  });
  return filled(plot, {}, [calibrationNote(modelScores(data), samples)]);
}

function calibrationNote({ ece }, samples) {
  if (!Number.isFinite(ece)) return null;
  const sentences = [
    `The calibration error is ${ece.toFixed(3)}: on average, a score is`,
    `${(100 * ece).toFixed(1)} percentage points from how often such answers are right.`,
    samples < 1000 && "With so few samples, some of that is chance.",
  ];
  return note(joined(sentences));
}

function thresholdsCard(data) {
  const { thresholds, samples } = data.validation;
  const rows = readThresholds(thresholds, samples)
    .reverse()
    .filter((row, i, all) => row.kept && row.kept !== all[i - 1]?.kept);
  const line = (tag, texts) => html("tr", {}, texts.map((text) => html(tag, {}, text)));
  const figures = ({ score, share, accuracy, wrong }) =>
    line("td", [score ? String(score) : "any", percent(share), percent(accuracy), whole(wrong)]);
  const table = html(
    "table.list",
    {},
    html("thead", {}, line("th", ["Least score", "Kept", "Accuracy", "Mistakes"])),
    html("tbody", {}, rows.map(figures)),
  );
  const about = "Trust the answers that reach a score, and check the rest by hand.";
  return card("thresholds", "Thresholds", { about }, table);
}

// A summary that release 1.0 stored has no thresholds.
function thresholdCards(data) {
  if (!data.validation?.curve) return null;
  return html("div.columns", {}, keptCard(data), thresholdsCard(data));
}
