/* The accuracy's interval, the calibration error and the thresholds. */
#include "page.h"
#include "ranks.h"

SUITE(certainty);

#define TRAIN "runner train tiny.ini run.dir=run train.iters=3 train.lr=0.01 "
#define TEST "runner test run val-images-idx3-ubyte --json "

enum { SAMPLES = 230, CLASSES = 3, BINS = 15 };
enum { THRESHOLD, KEPT, CORRECT };

typedef struct answer {
    double score;
    bool is_right;
} answer;

/* From the logits that the dump hook has written. Sample i is of class i % CLASSES. */
static answer *read_answers(void)
{
    const floats logits = read_floats("logits.f32");
    answer *answers = lasting(SAMPLES * sizeof *answers);

    for (size_t i = 0; i < SAMPLES; i++) {
        const float *row = logits.values + i * CLASSES;
        size_t best = 0;
        double total = 0;

        for (size_t c = 0; c < CLASSES; c++) {
            best = row[c] > row[best] ? c : best;
            total += exp((double)row[c]);
        }
        answers[i] = (answer){exp((double)row[best]) / total, best == i % CLASSES};
    }
    return answers;
}

static double calibration_error(const answer *answers)
{
    double error = 0;

    for (int bin = 0; bin < BINS; bin++) {
        double gap = 0;

        for (const answer *one = answers; one < answers + SAMPLES; one++)
            if (one->score * BINS > bin && one->score * BINS <= bin + 1)
                gap += one->score - one->is_right;
        error += fabs(gap) / SAMPLES;
    }
    return error;
}

/* Each end of Wilson's interval is the accuracy that puts the measured one 1.96 errors away. */
static double standard_errors(double measured, double end)
{
    return (measured - end) / sqrt(end * (1 - end) / SAMPLES);
}

static void assert_counts(const json_t *rows, const answer *answers)
{
    for (size_t row = 0; row < json_array_size(rows); row++) {
        int kept = 0, correct = 0;

        for (const answer *one = answers; one < answers + SAMPLES; one++)
            if (one->score >= field(rows, row, THRESHOLD) - 1e-7) {
                kept++;
                correct += one->is_right;
            }
        assert_near(field(rows, row, KEPT), kept, 0);
        assert_near(field(rows, row, CORRECT), correct, 0);
    }
    cr_assert_geq(json_array_size(rows), 8);
}

Test(certainty, the_scores_and_the_thresholds_follow_their_definitions)
{
    write_idx("val", SAMPLES, CLASSES, 2);
    const char *said = succeeds(TRAIN "&& mkdir page").err;
    const json_t *scores =
        parse_json(succeeds(TEST "hook.dump.enabled=yes --report page/report.html").out);
    const double top1 = number(scores, "top1"), low = number(scores, "top1_low"),
                 high = number(scores, "top1_high");
    const answer *answers = read_answers();

    assert_near(standard_errors(top1, low), 1.959964, 1e-6);
    assert_near(standard_errors(top1, high), -1.959964, 1e-6);
    assert_near(number(scores, "ece"), calibration_error(answers), 1e-7);
    assert_has(said, text("score   top1 %.4f (95%% interval %.4f to %.4f)\n        loss ", top1,
                          low, high));
    assert_has(said, "on 230 validation samples\n");
    assert_lacks(said, "top1_low");
    assert_counts(at(data_of("page"), "validation", "curve"), answers);
    assert_counts(at(data_of("page"), "validation", "thresholds"), answers);
    const json_t *seen = browse("page", "");

    assert_sound(seen);
    assert_has(string(seen, "text"), text("95%% interval %.1f%% to %.1f%%", 100 * low, 100 * high));
    assert_has(string(seen, "text"), text("calibration error is %.3f", number(scores, "ece")));
    assert_has(string(seen, "text"), text("any\t100.0%%\t%.1f%%\t%.0f\n", 100 * top1,
                                          SAMPLES - number(scores, "correct")));
    assert_has(string(seen, "overKept"), "230 samples kept, 100.0%");
}

Test(certainty, a_perfect_score_still_has_an_interval)
{
    assert_has(succeeds("runner train tiny.ini run.dir=run train.epochs=9").err,
               "top1 1.0000 (95% interval 0.8569 to 1.0000)");
}

Test(certainty, ranks_give_the_same_scores)
{
    const char *names[] = {"top1_low", "top1_high", "ece"};

    needs_mpi();
    succeeds(TRAIN);
    const json_t *one = parse_json(succeeds(TEST "train.eval_batch=1").out);
    const json_t *two = parse_json(succeeds(MPIRUN "-n 2 " TEST "train.eval_batch=2").out);

    for (size_t i = 0; i < COUNT(names); i++)
        assert_near(number(two, names[i]), number(one, names[i]), 0);
}
