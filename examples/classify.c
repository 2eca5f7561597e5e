/* cc classify.c $(pkg-config --cflags --libs runner) && ./a.out MODEL PICTURE */
#include <runner/runner.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    rn_classifier *model = NULL;
    rn_answer *answer = NULL;

    if (argc != 3)
        return 2;
    const int failed =
        rn_classifier_open(argv[1], NULL, &model) || rn_answer_file(model, argv[2], &answer);

    if (failed)
        fprintf(stderr, "%s\n", rn_last_error());
    /* One class, or each of the picture's tags or numbers. */
    for (int64_t i = 0; !failed && i < rn_answer_count(answer); i++)
        printf("%s %.6f\n", rn_answer_class(answer, i)->label, rn_answer_class(answer, i)->score);
    if (!failed && rn_answer_number(answer, "known") == 0)
        puts("but it is unlike the training data");
    rn_answer_free(answer);
    rn_classifier_close(model);
    return failed;
}
