/* cc classify.c $(pkg-config --cflags --libs runner) && ./a.out MODEL PICTURE */
#include <runner/runner.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    rn_classifier *model = NULL;
    rn_prediction best;

    if (argc != 3)
        return 2;
    const int failed =
        rn_classifier_open(argv[1], NULL, &model) || rn_classify_file(model, argv[2], &best, 1);

    if (failed)
        fprintf(stderr, "%s\n", rn_last_error());
    else
        printf("%s %.6f\n", best.label, best.score);
    rn_classifier_close(model);
    return failed;
}
