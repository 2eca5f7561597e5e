#include "trial.h"

#include "plugins/backends/reference/reference.h"

#include <ltdl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_ARRAYS = 24, GUARD_BYTE = 0xa5, GUARD_BYTES = 256 };

/* Relative to the largest value in the array. */
static const double tolerance = 3e-5;

/* It has guard bytes on both sides, as far as alignment leaves room before a page that faults. */
typedef struct array {
    unsigned char *mapping, *data, *fence;
    size_t bytes;
    bool compared;
} array;

struct trial {
    char name[224];
    rn_random random;
    array arrays[MAX_ARRAYS];
    int count;
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void *add_array(trial *t, size_t bytes, size_t alignment, bool compared)
{
    const size_t page = page_size(), padded = (bytes + alignment - 1) / alignment * alignment;
    const size_t usable = (GUARD_BYTES + padded + page - 1) / page * page;
    unsigned char *mapping = mmap(NULL, usable + page, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    cr_assert(t->count < MAX_ARRAYS && mapping != MAP_FAILED &&
              mprotect(mapping + usable, page, PROT_NONE) == 0);
    unsigned char *data = mapping + usable - padded;

    t->arrays[t->count++] = (array){mapping, data, mapping + usable, bytes, compared};
    memset(mapping, GUARD_BYTE, usable);
    return memset(data, 0xff, bytes);
}

void *opaque(trial *t, size_t bytes)
{
    return add_array(t, bytes, 64, false);
}

float *blank(trial *t, int64_t count)
{
    return add_array(t, (size_t)count * sizeof(float), sizeof(float), true);
}

float *noise(trial *t, int64_t count)
{
    float *values = blank(t, count);

    for (int64_t i = 0; i < count; i++)
        values[i] = (float)rn_uniform(&t->random, -1, 1);
    return values;
}

float *steps(trial *t, int64_t count)
{
    float *values = blank(t, count);

    for (int64_t i = 0; i < count; i++)
        values[i] = (float)pick(t, -8, 7) / 8;
    return values;
}

int64_t pick(trial *t, int64_t low, int64_t high)
{
    return low + rn_below(&t->random, high - low + 1);
}

bool toss(trial *t)
{
    return pick(t, 0, 1);
}

rn_window pick_window(trial *t, int64_t largest_kernel)
{
    rn_window window = {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}};

    for (int axis = pick(t, 0, 2) == 0 ? 0 : 1; axis < 3; axis++) {
        window.kernel[axis] = pick(t, 1, axis == 0 ? 3 : largest_kernel);
        window.stride[axis] = pick(t, 1, 3);
        window.pad[axis] = pick(t, 0, window.kernel[axis] / 2);
    }
    return window;
}

rn_extent pick_extent(trial *t, const rn_window *window, int64_t channels)
{
    rn_extent e = {.n = pick(t, 1, 3), .c = channels};

    e.t = window->kernel[0] + pick(t, 0, 1);
    e.h = window->kernel[1] + pick(t, 0, 10);
    e.w = window->kernel[2] + pick(t, 0, 10);
    return e;
}

static int64_t size_after(int64_t size, const rn_window *window, int axis)
{
    return (size + 2 * window->pad[axis] - window->kernel[axis]) / window->stride[axis] + 1;
}

rn_extent extent_after(rn_extent in, const rn_window *window, int64_t channels)
{
    return (rn_extent){in.n, size_after(in.t, window, 0), size_after(in.h, window, 1),
                       size_after(in.w, window, 2), channels};
}

static bool untouched(const unsigned char *from, const unsigned char *to)
{
    while (from < to && *from == GUARD_BYTE)
        from++;
    return from == to;
}

static void play(trial *t, scenario *script, rn_backend *backend, const void *details, int64_t seed)
{
    *t = (trial){.random = rn_random_for(seed, "trial", 0, 0)};
    snprintf(t->name, sizeof t->name, "seed %d on %s", (int)seed, backend->description);
    script(t, backend, details);
    for (int i = 0; i < t->count; i++) {
        const array *a = &t->arrays[i];

        if (!untouched(a->mapping, a->data) || !untouched(a->data + a->bytes, a->fence))
            cr_assert_fail("%s: wrote outside array %d", t->name, i);
    }
}

static void discard(trial *t)
{
    for (const array *a = t->arrays; a < t->arrays + t->count; a++)
        munmap(a->mapping, (size_t)(a->fence - a->mapping) + page_size());
}

static void require_close(const trial *actual, const trial *expected, int number)
{
    const float *got = (const void *)actual->arrays[number].data;
    const float *wanted = (const void *)expected->arrays[number].data;
    const size_t count = expected->arrays[number].bytes / sizeof(float);
    double largest = 0.1;

    for (size_t i = 0; i < count; i++)
        if (isfinite(wanted[i]) && fabsf(wanted[i]) > largest)
            largest = fabsf(wanted[i]);
    for (size_t i = 0; i < count; i++)
        if (!(got[i] == wanted[i] || fabsf(got[i] - wanted[i]) <= tolerance * largest ||
              (isnan(got[i]) && isnan(wanted[i]))))
            cr_assert_fail("%s: array %d has %g at %zu, not %g", actual->name, number, got[i], i,
                           wanted[i]);
}

static void ignore_reason(const char *format, ...)
{
    (void)format;
}

/* `isa` is the position of the choice, which is all that the plugin's state holds. */
static rn_status open_cpu(rn_backend *backend, int32_t *isa, int threads)
{
    static const rn_backend_host host = {.explain = ignore_reason};
    static const rn_backend_descriptor *cpu;

    if (!cpu) {
        lt_dlhandle module = lt_dlinit() == 0 ? lt_dlopen(CPU_MODULE) : NULL;

        cpu = module ? lt_dlsym(module, "rn_plugin") : NULL;
    }
    if (!cpu || cpu->state_size != sizeof *isa)
        cr_assert_fail("cannot use %s", CPU_MODULE);
    *backend = (rn_backend){.host = &host, .state = isa, .threads = threads};
    return cpu ? cpu->open(backend) : RN_FAILED;
}

void compare_backends(scenario *script, const void *details, int64_t seed)
{
    enum { AVX512 = 1, BASELINE = 3 };
    static const int thread_counts[] = {1, 2, 5};
    rn_backend reference = {.ops = reference_ops, .description = "reference"}, cpu;
    trial expected, actual, again;

    play(&expected, script, &reference, details, seed);
    for (int32_t isa = AVX512; isa <= BASELINE; isa++)
        for (int i = 0; i < 3; i++) {
            if (open_cpu(&cpu, &isa, thread_counts[i]) != RN_OK) {
                cr_assert_neq(isa, BASELINE);
                continue;
            }
            play(&actual, script, &cpu, details, seed);
            play(&again, script, &cpu, details, seed);
            for (int n = 0; n < expected.count; n++) {
                if (!expected.arrays[n].compared)
                    continue;
                require_close(&actual, &expected, n);
                if (memcmp(actual.arrays[n].data, again.arrays[n].data, again.arrays[n].bytes) != 0)
                    cr_assert_fail("%s: array %d does not repeat", actual.name, n);
            }
            discard(&actual);
            discard(&again);
        }
    discard(&expected);
}

void compare_at_random(scenario *script, int64_t seeds)
{
    for (int64_t seed = 0; seed < seeds; seed++)
        compare_backends(script, NULL, seed);
}
