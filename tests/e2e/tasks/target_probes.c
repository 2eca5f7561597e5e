/* A hook that shows every sample's targets, and a data set that gives them. */
#define RN_MANY_PLUGINS
#include <runner/dataset.h>
#include <runner/hook.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char unused;
} show_targets;

static void show_sample(const rn_run_info *run, const float *row)
{
    int shown = 0;

    for (int64_t c = 0; c < run->classes; c++)
        if (run->task == RN_REGRESSION)
            printf("%s%s=%g", shown++ ? "+" : " ", run->class_names[c], row[c]);
        else if (row[c] > 0)
            printf("%s%s", shown++ ? "+" : " ", run->class_names[c]);
    if (!shown)
        printf(" -");
}

/* As "train a+b - b, val a", where the second sample has no tag. */
static rn_status show(rn_hook *hook, const rn_step *step)
{
    static const char *const names[] = {"train", ", val", "test"};
    const rn_run_info *run = hook->run;

    (void)step;
    for (int split = 0; split < 3 && run->task != RN_SINGLE_LABEL; split++)
        for (int64_t i = 0; i < run->samples[split]; i++) {
            printf("%s", i ? "" : names[split]);
            show_sample(run, run->targets[split] + i * run->classes);
        }
    puts(run->task == RN_SINGLE_LABEL ? "single" : "");
    return RN_OK;
}

RN_HOOK(show_targets, .summary = "Print the targets.", .before_run = show, .tasks = RN_ANY_TASK);

/* Its path says what its three samples, 1.png to 3.png, have. */
static rn_status open_set(rn_instance *plugin, rn_dataset *set)
{
    static const char *const names[] = {"1.png", "2.png", "3.png"};
    static const char *const tags[] = {"a|b", "c d"}, *const columns[] = {"x", "y", "x"};
    const char *kind = strrchr(set->path, '/') + 1;

    (void)plugin;
    for (int i = 0; i < 3; i++) {
        const double numbers[] = {i, strcmp(kind, "infinite") ? 0.25 * i : HUGE_VAL};
        rn_dataset_entry entry = {.size = sizeof entry, .name = names[i], .count = 2};

        if (!strcmp(kind, "tags") || (!strcmp(kind, "mixed") && i == 0)) {
            entry.tags = tags;
            entry.count = i;
        } else {
            entry.numbers = numbers;
            entry.columns = columns + (!strcmp(kind, "swapped") || (!strcmp(kind, "fickle") && i));
        }
        RN_TRY(set->add(set, &entry));
    }
    return RN_OK;
}

static rn_status read_sample(rn_instance *plugin, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    uint8_t content[4096], *room;
    char path[4096];

    snprintf(path, sizeof path, "%.*s/%d.png", (int)(strrchr(set->path, '/') - set->path),
             set->path, (int)sample + 1);
    FILE *file = fopen(path, "r");

    if (!file)
        return rn_fail(plugin, "it is gone");
    const size_t size = fread(content, 1, sizeof content, file);

    fclose(file);
    RN_TRY(bytes->make(bytes, size, &room));
    memcpy(room, content, size);
    return RN_OK;
}

RN_DATASET(three, 0, .summary = "Three samples with tags or numbers.", .open = open_set,
           .read = read_sample);
