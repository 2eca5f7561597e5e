/* ask FLAGS MODEL OVERRIDE SAMPLE...: what the C API says of a batch, as a JSON list with null for
 * a sample that failed. The samples are files, or all of them are numbers: each of those is a plain
 * 8 x 8 picture with so much red, or an empty one if it is negative. */
#include <runner/runner.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 16, SIDE = 8, FIRST_SAMPLE = 4 };

static rn_status ask_of_reds(rn_classifier *model, char **reds, int count, rn_answer **answers)
{
    static uint8_t bytes[MOST][SIDE * SIDE][3];
    rn_pixels pictures[MOST];

    for (int i = 0; i < count; i++) {
        const long red = strtol(reds[i], NULL, 10);

        for (int place = 0; place < SIDE * SIDE; place++)
            bytes[i][place][0] = (uint8_t)red;
        pictures[i] = (rn_pixels){(uint8_t *)bytes[i], 1, red < 0 ? 0 : SIDE, SIDE, 3};
    }
    return rn_answer_pixels_batch(model, pictures, count, answers);
}

static void print_answer(const rn_answer *answer)
{
    const rn_prediction *best = rn_answer_class(answer, 0);
    int64_t count;
    const float *features = rn_answer_features(answer, &count);

    printf("{\"label\": \"%s\", \"score\": %.17g, \"features\": [", best->label, best->score);
    for (int64_t i = 0; i < count; i++)
        printf("%s%.9g", i ? ", " : "", features[i]);
    printf("]}");
}

int main(int argc, char **argv)
{
    const int count = argc - FIRST_SAMPLE;
    char **samples = argv + FIRST_SAMPLE;
    rn_answer *answers[MOST] = {0};
    rn_classifier *model;

    if (count < 1 || count > MOST)
        return RN_INVALID;
    rn_status status =
        rn_classifier_open_with(argv[2], (const char *[]){"run.threads=1", argv[3], NULL},
                                (uint32_t)strtol(argv[1], NULL, 10), &model);

    if (status == RN_OK)
        status = strchr(*samples, '.')
                     ? rn_answer_file_batch(model, (const char *const *)samples, count, answers)
                     : ask_of_reds(model, samples, count, answers);
    if (status != RN_OK)
        fputs(rn_last_error(), stderr);
    for (int i = 0; i < count; i++) {
        putchar(i ? ',' : '[');
        if (answers[i])
            print_answer(answers[i]);
        else
            printf("null");
        rn_answer_free(answers[i]);
    }
    puts("]");
    rn_classifier_close(model);
    return status;
}
