#include "job.h"

#include <stdlib.h>

bool has_tag(int sample, int tag)
{
    return tag == RARE ? sample == 7 || sample == 31 : sample % (tag == RED ? 2 : 3) == 0;
}

double number_of(int sample, int column)
{
    return column ? ldexp(1 + has_tag(sample, GREEN), -20)
                  : 1000 + 64 * has_tag(sample, RED) + sample % 7;
}

/* The tint is faint, so that a model makes mistakes. */
static picture picture_of(int sample)
{
    const picture drawn = noise_picture(8, 8, 3, sample + 1);

    for (int i = 0; i < 8 * 8 * 3; i++)
        drawn.bytes[i] = (uint8_t)(drawn.bytes[i] * 3 / 4 +
                                   (i % 3 < 2 && has_tag(sample, i % 3 ? GREEN : RED) ? 14 : 0));
    return drawn;
}

static void write_split(const char *split, int first, int count)
{
    const char *tags = "image,tags\n", *numbers = "image,large,tiny\n";

    for (int i = first; i < first + count; i++) {
        const char *path = text("pictures/%03d.png", i);

        write_picture(path, picture_of(i));
        tags = text("%s%s,%s%s%s\n", tags, path, has_tag(i, GREEN) ? "green;" : "",
                    has_tag(i, RARE) ? "rare;" : "", has_tag(i, RED) ? "red" : "");
        numbers = text("%s%s,%.17g,%.17g\n", numbers, path, number_of(i, 0), number_of(i, 1));
    }
    write_file(text("tags_%s.csv", split), tags);
    write_file(text("numbers_%s.csv", split), numbers);
}

void enter_task_sandbox(void)
{
    enter_sandbox();
    setenv("RUNNER_PLUGIN_PATH",
           BUILD_TREE "/tests/plugins/.libs:" BUILD_TREE "/tests/e2e/task_scores/.libs", 1);
    write_split("train", 0, TRAINED);
    write_split("val", TRAINED, VALIDATED);
    FOR_EACH_JOB(job)
    write_file(text("%s.ini", *job),
               text("[config]\nbase = tiny.ini\n"
                    "[data]\ntask = %s\ntrain = %s_train.csv\nval = %s_val.csv\nsize = 8\n"
                    "readers = image\n[train]\nepochs = 4\nlr = %s\n",
                    **job == 't' ? "multi_label" : "regression", *job, *job,
                    **job == 't' ? "0.05" : "0.005"));
}

json_t *inspected(const char *file)
{
    return parse_json(succeeds("runner inspect %s --json", file).out);
}

json_t *scores_in(const char *file)
{
    return json_object_get(inspected(file), "scores");
}

double threshold_in(const char *file, int tag)
{
    const json_t *found =
        json_array_get(json_object_get(inspected(file), "thresholds"), (size_t)tag);

    cr_assert(json_is_number(found), "%s has no thresholds", file);
    return json_number_value(found);
}

json_t *ask_library(const char *model, const char *folder)
{
    return parse_json(
        succeeds("$BUILD/tests/e2e/task_scores/answer %s $(seq -f %s/%%03g.png %d %d)", model,
                 folder, TRAINED, TRAINED + VALIDATED - 1)
            .out);
}

double answer_in(const json_t *said, int position, int class)
{
    const json_t *answer = json_array_get(json_object_get(said, "answers"), (size_t)position);
    const json_t *ranks = json_object_get(answer, "ranks");

    for (size_t rank = 0; rank < json_array_size(ranks); rank++)
        if (field(ranks, rank, 0) == class)
            return field(ranks, rank, 1);
    return NAN;
}
