/* A program that makes every call that release 1.1 adds to runner.h:
 * program MODEL PICTURE [tta | features]
 * It prints the picture's answer as JSON. */
#include <runner/runner.h>

#include <math.h>
#include <stdio.h>

enum { SIDE = 8, ANSWERS = 6 };

static void print_answer(const rn_classifier *model, const rn_answer *answer)
{
    const rn_prediction *guess;
    int64_t length;
    const float *features = rn_answer_features(answer, &length);

    printf("{\"task\": %d, \"count\": %d, \"top\": [", (int)rn_classifier_task(model),
           (int)rn_answer_count(answer));
    for (int64_t i = 0; (guess = rn_answer_class(answer, i)); i++)
        printf("%s{\"label\": \"%s\", \"score\": %.9g}", i ? ", " : "", guess->label, guess->score);
    printf("], \"features\": [");
    for (int64_t i = 0; i < length; i++)
        printf("%s%.9g", i ? ", " : "", features[i]);
    printf("], \"known\": \"%g\", \"fields\": %s}\n", rn_answer_number(answer, "known"),
           rn_answer_fields(answer));
}

static bool agree(const rn_answer *one, const rn_answer *other)
{
    return one && other &&
           fabs(rn_answer_class(one, 0)->score - rn_answer_class(other, 0)->score) < 1e-4;
}

static bool ask(rn_classifier *model, const char *path, rn_answer *answers[ANSWERS])
{
    uint8_t black[SIDE * SIDE] = {0};
    const rn_pixels pixels[] = {{black, 1, SIDE, SIDE, 1}, {black, 1, SIDE / 2, SIDE / 2, 1}};

    return rn_answer_file(model, path, &answers[0]) == RN_OK &&
           rn_answer_file_batch(model, (const char *[]){"absent", path}, 2, &answers[1]) != RN_OK &&
           !answers[1] && agree(answers[0], answers[2]) &&
           rn_answer_pixels(model, pixels, &answers[3]) == RN_OK &&
           rn_answer_pixels_batch(model, pixels, 2, &answers[4]) == RN_OK &&
           agree(answers[3], answers[4]) && agree(answers[3], answers[5]);
}

int main(int argc, char **argv)
{
    const char *const overrides[] = {"run.threads=1", NULL};
    rn_answer *answers[ANSWERS] = {NULL};
    rn_classifier *model = NULL;

    if (argc < 3)
        return RN_INVALID;
    const uint32_t flags = argc < 4 ? 0 : *argv[3] == 't' ? RN_WITH_TTA : RN_WITH_FEATURES;
    const bool answered = rn_classifier_open_with(argv[1], overrides, flags, &model) == RN_OK &&
                          ask(model, argv[2], answers);

    if (answered)
        print_answer(model, answers[0]);
    else
        fprintf(stderr, "no answers, or they differ: %s\n", rn_last_error());
    for (int i = 0; i < ANSWERS; i++)
        rn_answer_free(answers[i]);
    rn_classifier_close(model);
    return !answered;
}
