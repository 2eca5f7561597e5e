/* The metrics that go by class: F1, mean recall and AUROC. */
#include "ranks.h"

SUITE(by_class);

#define TRAIN "runner train tiny.ini run.dir=run "
#define TEST "runner test run/last.safetensors val-images-idx3-ubyte --json "

static const char *const names[] = {"f1", "mean_recall", "auroc"};

static double score_of(const float *logits, int classes, int c)
{
    double total = 0;

    for (int other = 0; other < classes; other++)
        total += exp((double)logits[other] - logits[c]);
    return 1 / total;
}

/* By the definitions, pair by pair. Sample i is of class i % present. */
static void expect_scores(floats logits, int classes, int present, double expected[3])
{
    const int count = (int)logits.count / classes;
    int named = 0;

    for (int c = 0; c < classes; c++) {
        double members = 0, guesses = 0, hits = 0, wins = 0;

        for (int i = 0; i < count; i++) {
            const float *own = logits.values + i * classes;
            int best = 0;

            for (int other = 1; other < classes; other++)
                best = own[other] > own[best] ? other : best;
            members += i % present == c;
            guesses += best == c;
            hits += best == c && i % present == c;
            for (int j = 0; j < count && i % present == c; j++) {
                const double lead =
                    score_of(own, classes, c) - score_of(logits.values + j * classes, classes, c);

                wins += j % present == c ? 0 : lead > 0 ? 1 : lead == 0 ? 0.5 : 0;
            }
        }
        named += members + guesses > 0;
        expected[0] += hits ? 2 * hits / (members + guesses) : 0;
        expected[1] += members ? hits / members / present : 0;
        expected[2] += members ? wins / members / (count - members) / present : 0;
    }
    expected[0] /= named;
}

/* Pictures 0 and 1 are of different classes, so making them alike makes a tie. */
static void write_tied_samples(int count, int classes)
{
    size_t size;

    write_idx("val", count, classes, 2);
    char *bytes = read_bytes("val-images-idx3-ubyte", &size);

    memcpy(bytes + 16 + 64, bytes + 16, 64);
    write_bytes("val-images-idx3-ubyte", bytes, size);
}

Test(by_class, the_scores_follow_their_definitions)
{
    const struct {
        int classes, present;
    } cases[] = {{2, 2}, {5, 5}, {7, 3}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        double expected[3] = {0};

        write_idx("train", 50, cases[i].classes, 1);
        write_tied_samples(41, cases[i].present);
        succeeds("rm -rf run *.f32; " TRAIN "train.iters=2 train.lr=0.004");
        const json_t *tested =
            parse_json(succeeds(TEST "hook.dump.enabled=yes train.eval_batch=1").out);
        const json_t *validated = json_array_get(records("run/metrics.jsonl", "val"), 0);

        expect_scores(read_floats("logits.f32"), cases[i].classes, cases[i].present, expected);
        for (size_t m = 0; m < COUNT(names); m++) {
            cr_assert(expected[m] > 0 && expected[m] < 1);
            assert_near(number(tested, names[m]), expected[m], 1e-12);
            assert_near(number(validated, names[m]), expected[m], 2e-3);
        }
    }
}

Test(by_class, ranks_give_the_same_scores)
{
    needs_mpi();
    write_tied_samples(23, 3);
    succeeds(TRAIN "train.iters=2 train.lr=0.004");
    const json_t *one = parse_json(succeeds(TEST "train.eval_batch=1").out);
    const json_t *two = parse_json(succeeds(MPIRUN "-n 2 " TEST "train.eval_batch=2").out);

    for (size_t m = 0; m < COUNT(names); m++)
        assert_near(number(two, names[m]), number(one, names[m]), 0);
}

Test(by_class, they_can_be_monitored)
{
    const result done = succeeds(TRAIN "train.epochs=9 hook.best_checkpoint.monitor=f1 "
                                       "hook.early_stop.monitor=auroc hook.early_stop.patience=1");

    assert_has(done.err, "by hook 'early_stop'");
    assert_has(done.err, "  auroc: 1.0000  ");
    assert_lacks(done.err, "correct: ");
    fails(2, "no hook produces the metric 'auroc'",
          TRAIN "run.dir=b hook.metrics.auroc=no hook.best_checkpoint.monitor=auroc");
}

Test(by_class, one_class_alone_has_no_auroc)
{
    write_idx("val", 9, 1, 2);
    assert_has(succeeds(TRAIN "hook.best_checkpoint.monitor=auroc").err, "gave no 'auroc'");
}

Test(by_class, auroc_of_very_many_scores_must_be_asked_for)
{
    const char *job = TRAIN
        "train.iters=1 data.classes=10001 model.backbone.pool1=avgpool hook.report.enabled=no";

    write_idx("val", 1000, 3, 2);
    assert_lacks(succeeds("%s", job).err, "auroc");
    assert_has(read_file("run/log.txt"), "hook.metrics.auroc = yes");
    assert_has(succeeds("%s run.dir=b hook.best_checkpoint.monitor=auroc", job).err, "auroc: ");
}
