/* The standard hooks. */
#include "support.h"

SUITE(hooks);

#define TINY "runner train tiny.ini run.dir=run "

static json_t *score(const char *arguments)
{
    return parse_json(succeeds("runner test tiny.ini --json --weights %s", arguments).out);
}

Test(hooks, checkpoint_keeps_the_newest)
{
    succeeds(TINY "train.epochs=11 hook.checkpoint.interval=2 && ls run >listing");
    assert_same(read_file("listing"),
                "best.safetensors\nconfig.ini\nepoch_10.safetensors\n"
                "epoch_11.safetensors\nepoch_8.safetensors\n"
                "last.safetensors\nlog.txt\nmetrics.jsonl\nmodel.safetensors\n"
                "report.html\n");
    succeeds("rm -r run; " TINY "hook.checkpoint.unit=iter hook.checkpoint.interval=5 "
             "hook.checkpoint.begin=3 hook.checkpoint.save_last=no hook.checkpoint.keep=0");
    assert_same(succeeds("ls -v run | grep iter | xargs").out,
                "iter_3.safetensors iter_8.safetensors iter_13.safetensors\n");
}

/* The peak is at epoch 2, which no periodic save holds, and older files are deleted after it. */
static void assert_best_has_its_score(const char *job)
{
    succeeds("rm -rf run; runner train %s run.dir=run train.epochs=6 hook.ema.momentum=0.2 "
             "hook.script.scores=0,1,0,0,0,0 hook.best_checkpoint.monitor=score "
             "hook.checkpoint.interval=3 hook.checkpoint.keep=1",
             job);
    const json_t *stored = parse_json(succeeds("runner inspect --json run/best.safetensors").out);
    const double fresh = number(score("run/best.safetensors"), "loss");

    cr_assert(!exists("run/epoch_3.safetensors"));
    assert_near(number(stored, "epoch"), 2, 0);
    assert_near(number(json_object_get(stored, "scores"), "loss"), fresh, 0);
    assert_near(number(json_array_get(records("run/metrics.jsonl", "val"), 1), "loss"), fresh, 0);
}

Test(hooks, a_stored_score_is_that_of_the_file_in_any_hook_order)
{
    const char *hooks[] = {"ema", "metrics", "best_checkpoint"};
    const char *orders[] = {"012", "021", "102", "120", "201", "210"};

    assert_best_has_its_score("tiny.ini");
    /* Sections count only among equal priorities, so priorities can give every order they can. */
    for (size_t i = 0; i < COUNT(orders); i++) {
        const char *config = "[config]\nbase = tiny.ini\n[hook.checkpoint]\npriority = 15\n";

        for (int place = 0; place < 3; place++)
            config = text("%s[hook.%s]\npriority = %d\n", config, hooks[orders[i][place] - '0'],
                          10 * place);
        write_file("order.ini", config);
        assert_best_has_its_score("order.ini");
    }
}

Test(hooks, one_that_cannot_be_loaded_is_refused_with_the_valid_names)
{
    const result done = exits(2, TINY "hook.mystery.enabled=yes");

    assert_has(done.err, "no hook named 'mystery'");
    assert_has(done.err, " checkpoint,");
    assert_has(done.err, " timer,");
    succeeds("mkdir own; echo text >own/broken.so");
    fails(2, "own/broken.so", TINY "--plugin-dir own hook.broken.enabled=yes");
    cr_assert(!exists("run"));
}

Test(hooks, watching_a_metric_that_nobody_produces_is_refused)
{
    fails(2, "'top_1'; did you mean 'top1'? (valid: samples, correct, top1, ",
          TINY "hook.early_stop.monitor=top_1");
    fails(2, "takes validation data", TINY "data.val= hook.early_stop.monitor=top1");
    fails(2, "set rule to greater or less", TINY "hook.best_checkpoint.monitor=samples");
    fails(2, "needs validation data", TINY "data.val= hook.evaluation.interval=2");
    cr_assert(!exists("run/last.safetensors"));
    succeeds(TINY "data.val= hook.best_checkpoint.monitor=top1"); /* release 1.0's default */
    succeeds(TINY "data.val= train.epochs=3 --resume");
    cr_assert(!exists("run/best.safetensors"));
}

Test(hooks, early_stop)
{
    const struct {
        const char *options;
        int validations;
    } cases[] = {
        {"scores=1,1.25,1.5,1.5,1.5,9 hook.early_stop.min_delta=0.25", 5},
        {"scores=1,1,1,0,0,9 hook.early_stop.min_delta=0", 5},
        {"scores=0.5,0.501,0.502,0.503,0.504,0.505", 6},
        {"scores=0.5,0.6,0.6,0.6,0.6,0.6", 4},
        {"scores=3,2,2,2,9,9 hook.early_stop.rule=less", 4},
        {"scores=1,2,3,4,5,6 hook.early_stop.stopping_threshold=2", 3},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        succeeds("rm -rf run; " TINY "train.epochs=6 hook.early_stop.monitor=score "
                 "hook.early_stop.patience=2 hook.script.%s",
                 cases[i].options);
        cr_assert_eq((int)json_array_size(records("run/metrics.jsonl", "val")),
                     cases[i].validations, "%s", cases[i].options);
    }
}

Test(hooks, ema_follows_its_formulas)
{
    const struct {
        const char *options;
        double momenta[4];
    } cases[] = {
        {"momentum=0.25", {1, 0.25, 0.25, 0.25}},
        {"momentum=0.25 hook.ema.begin=3", {1, 1, 1, 0.25}},
        {"momentum=0.25 hook.ema.interval=2", {1, 0, 0.25, 0}},
        {"kind=swa", {1, 0.5, 1.0 / 3, 0.25}},
        {"kind=annealed hook.ema.gamma=2 hook.ema.momentum=0.45", {1, 2.0 / 3, 0.5, 0.45}},
    };

    succeeds("runner train tiny.ini run.dir=plain train.iters=4 hook.checkpoint.unit=iter "
             "hook.checkpoint.keep=0");
    for (size_t i = 0; i < COUNT(cases); i++) {
        double average = 0;

        succeeds("rm -rf run; " TINY "train.iters=4 hook.evaluation.unit=iter hook.ema.%s",
                 cases[i].options);
        for (int step = 0; step < 4; step++)
            average +=
                cases[i].momenta[step] *
                (read_tensor(text("plain/iter_%d.safetensors", step + 1), "fc.bias").values[0] -
                 average);
        assert_near(read_tensor("run/last.safetensors", "fc.bias").values[0], average, 1e-7);
        assert_near(largest_difference(read_tensor("run/last.safetensors", "live/fc.weight"),
                                       read_tensor("plain/last.safetensors", "fc.weight")),
                    0, 0);
        assert_near(largest_difference(read_tensor("run/last.safetensors", "bn1.running_var"),
                                       read_tensor("plain/last.safetensors", "bn1.running_var")),
                    0, 0);
    }
}

Test(hooks, metrics_match_a_count_made_from_the_logits)
{
    enum { SAMPLES = 61, CLASSES = 7 };
    int correct = 0, in_top3 = 0, hits[CLASSES] = {0}, guesses[CLASSES] = {0};
    double loss = 0;

    write_idx("train", 50, CLASSES, 1);
    write_idx("val", SAMPLES, CLASSES, 2);
    succeeds(TINY "train.iters=6");
    const json_t *scores = score("run/last.safetensors hook.dump.enabled=yes hook.metrics.top_k=3");
    const float *logits = read_floats("logits.f32").values;

    for (int i = 0; i < SAMPLES; i++, logits += CLASSES) {
        int better = 0, best = 0;
        double total = 0;

        for (int c = 0; c < CLASSES; c++) {
            better += logits[c] > logits[i % CLASSES];
            best = logits[c] > logits[best] ? c : best;
            total += exp((double)logits[c]);
        }
        correct += better == 0;
        in_top3 += better < 3;
        hits[best] += better == 0;
        guesses[best]++;
        loss += log(total) - logits[i % CLASSES];
    }
    cr_assert(correct > 0 && correct < in_top3 && in_top3 < SAMPLES);
    assert_near(number(scores, "samples"), SAMPLES, 0);
    assert_near(number(scores, "correct"), correct, 0);
    assert_near(number(scores, "top1"), (double)correct / SAMPLES, 0);
    assert_near(number(scores, "top3"), (double)in_top3 / SAMPLES, 0);
    assert_near(number(scores, "loss"), loss / SAMPLES, 1e-9);
    for (int c = 0; c < CLASSES; c++) {
        const json_t *row = json_array_get(json_object_get(scores, "classes"), c);
        const int samples = (SAMPLES - c + CLASSES - 1) / CLASSES;

        assert_near(number(row, "recall"), (double)hits[c] / samples, 1e-12);
        assert_near(number(row, "precision"), guesses[c] ? (double)hits[c] / guesses[c] : 0, 1e-12);
        assert_near(number(row, "f1"), 2.0 * hits[c] / (samples + guesses[c]), 1e-12);
    }
    const json_t *cell;
    size_t at;

    json_array_foreach(json_object_get(scores, "confusion"), at, cell)
        guesses[string(cell, "predicted")[0] - '0'] -= (int)number(cell, "count");
    for (int c = 0; c < CLASSES; c++)
        cr_assert_eq(guesses[c], 0);
    assert_has(succeeds("runner test tiny.ini --weights run/last.safetensors").out,
               "label \\ predicted");
}

Test(hooks, scores_do_not_depend_on_the_batch_size)
{
    write_idx("val", 499, 3, 2);
    succeeds(TINY "train.iters=3");
    const json_t *single = score("run/last.safetensors train.eval_batch=1");

    for (int size = 7; size <= 256; size += 249) {
        const json_t *batched = score(text("run/last.safetensors train.eval_batch=%d", size));

        assert_near(number(batched, "correct"), number(single, "correct"), 0);
        assert_near(number(batched, "loss"), number(single, "loss"), 1e-6);
    }
}

Test(hooks, two_classes_train_with_the_defaults_and_have_no_top_k)
{
    write_idx("train", 50, 2, 1);
    write_idx("val", 23, 2, 2);
    succeeds(TINY "train.epochs=4");
    cr_assert_geq(number(score("run/last.safetensors"), "top1"), 0.9);
    cr_assert_null(json_object_get(score("run/last.safetensors"), "top5"));
    cr_assert_null(json_object_get(score("run/last.safetensors hook.metrics.top_k=2"), "top2"));
}

Test(hooks, logger_writes_plain_lines_in_a_pipe)
{
    const result done = succeeds(TINY "hook.logger.interval=3 hook.logger.window=2");

    assert_has(done.err, "Epoch(train) [2][6/7]  lr: 2.0000e-02  eta: 0:00:0");
    assert_has(done.err, "Epoch(val) [2][3/3]  samples: 23");
    assert_has(read_file("run/log.txt"), "seconds spent: data ");
    assert_has(read_file("run/log.txt"), "; hooks: metrics ");
    assert_lacks(done.err, "\r");
    assert_has(read_file("run/log.txt"), "Epoch(train) [2][6/7]");
    succeeds("runner train tiny.ini run.dir=raw hook.logger.interval=1 hook.logger.window=1");
    const json_t *raw = records("raw/metrics.jsonl", "train");
    const json_t *third = json_array_get(records("run/metrics.jsonl", "train"), 2);
    double epoch_loss = 0;

    assert_near(number(third, "iter"), 10, 0);
    assert_near(number(third, "epoch"), 2, 0);
    assert_near(number(third, "loss"),
                (number(json_array_get(raw, 8), "loss") + number(json_array_get(raw, 9), "loss")) /
                    2,
                1e-12);
    for (int i = 0; i < 7; i++)
        epoch_loss += number(json_array_get(raw, 7 + i), "loss") * (i < 6 ? 8 : 2) / 50;
    assert_near(number(json_array_get(records("run/metrics.jsonl", "epoch"), 1), "loss"),
                epoch_loss, 1e-6);
}

Test(hooks, timer_charges_a_hook_for_its_own_time)
{
    succeeds(TINY "hook.sabotage.action=wait & until [ -e waiting ]; do sleep 0.01; done; "
                  "sleep 0.3; rm waiting; wait $!");
    cr_assert_geq(number_after(read_file("run/log.txt"), ", sabotage "), 0.29);
}

Test(hooks, logger_draws_a_bar_on_a_terminal)
{
    const result done = succeeds("TERM=xterm script -qec '" TINY "' /dev/null");

    assert_has(done.out, "Epoch(train) [1][1/7] [#..");
    assert_has(done.out, "..]  eta: ");
    assert_has(done.out, "\r\033[K");
    assert_lacks(done.out, "[1][7/7]  lr");
    assert_has(read_file("run/log.txt"), "[1][7/7]  lr");
    assert_lacks(read_file("run/log.txt"), "\033");
}

Test(hooks, a_forward_pass_of_a_hook_disturbs_nothing)
{
    succeeds(
        "runner train tiny.ini run.dir=plain hook.dump.enabled=yes && mv logits.f32 plain.f32");
    succeeds(TINY "hook.dump.again=yes && cmp logits.f32 plain.f32 && rm *.f32");
    assert_near(checkpoint_difference("run/last.safetensors", "plain/last.safetensors", false), 0,
                0);
    score("run/last.safetensors hook.dump.again=yes");
    succeeds("cmp again.f32 logits.f32");
}

Test(hooks, the_guarded_back_end_faults_when_the_host_touches_its_memory)
{
    succeeds("runner train tiny.ini run.backend=cpu hook.sabotage.action=touch");
    fails(1, "hook 'sabotage' crashed (invalid memory access)",
          "runner train tiny.ini run.backend=guarded hook.sabotage.action=touch");
}

Test(hooks, savers_listed_twice_have_files_of_their_own)
{
    succeeds(TINY
             "train.epochs=4 hook.checkpoint.keep=1 hook.mile.type=checkpoint hook.mile.interval=2 "
             "hook.least.type=best_checkpoint hook.least.monitor=loss");
    assert_same(succeeds("ls run | sed -n 's/.safetensors//p' | xargs").out,
                "best epoch_4 last least mile_epoch_2 mile_epoch_4 model\n");
}
