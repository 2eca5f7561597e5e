// For tags and numbers: the galleries of the worst answers, and of labels to check.

function tagCaption({ name, label, answer, path }) {
  return [
    scoredLine("div.row.scored.guess", name, answer),
    clipped(label ? "labelled, not found" : "found, not labelled"),
    fileLine(path),
  ];
}

function numberCaption({ name, label, answer, path }, columns) {
  const line = (selector, title, value) =>
    html(selector, {}, clipped(title), html("span.end", {}, value));
  return [
    columns > 1 && clipped(name),
    line("div.row.scored.guess", "predicted", estimate(answer)),
    line("div.row.scored", "labelled", amount(label)),
    fileLine(path),
  ];
}

function missCards(data) {
  const { run, best, mistakes, held_out } = data;
  const areTags = run.task === "multi_label";
  const pictures = (samples) =>
    gallery(samples, (one) => (areTags ? tagCaption(one) : numberCaption(one, run.classes)));
  const under = areTags
    ? "Under each sample is the tag that is furthest off, with its score."
    : run.classes > 1 && "Under each sample is the column that is furthest off, for its spread.";
  const aboutMistakes = () =>
    joined([
      `${modelName(data)}. Some may be wrong labels.`,
      under,
      heatNote(mistakes, `the picture raised that ${areTags ? "score" : "number"}`),
    ]);
  const aboutSuspects = () =>
    joined([
      "The training samples whose cross-validated answers are furthest from their labels.",
      "Each has a wrong label, or is a hard case.",
      under,
      rankingNote(held_out),
    ]);
  // Cross-validated mistakes are the suspects over again.
  return [
    mistakes?.length &&
      !best.cross_validated &&
      card(
        "mistakes",
        areTags ? "Most confident mistakes" : "Largest errors",
        { about: aboutMistakes() },
        pictures(mistakes),
      ),
    held_out?.suspects.length &&
      card(
        "suspects",
        "Labels that may be wrong",
        { about: aboutSuspects() },
        pictures(held_out.suspects),
      ),
  ];
}
