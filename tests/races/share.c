/* share MODEL FILE...: threads that share a classifier must get the answers that one gets alone. */
#include <runner/runner.h>

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, MAX_FILES = 64 };

static rn_classifier *classifier;
static char **files;
static int file_count;

/* A file that cannot be read scores -1. */
static void *score_files(void *scores)
{
    for (int i = 0; i < file_count; i++) {
        rn_prediction best;

        ((double *)scores)[i] =
            rn_classify_file(classifier, files[i], &best, 1) == RN_OK ? best.score : -1;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static double together[THREADS][MAX_FILES], alone[MAX_FILES];
    pthread_t threads[THREADS];
    int agreed = 0, unread = 0;

    files = argv + 2;
    file_count = argc - 2;
    if (file_count < 1 || file_count > MAX_FILES ||
        rn_classifier_open(argv[1], (const char *[]){"run.backend=reference", NULL}, &classifier) !=
            RN_OK)
        return 1;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, score_files, together[i]) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    score_files(alone);
    rn_classifier_close(classifier);
    for (int file = 0; file < file_count; file++) {
        unread += alone[file] < 0;
        for (int i = 0; i < THREADS; i++)
            agreed += together[i][file] == alone[file];
    }
    printf("%d files, %d unread\n", file_count, unread);
    return agreed != THREADS * file_count;
}
