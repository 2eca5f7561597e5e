/* Hands the harness that FUZZ_HARNESS names to libFuzzer, for FUZZ_SECONDS of processor time.
 * It first writes the seeds into corpus/, and the dictionary `words`. */
#include "fuzz.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static double allowed_seconds;

static void write_words(const char *path, inputs words)
{
    FILE *file = fopen(path, "we");

    CHECK(file);
    EACH(word, words) {
        fputc('"', file);
        for (size_t i = 0; i < word->size; i++)
            fprintf(file, "\\x%02x", (uint8_t)word->data[i]);
        fputs("\"\n", file);
    }
    CHECK(fclose(file) == 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("FUZZ_HARNESS"), *seconds = getenv("FUZZ_SECONDS");
    const harness *chosen = NULL;
    char here[PATH_MAX], path[PATH_MAX + 32];

    (void)argc, (void)argv;
    for (size_t i = 0; name && harness_at(i); i++)
        chosen = same(harness_at(i)->name, name) ? harness_at(i) : chosen;
    CHECK(chosen && getcwd(here, sizeof here));
    MUST(make_folders("corpus"));
    const material material = begin(chosen);

    for (size_t i = 0; i < material.seeds.count; i++) {
        snprintf(path, sizeof path, "%s/corpus/seed-%zu", here, i);
        put_file(path, material.seeds.items[i]);
    }
    snprintf(path, sizeof path, "%s/words", here);
    write_words(path, material.words);
    allowed_seconds = seconds ? strtod(seconds, NULL) : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const double seconds = (double)clock() / CLOCKS_PER_SEC;

    try_input((input){(const char *)data, size});
    /* libFuzzer's own limit is on wall time, of which a busy machine gives it only a part. */
    if (allowed_seconds > 0 && seconds >= allowed_seconds) {
        fprintf(stderr, "stat::processor_seconds: %.0f\n", seconds);
        allowed_seconds = 0;
        raise(SIGUSR1);
    }
    return 0;
}
