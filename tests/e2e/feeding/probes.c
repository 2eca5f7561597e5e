/* Plugins that show what the host gives them, and that go wrong on request. */
#define RN_MANY_PLUGINS
#include <runner/augment.h>
#include <runner/dataset.h>
#include <runner/sampler.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STAMP, REST, FAIL, CRASH };
enum { NO_FAULT, LONGER, UNKNOWN, NO_BYTES, NOISY };

typedef struct {
    int32_t action;
} stamp;

static const rn_option stamp_options[] = {
    RN_CHOICE(stamp, action, "stamp", "What to do.", .choices = "stamp, rest, fail, crash"),
    RN_OPTIONS_END,
};

static rn_status apply(rn_instance *augment, const rn_augment_call *call)
{
    const stamp *self = rn_state(augment);
    const uint8_t marks[] = {(uint8_t)call->epoch, (uint8_t)call->sample,
                             (uint8_t)rn_random_bits(call->random)};

    if (self->action == STAMP)
        memcpy(call->pixels.data, marks, sizeof marks);
    if (self->action == CRASH)
        raise(SIGSEGV);
    return self->action == FAIL ? rn_fail(augment, "as asked") : RN_OK;
}

RN_AUGMENT(stamp, sizeof(stamp), .summary = "Write the epoch, the sample and a draw.",
           .options = stamp_options, .apply = apply);

typedef struct {
    int64_t sample;
} always;

static const rn_option always_options[] = {
    RN_INT(always, sample, "0", "Which."),
    RN_OPTIONS_END,
};

static int64_t sample_at(rn_instance *sampler, int64_t epoch, int64_t position)
{
    (void)epoch, (void)position;
    return ((const always *)rn_state(sampler))->sample;
}

RN_SAMPLER(always, sizeof(always), .summary = "One sample.", .options = always_options,
           .sample_at = sample_at);

typedef struct {
    int32_t fault;
} rows;

typedef char word[64];

static const rn_option rows_options[] = {
    RN_CHOICE(rows, fault, "none", "What to do wrong.",
              .choices = "none, longer, unknown, no_bytes, noisy"),
    RN_OPTIONS_END,
};

/* It pays no heed to a refusal. */
static rn_status open_set(rn_instance *plugin, rn_dataset *set)
{
    enum { MOST = 100 };
    const int32_t fault = ((const rows *)rn_state(plugin))->fault;
    word *names = set->handle = calloc(MOST, sizeof(word)), label, group;
    FILE *file = names ? fopen(set->path, "r") : NULL;

    if (!file)
        return rn_fail(plugin, "there is no such file");
    for (int i = 0; i < MOST && fscanf(file, "%63s %63s %63s", names[i], label, group) == 3; i++) {
        struct {
            rn_dataset_entry entry;
            int64_t later;
        } row = {{.size = fault == LONGER || fault == UNKNOWN ? sizeof row : sizeof row.entry,
                  .name = names[i],
                  .label = label,
                  .group = *group == '-' ? NULL : group},
                 fault != LONGER};

        set->add(set, &row.entry);
    }
    fclose(file);
    return RN_OK;
}

static rn_status read_sample(rn_instance *plugin, const rn_dataset *set, int64_t sample,
                             rn_dataset_bytes *bytes)
{
    const int32_t fault = ((const rows *)rn_state(plugin))->fault;
    uint8_t content[4096], *room;

    if (fault == NOISY)
        fputs("reading\n", stderr);
    if (fault == NO_BYTES)
        return RN_OK;
    FILE *file = fopen(((word *)set->handle)[sample], "r");

    if (!file)
        return rn_fail(plugin, "it is gone");
    const size_t size = fread(content, 1, sizeof content, file);

    fclose(file);
    RN_TRY(bytes->make(bytes, size, &room));
    memcpy(room, content, size);
    return RN_OK;
}

static void close_set(rn_instance *plugin, rn_dataset *set)
{
    (void)plugin;
    free(set->handle);
}

RN_DATASET(rows, sizeof(rows), .summary = "Lines of a file's name, a label and a group.",
           .options = rows_options, .open = open_set, .read = read_sample, .close = close_set);
