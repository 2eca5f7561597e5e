/* A scenario's arrays. The host reaches them only through the back end's own transfers. */
#include "trial.h"

#include <stdlib.h>
#include <string.h>

/* The guard's size leaves an array with no more alignment than operations may count on. */
enum { ALIGNMENT = 64, GUARD_SIZE = 5 * ALIGNMENT, GUARD_BYTE = 0xa5, NAN_BYTE = 0xff };

/* Returns the host's copy, for the caller to fill in before `deliver`, or NULL after a fault. */
static void *prepare(trial *t, const char *name, likeness likeness, size_t bytes)
{
    const size_t padding = likeness == OPAQUE ? -bytes % ALIGNMENT : 0;
    const size_t total = GUARD_SIZE + bytes + padding + (t->fenced ? 0 : GUARD_SIZE);

    if (!require(t, t->count < MAX_ARRAYS, "the scenario has too many arrays"))
        return NULL;
    array *a = &t->arrays[t->count++];

    *a = (array){name,         likeness, bytes, total, t->backend->ops.allocate(t->backend, total),
                 malloc(total)};
    if (!a->block || !a->seen) {
        require(t, false, "there is no memory for %s", name);
        return NULL;
    }
    require(t, t->fenced || (uintptr_t)a->block % ALIGNMENT == 0, "%s is not aligned", name);
    memset(a->seen, GUARD_BYTE, total);
    return memset(a->seen + GUARD_SIZE, NAN_BYTE, bytes);
}

static void *deliver(trial *t)
{
    if (t->status != RN_OK)
        return NULL;
    const array *a = &t->arrays[t->count - 1];

    RUN(t, upload, a->block, a->seen, a->total);
    memset(a->seen, 0, a->total); /* an upload must be done with its source */
    return a->block + GUARD_SIZE;
}

static float *prepare_floats(trial *t, const char *name, int64_t count)
{
    return prepare(t, name, CLOSE, (size_t)count * sizeof(float));
}

float *blank(trial *t, const char *name, int64_t count)
{
    return count > 0 && prepare_floats(t, name, count) ? deliver(t) : NULL;
}

float *uniform(trial *t, const char *name, int64_t count, double low, double high)
{
    float *values = count > 0 ? prepare_floats(t, name, count) : NULL;
    /* Operands that a rough back end holds exactly leave it only the error of its results. */
    const double grid = ldexp(1, is_rough(t) ? t->precision - 1 : 24);

    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)((double)(int64_t)(rn_uniform(&t->random, low, high) * grid) / grid);
    for (int64_t i = 0; values && t->narrow && i < count; i++)
        values[i] = cut_to_bfloat16(values[i]);
    return values ? deliver(t) : NULL;
}

float *noise(trial *t, const char *name, int64_t count)
{
    return uniform(t, name, count, -1, 1);
}

float *steps(trial *t, const char *name, int64_t count)
{
    float *values = count > 0 ? prepare_floats(t, name, count) : NULL;

    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)pick(t, -8, 7) / 8;
    return values ? deliver(t) : NULL;
}

void *given(trial *t, const char *name, const void *from_host, size_t bytes)
{
    void *contents = prepare(t, name, EXACT, bytes);

    if (contents)
        memcpy(contents, from_host, bytes);
    return deliver(t);
}

uint8_t *random_bytes(trial *t, const char *name, int64_t count)
{
    uint8_t *bytes = prepare(t, name, EXACT, (size_t)count);

    for (int64_t i = 0; bytes && i < count; i++)
        bytes[i] = (uint8_t)rn_random_bits(&t->random);
    return deliver(t);
}

void *opaque(trial *t, const char *name, size_t bytes)
{
    prepare(t, name, OPAQUE, bytes);
    return deliver(t);
}

void poke(trial *t, float *values, int64_t index, float value)
{
    RUN(t, upload, values + index, &value, sizeof value);
}

bool fetch(trial *t, void *to_host, const void *from, size_t bytes)
{
    if (t->status == RN_OK)
        t->status = t->backend->ops.download(t->backend, to_host, from, bytes);
    return t->status == RN_OK;
}

void record(trial *t, const char *name, double value)
{
    poke(t, blank(t, name, 1), 0, (float)value);
}

rn_health *health_at(trial *t, rn_health initial)
{
    rn_health *health = opaque(t, "health", sizeof initial);

    RUN(t, upload, health, &initial, sizeof initial);
    return health;
}

rn_health record_health(trial *t, const rn_health *health)
{
    rn_health seen = {0};

    fetch(t, &seen, health, sizeof seen);
    record(t, "loss", isfinite(seen.loss) ? seen.loss : NAN);
    record(t, "gradient_norm", isfinite(seen.gradient_norm) ? seen.gradient_norm : NAN);
    record(t, "bad_step", (double)seen.bad_step);
    return seen;
}

static bool is_untouched(const unsigned char *from, const unsigned char *to)
{
    while (from < to && *from == GUARD_BYTE)
        from++;
    return from == to;
}

void collect_arrays(trial *t)
{
    if (t->status == RN_OK)
        t->status = t->backend->ops.wait(t->backend);
    for (const array *a = t->arrays; a < t->arrays + t->count; a++)
        if (fetch(t, a->seen, a->block, a->total))
            require(t,
                    is_untouched(a->seen, a->seen + GUARD_SIZE) &&
                        is_untouched(a->seen + GUARD_SIZE + a->bytes, a->seen + a->total),
                    "it wrote outside %s", a->name);
}

const void *contents_of(const array *a)
{
    return a->seen + GUARD_SIZE;
}

void discard_arrays(trial *t, int first)
{
    while (t->count > first) {
        const array *a = &t->arrays[--t->count];

        if (a->block)
            t->backend->ops.release(t->backend, a->block);
        free(a->seen);
    }
}
