/* The scores of tags and numbers, against figures worked out from the C API's answers. */
#include "job.h"
#include "ranks.h"

TASK_SUITE(task_figures);

static json_t *tested(const char *job, const char *flags)
{
    return parse_json(succeeds("runner test run %s_val.csv --json %s", job, flags).out);
}

static json_t *row_in(const json_t *scores, const char *table, int row)
{
    return json_array_get(json_object_get(scores, table), (size_t)row);
}

typedef struct finds {
    double given, correct;
} finds;

static finds finds_from(double least, const json_t *said, int tag)
{
    finds found = {0};

    for (int i = 0; i < VALIDATED; i++) {
        found.given += answer_in(said, i, tag) >= least;
        found.correct += answer_in(said, i, tag) >= least && has_tag(TRAINED + i, tag);
    }
    return found;
}

/* The mean, over the samples that have the tag, of the precision down to each. */
static double average_precision(const json_t *said, int tag)
{
    double sum = 0;

    for (int i = 0; i < VALIDATED; i++) {
        const finds found = finds_from(answer_in(said, i, tag), said, tag);

        sum += has_tag(TRAINED + i, tag) * found.correct / found.given;
    }
    return sum / finds_from(0, said, tag).correct;
}

static double cross_entropy(double score, bool has)
{
    return -log(has ? score : 1 - score);
}

static void assert_headline(const char *said, const json_t *scores, const char *name)
{
    const double low = number(scores, text("%s_low", name));
    const double high = number(scores, text("%s_high", name)), score = number(scores, name);

    cr_assert(low < score && score < high && high <= 1, "%g %g %g", low, score, high);
    assert_has(said,
               text("score   %s %.4f (95%% interval %.4f to %.4f)\n", name, score, low, high));
}

Test(task_figures, tags_with_a_tie_and_a_tag_that_no_sample_has)
{
    succeeds("cp pictures/060.png pictures/061.png");
    const char *closing = succeeds("runner train tags.ini run.dir=run").err;
    const json_t *said = ask_library("run", "pictures"), *scores = tested("tags", "");
    double map = 0, f1 = 0, named = 0, loss = 0;

    for (int tag = 0; tag < TAGS; tag++) {
        const json_t *row = row_in(scores, "tags", tag);
        const finds found = finds_from(threshold_in("run/model.safetensors", tag), said, tag);
        const double samples = finds_from(0, said, tag).correct;

        assert_near(number(row, "threshold"), threshold_in("run/model.safetensors", tag), 0);
        assert_near(number(row, "precision"), found.correct / fmax(1, found.given), 1e-12);
        assert_near(number(row, "recall"), found.correct / fmax(1, samples), 1e-12);
        f1 += 2 * found.correct / fmax(1, samples + found.given);
        named += samples + found.given > 0;
        map += tag == RARE ? 0 : average_precision(said, tag) / 2;
        for (int i = 0; i < VALIDATED; i++)
            loss += cross_entropy(answer_in(said, i, tag), has_tag(TRAINED + i, tag));
    }
    cr_assert(json_is_null(json_object_get(row_in(scores, "tags", RARE), "ap")));
    assert_near(number(scores, "map"), map, 1e-12);
    assert_near(number(scores, "f1"), f1 / named, 1e-12);
    assert_near(number(scores, "loss"), loss / (TAGS * VALIDATED), 1e-6);
    assert_headline(closing, scores, "map");
    assert_has(closing, text("        f1 %.4f, loss ", f1 / named));
}

Test(task_figures, numbers_in_the_users_units)
{
    const char *closing = succeeds("runner train numbers.ini run.dir=run").err;
    const json_t *said = ask_library("run", "pictures"), *scores = tested("numbers", "");
    double mae = 0, rmse = 0, r2 = 0;

    for (int column = 0; column < NUMBERS; column++) {
        double absolute = 0, squared = 0, mean = 0, square = 0;

        for (int i = 0; i < VALIDATED; i++) {
            const double truth = number_of(TRAINED + i, column);

            absolute += fabs(answer_in(said, i, column) - truth) / VALIDATED;
            squared += pow(answer_in(said, i, column) - truth, 2) / VALIDATED;
            mean += truth / VALIDATED;
            square += truth * truth / VALIDATED;
        }
        assert_near(number(row_in(scores, "columns", column), "mae") / absolute, 1, 1e-5);
        mae += absolute / NUMBERS;
        rmse += sqrt(squared) / NUMBERS;
        r2 += (1 - squared / (square - mean * mean)) / NUMBERS;
    }
    assert_near(number(scores, "mae"), mae, 1e-4);
    assert_near(number(scores, "rmse"), rmse, 1e-4);
    assert_near(number(scores, "r2"), r2, 1e-5);
    assert_headline(closing, scores, "r2");
    cr_assert(number(said, "task") == 2 && number(said, "classifies") == 0);
    assert_near(number(row_in(said, "answers", 0), "count"), NUMBERS, 0);
}

Test(task_figures, the_library_gives_a_samples_tags_first)
{
    succeeds("runner train tags.ini run.dir=run && runner export run tags.safetensors");
    const json_t *said = ask_library("tags.safetensors", "pictures");
    const json_t *thresholds = json_object_get(inspected("run/model.safetensors"), "thresholds");

    cr_assert(number(said, "task") == 1 && number(said, "classifies") == 0);
    for (int i = 0; i < VALIDATED; i++) {
        const json_t *answer = row_in(said, "answers", i),
                     *ranks = json_object_get(answer, "ranks");

        for (size_t rank = 0; rank < TAGS; rank++) {
            const json_t *least = json_array_get(thresholds, (size_t)field(ranks, rank, 0));

            cr_assert_eq(field(ranks, rank, 1) >= json_number_value(least),
                         (double)rank < number(answer, "count"));
        }
    }
}

Test(task_figures, onnx_has_scores_and_thresholds_or_values)
{
    FOR_EACH_JOB(job)
    {
        succeeds("runner train %s.ini run.dir=%s train.epochs=1", *job, *job);
        assert_same(
            succeeds("runner export %s %s.onnx >&2; grep -aoE "
                     "'Sigmoid|Softmax|scores|values|thresholds' %s.onnx | LC_ALL=C sort -u",
                     *job, *job, *job)
                .out,
            **job == 't' ? "Sigmoid\nscores\nthresholds\n" : "values\n");
    }
}

static void write_mirrored_pictures(void)
{
    for (int i = TRAINED; i < TRAINED + VALIDATED; i++) {
        const picture plain = noise_picture(8, 8, 3, i), mirrored = blank_picture(8, 8, 3);

        for (int at = 0; at < 8 * 8; at++)
            memcpy(pixel(mirrored, at / 8, 7 - at % 8), pixel(plain, at / 8, at % 8), 3);
        write_picture(text("pictures/%03d.png", i), plain);
        write_picture(text("mirrored/%03d.png", i), mirrored);
    }
}

Test(task_figures, tta_takes_the_mean_of_the_scores_or_the_numbers)
{
    write_mirrored_pictures();
    FOR_EACH_JOB(job)
    {
        const bool are_tags = **job == 't';
        const int classes = are_tags ? TAGS : NUMBERS;
        double sum = 0;

        succeeds("rm -rf run; runner train %s.ini run.dir=run train.epochs=1", *job);
        const json_t *plain = ask_library("run", "pictures"),
                     *other = ask_library("run", "mirrored");
        const json_t *scores = tested(*job, "--tta hook.tta.flip=yes");

        for (int i = 0; i < VALIDATED; i++)
            for (int c = 0; c < classes; c++) {
                const double mean = (answer_in(plain, i, c) + answer_in(other, i, c)) / 2;

                sum += are_tags ? cross_entropy(mean, has_tag(TRAINED + i, c))
                                : fabs(mean - number_of(TRAINED + i, c));
            }
        assert_near(number(scores, "views"), 2, 0);
        assert_near(number(scores, are_tags ? "loss" : "mae") * VALIDATED * classes / sum, 1, 1e-5);
    }
}

Test(task_figures, answers_that_are_not_finite_give_no_score)
{
    FOR_EACH_JOB(job)
    {
        succeeds("runner train %s.ini run.dir=%s train.epochs=1", *job, *job);
        fails(1, "not finite",
              "runner test %s.ini --weights %s/last.safetensors data.std=1e-40 --report %s.html",
              *job, *job, *job);
    }
}

/* With a rate of 0 the weights are the same on any number of ranks, and so must all the rest be. */
Test(task_figures, ranks_change_no_score_and_no_threshold)
{
    static const char *const layouts[] = {"", "parallel.pipeline=2"};
    const char *still = "train.lr=0 train.epochs=2 model.backbone.bn1=none train.batch=7";

    needs_mpi();
    FOR_EACH_JOB(job)
    {
        succeeds("rm -rf one; runner train %s.ini run.dir=one %s", *job, still);
        const json_t *one = inspected("one/last.safetensors"), *page = data_of("one");

        for (size_t i = 0; i < (**job == 't' ? COUNT(layouts) : 1); i++) {
            succeeds("rm -rf two; " MPIRUN "-n 2 runner train %s.ini run.dir=two %s %s", *job,
                     still, layouts[i]);
            const json_t *two = inspected("two/last.safetensors"), *score;
            const char *name;

            json_object_foreach(json_object_get(one, "scores"), name, score)
                assert_near(json_number_value(at(two, "scores", name)), json_number_value(score),
                            1e-5);
            cr_assert(**job != 't' || json_equal(json_object_get(one, "thresholds"),
                                                 json_object_get(two, "thresholds")));
            cr_assert(json_equal(at(page, "validation", "wrong"),
                                 at(data_of("two"), "validation", "wrong")));
        }
    }
}
