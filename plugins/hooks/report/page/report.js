// The page's sections, from top to bottom. Each is left out if it has nothing to show.

const STATES = {
  running: "Training",
  finished: "Finished",
  stopped: "Stopped",
  failed: "Failed",
  tested: "Tested",
};
const CLOCKS = { data: "Waiting for data", compute: "Computing", saving: "Saving checkpoints" };

// The score that has an interval, the nouns for the model's outputs, and the cards of its answers.
const TASKS = {
  single_label: {
    headline: "top1",
    loss: "cross-entropy",
    nouns: ["class", "classes"],
    cards: (data) => [
      classCards(data),
      thresholdCards(data),
      ...(data.best?.cross_validated
        ? [suspectsCard(data), mistakesCard(data)]
        : [mistakesCard(data), suspectsCard(data)]),
    ],
  },
  multi_label: {
    headline: "map",
    loss: "binary cross-entropy",
    nouns: ["tag"],
    cards: (data) => [...tagCards(data), ...missCards(data)],
  },
  regression: {
    headline: "r2",
    loss: "squared error, standardised",
    nouns: ["number"],
    cards: (data) => [numberCards(data), ...missCards(data)],
  },
};

const isAccuracy = (name) => /^top\d+$/.test(name);
const scoreText = (name, value, digits) =>
  isAccuracy(name) || name === "map" ? percent(value, digits) : figure(value);
const scoreNames = (curves) =>
  Object.keys(curves).flatMap((key) => key.match(/^val\/(.*)/)?.[1] ?? []);

const isTest = (run) => run.state === "tested";
const hasSteps = (run) => !isTest(run) && run.step[1] > 0;

// The headline, the matrix, the classes, the thresholds and the mistakes are all about this model.
function modelName({ run, best: { file, step, cross_validated } }) {
  if (cross_validated) return "Cross-validated on the training samples";
  if (isTest(run)) return file;
  if (!hasSteps(run) && run.state === "finished") return "model.safetensors";
  return `${file ?? "The latest validated model"}, step ${whole(step)}`;
}

// The counts give top1 even without the metrics hook.
function countedScores({ task }, { samples, wrong } = {}) {
  return task === "single_label" ? { top1: 1 - wrong / samples } : {};
}

// Under their usual names.
function crossValidatedScores({ run, held_out: { samples, wrong, scores } }) {
  const own = Object.entries(scores).filter(([name]) => name.startsWith("cv_"));
  const renamed = own.map(([name, value]) => [name.slice("cv_".length), value]);
  return { ...countedScores(run, { samples, wrong }), ...Object.fromEntries(renamed) };
}

function modelScores(data) {
  if (data.best.cross_validated) return crossValidatedScores(data);
  return { ...countedScores(data.run, data.validation), ...data.best.scores };
}

function topSection({ run }) {
  const [channels, frames, height, width] = run.input;
  const [train, val] = run.samples;
  const facts = [
    counted(run.classes, ...TASKS[run.task].nouns),
    isTest(run) ? counted(val, "sample") : counted(train, "training sample"),
    val && !isTest(run) && `${whole(val)} for validation`,
    `${frames > 1 ? `${frames} frames of ` : ""}${channels} × ${height} × ${width}`,
    hasSteps(run) && `batch ${whole(run.batch)}`,
    run.ranks > 1 && `${run.ranks} ranks`,
  ];
  const style = { dateStyle: "medium", timeStyle: "medium" };
  const when = new Date(1000 * run.updated).toLocaleString("en-GB", style);
  const isRunning = run.state === "running";
  return html(
    "header",
    { id: "top" },
    html(
      "div.row",
      {},
      html("h1", {}, run.name),
      html(`span.state.${run.state}`, {}, STATES[run.state]),
      html("time.note.end", {}, isRunning ? `As of ${when}; reload for the latest` : when),
    ),
    note(joined(facts, " · ")),
    isRunning && bar(run.step[0] / run.step[1]),
  );
}

function errorCard({ run }) {
  if (run.state !== "failed") return null;
  return card("error", "The run failed", {}, html("code", {}, run.error));
}

function tile(id, title, value, ...details) {
  const notes = details.filter(Boolean).map(note);
  return html("div.card", { id }, note(title), html("p.value", {}, value), notes);
}

function intervalOf(scores, name) {
  const ends = [scores[`${name}_low`], scores[`${name}_high`]];
  if (!ends.every(Number.isFinite)) return null;
  return `95% interval ${ends.map((end) => scoreText(name, end)).join(" to ")}`;
}

function bestTile(data) {
  const { run, best, curves } = data;
  if (!best || best.cross_validated) return null;
  const scores = modelScores(data);
  const names = [...scoreNames(curves), TASKS[run.task].headline];
  const name = names.find((score) => Number.isFinite(scores[score]));
  if (!name) return null;
  const value = scoreText(name, scores[name], 2);
  const set = scores.training_samples ? "On training samples" : isTest(run) ? "Test" : "Validation";
  return tile("best", `${set}, ${name}`, value, intervalOf(scores, name), modelName(data));
}

function crossValidatedTile(data) {
  const { run, held_out } = data;
  if (!held_out) return null;
  const scores = crossValidatedScores(data);
  const name = TASKS[run.task].headline;
  if (!Number.isFinite(scores[name])) return null;
  const basis =
    held_out.step === run.step[0]
      ? `on ${counted(held_out.samples, "training sample")}; the model has learnt from all of them`
      : `of the model at step ${whole(held_out.step)}`;
  const value = scoreText(name, scores[name], 2);
  return tile("cross", `Cross-validated, ${name}`, value, intervalOf(scores, name), basis);
}

function leakCard({ best }) {
  const seen = best?.scores?.training_samples;
  if (!seen) return null;
  const about = `${whole(seen)} of the samples scored were trained on.`;
  return card("leak", "These scores are too good", { about });
}

function lossTile({ curves }) {
  const recent = pointsOf(curves["train/loss"]).slice(-10);
  if (!recent.length) return null;
  const steps = sum(recent.map((point) => point.count));
  const mean = sum(recent.map((point) => point.mean * point.count)) / steps;
  return tile("recent", "Training loss", figure(mean), `over the last ${counted(steps, "step")}`);
}

function tiles(data) {
  const { step, epoch, eta, state } = data.run;
  const { total } = data.time;
  if (isTest(data.run)) {
    const loss = data.best.scores.loss;
    const kind = TASKS[data.run.task].loss;
    const lossTile = Number.isFinite(loss) && tile("loss", "Loss", figure(loss), kind);
    return html("div", { id: "tiles" }, bestTile(data), lossTile);
  }
  const epochs = epoch[1] ? `, epoch ${whole(epoch[0])} of ${whole(epoch[1])}` : "";
  const pace =
    state === "running" && eta !== undefined
      ? `about ${duration(eta)} left`
      : step[0] && `${duration(total / step[0])} a step, all told`;
  return html(
    "div",
    { id: "tiles" },
    bestTile(data),
    crossValidatedTile(data),
    lossTile(data),
    hasSteps(data.run) && tile("steps", "Steps", whole(step[0]), `of ${whole(step[1])}${epochs}`),
    tile("elapsed", "Time", duration(total), pace),
  );
}

function skippedCard({ skipped: { train, val }, unreadable }) {
  const files = Object.keys(unreadable);
  if (!train && !val && !files.length) return null;
  const about = joined([
    train && `Training has passed over a sample ${counted(train, "time")}.`,
    val && `The latest validation left out ${counted(val, "sample")}.`,
    "Up to 100 files are named here.",
  ]);
  const items = files.map((file) => html("li", {}, html("code", {}, file)));
  return card("skipped", "Skipped files", { about }, html("ul.scrolls", {}, items));
}

function charts({ run, curves }) {
  if (!hasSteps(run)) return null;
  const steps = Math.max(1, run.step[0]);
  const series = (key, name, colour) => {
    const mostDots = key.startsWith("val/") ? 30 : 1;
    return { name, colour, mostDots, points: pointsOf(curves[key]) };
  };
  const score = (name, i = 0) => series(`val/${name}`, name, i ? "green" : "amber");
  const losses = [
    series("train/loss", "training", "blue"),
    series("val/loss", "validation", "amber"),
  ];
  const rates = [series("train/lr", "rate", "blue")];
  const accuracies = scoreNames(curves).filter(isAccuracy).map(score);
  const { headline } = TASKS[run.task];
  const leads = !isAccuracy(headline) && scoreNames(curves).includes(headline);
  const others = scoreNames(curves).filter((name) => {
    return name !== "loss" && name !== headline && !isAccuracy(name);
  });
  const upToOne = { steps, ceiling: 1, label: `validation ${headline}` };
  const inPercent = { ...IN_PERCENT, label: "validation accuracy" };
  const main = [
    chart("loss", "Loss", losses, { steps, label: "loss", fromZero: true }),
    accuracies.length && chart("accuracy", "Accuracy", accuracies, { steps, ...inPercent }),
    leads && chart("headline", headline, [score(headline)], upToOne),
    chart("rate", "Learning rate", rates, { steps, label: "rate", fromZero: true }),
  ];
  const further = others
    .filter((name) => curves[`val/${name}`].length > 1)
    .map((name, i) => chart(`score${i}`, name, [score(name)], { steps, label: name }));
  return [
    html("div.columns", { id: "curves" }, main),
    further.length && html("div.columns", { id: "scores" }, further),
  ];
}

function classCards(data) {
  if (!data.validation) return null;
  const matrix = readValidation(data.validation);
  return html("div.columns", {}, confusionCard(matrix, data), classesCard(matrix, data));
}

function timeCard({ time: { total, core, hooks } }) {
  const row = (selector, name, seconds) =>
    html(
      selector,
      {},
      html("td", {}, clipped(name)),
      html("td", {}, duration(seconds)),
      html("td", {}, percent(seconds / total, 2)),
      html("td.wide", {}, bar(seconds / total)),
    );
  const inHooks = sum(Object.values(hooks));
  const rows = [
    ...Object.entries(core).map(([name, seconds]) => row("tr", CLOCKS[name] ?? name, seconds)),
    row("tr", "Hooks", inHooks),
    ...Object.entries(hooks).sort((a, b) => b[1] - a[1]).map((hook) => row("tr.part", ...hook)),
    row("tr", "Other", Math.max(0, total - sum(Object.values(core)) - inHooks)),
  ];
  const about = "Training and validation, over every resume.";
  return card("time", "Where the time went", { about }, html("table.list", {}, rows));
}

function configCard({ config }) {
  if (!config) return null;
  const parts = config.replace(/^(;.*\n+)+/, "").split(/^(\[.*\])$/m);
  const marked = parts.map((part, i) => (i % 2 ? html("b", {}, part) : part));
  const text = html("pre.scrolls", { tabindex: 0 }, marked);
  return card("config", "Config", { about: "As resolved; also in config.ini." }, text);
}

function showReport(data) {
  const page = html(
    "main",
    {},
    topSection(data),
    errorCard(data),
    tiles(data),
    leakCard(data),
    skippedCard(data),
    charts(data),
    TASKS[data.run.task].cards(data),
    batchCard(data),
    !isTest(data.run) && html("div.columns", {}, timeCard(data), configCard(data)),
  );
  document.title = `${data.run.name} · ${STATES[data.run.state]}`;
  document.querySelector("main").replaceWith(page);
}

showReport(JSON.parse(document.getElementById("data").textContent));
