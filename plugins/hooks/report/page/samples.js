// The galleries: mistakes, labels to check, and a training batch.

function pictureOf(picture, { name, label, path }) {
  if (!picture?.url) return html("div.picture.note", {}, picture?.absent);
  const selector = picture.url.startsWith("data:image/bmp") ? "img.picture.coarse" : "img.picture";
  const image = html(selector, { src: picture.url, alt: name ?? label, title: path });
  return picture.aspect ? clipPlayer(picture, image) : image;
}

// A sample with a heat map has it beside its picture.
function gallery(samples, caption) {
  const entry = (sample) => {
    const pictures = sample.heat ? [sample.picture, sample.heat] : [sample.picture];
    return html(
      sample.heat ? "figure.pair" : "figure",
      {},
      pictures.map((picture) => pictureOf(picture, sample)),
      html("figcaption", {}, caption(sample)),
    );
  };
  const areStrips = samples.some((sample) => sample.picture?.panels > 1);
  const areClips = samples.some((sample) => sample.picture?.aspect);
  const kind = areClips ? ".clips" : areStrips ? ".strips" : "";
  return html(`div.gallery${kind}`, {}, samples.map(entry));
}

const shortName = (path) => path.split("/").at(-1).replace(/^.*#(\d+)$/, "sample $1");
const fileLine = (path) => html("span.note.clipped", { title: path }, shortName(path));
const scoredLine = (selector, name, score) =>
  html(selector, {}, clipped(name), html("span.end", {}, percent(score)));

function heatNote(mistakes, where) {
  const mapped = mistakes.filter((one) => one.heat).length;
  return joined([
    mapped && `A heat map is yellow where ${where}.`,
    mapped && mapped < mistakes.length && `To save time, only the first ${whole(mapped)} have one.`,
  ]);
}

function mistakesCard(data) {
  const { best, held_out } = data;
  // Cross-validated mistakes are training samples, of which the suspects are a part.
  const above = new Set(best?.cross_validated ? held_out.suspects.map((one) => one.sample) : []);
  const mistakes = data.mistakes?.filter((one) => !above.has(one.sample));
  if (!mistakes?.length) return null;
  const about = joined([
    `${modelName(data)}.`,
    above.size ? "Those shown above are left out." : "Some may be wrong labels.",
    heatNote(mistakes, "the model found its evidence"),
  ]);
  const caption = ({ label, predicted, confidence, path }) => [
    scoredLine("div.row.scored.guess", predicted, confidence),
    clipped(`labelled ${label}`),
    fileLine(path),
  ];
  const title = above.size ? "Further mistakes" : "Most confident mistakes";
  return card("mistakes", title, { about }, gallery(mistakes, caption));
}

function rankingNote({ listed, samples }) {
  const which = listed < samples ? "the first" : "all";
  return `suspects.csv ranks ${which} ${counted(listed, "sample")}.`;
}

function suspectsCard({ held_out }) {
  if (!held_out?.suspects.length) return null;
  const { samples, wrong, suspects } = held_out;
  const about = joined([
    `Cross-validation disagrees with the labels of ${whole(wrong)} of`,
    `${counted(samples, "training sample")}.`,
    suspects.length < wrong ? `Here are the ${suspects.length} most doubtful.` : "",
    "Each has a wrong label, or is a hard case.",
    "Under it are the suggested label and the given one, with their scores.",
    rankingNote(held_out),
  ]);
  const caption = ({ label, predicted, confidence, label_score, path }) => [
    scoredLine("div.row.scored.guess", `${predicted}?`, confidence),
    scoredLine("div.row.scored", label, label_score),
    fileLine(path),
  ];
  return card("suspects", "Labels that may be wrong", { about }, gallery(suspects, caption));
}

function batchCard({ batch }) {
  if (!batch) return null;
  const about = `From step ${whole(batch.step)}, as the model saw them after augmentation.`;
  const pictures = gallery(batch.samples, ({ label }) => clipped(label));
  return card("batch", "Training samples", { about }, pictures);
}
