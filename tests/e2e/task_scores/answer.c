/* answer MODEL FILE...: what the C API says of each file, as JSON. "count" is rn_answer_count, and
 * "ranks" has the index and the score of each class in turn. */
#include <runner/runner.h>

#include <inttypes.h>
#include <stdio.h>

static rn_status print_answer(rn_classifier *model, const char *path)
{
    const rn_prediction *class;
    rn_answer *answer;

    RN_TRY(rn_answer_file(model, path, &answer));
    printf("{\"count\": %" PRId64 ", \"ranks\": [", rn_answer_count(answer));
    for (int64_t rank = 0; (class = rn_answer_class(answer, rank)); rank++)
        printf("%s[%" PRId64 ", %.17g]", rank ? ", " : "", class->index, class->score);
    printf("]}");
    rn_answer_free(answer);
    return RN_OK;
}

int main(int count, char **words)
{
    rn_classifier *model;
    rn_prediction top;
    rn_status status =
        rn_classifier_open(words[1], (const char *[]){"run.threads=1", NULL}, &model);

    if (status == RN_OK)
        printf("{\"task\": %d, \"classifies\": %d, \"answers\": [", rn_classifier_task(model),
               rn_classify_file(model, words[2], &top, 1) == RN_OK);
    for (int i = 2; i < count && status == RN_OK; i++) {
        status = print_answer(model, words[i]);
        puts(i + 1 < count ? "," : "]}");
    }
    rn_classifier_close(model);
    return status;
}
