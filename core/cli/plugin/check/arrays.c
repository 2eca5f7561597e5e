/* The arrays that a plugin is handed: fenced, filled and compared. */
#include "core/cli/plugin/check/rig.h"

#include <xxhash.h>

/* As a float the fence is about -97, which adding to changes, as it would not a NaN. */
enum { FENCE_BYTES = 2048, FENCE = 0xc2 };

static rn_status add_array(fences *self, const char *name, size_t size)
{
    uint8_t *block = NEW(&self->pool, FENCE_BYTES + size + FENCE_BYTES, uint8_t);

    NEED(block && name);
    memset(block, FENCE, FENCE_BYTES);
    memset(block + FENCE_BYTES + size, FENCE, FENCE_BYTES);
    APPEND(&self->pool, self->arrays, (fenced_array){name, block + FENCE_BYTES, size});
    return RN_OK;
}

void *fenced(fences *self, const char *name, int64_t count, size_t size)
{
    return add_array(self, name, (size_t)count * size) == RN_OK ? LAST(self->arrays).start : NULL;
}

static bool is_whole(const uint8_t *fence)
{
    return *fence == FENCE && memcmp(fence, fence + 1, FENCE_BYTES - 1) == 0;
}

rn_status check_fences(const fences *self)
{
    EACH(array, self->arrays) {
        if (!is_whole(array->start + array->size))
            return fail("it wrote past the end of %s", array->name);
        if (!is_whole(array->start - FENCE_BYTES))
            return fail("it wrote before the start of %s", array->name);
    }
    return RN_OK;
}

void fill_with(float *values, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
}

void fill_normal(float *values, int64_t count, rn_random *random, double deviation)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(deviation * rn_normal(random));
}

bool are_finite(const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

bool are_near(const float *one, const float *other, int64_t count, double tolerance,
              double least_scale)
{
    /* Not doubles: GCC 12 for aarch64 crashes as it vectorises their maximum over floats. */
    float largest = 0, gap = 0;

    for (int64_t i = 0; i < count; i++) {
        largest = fmaxf(largest, fabsf(one[i]));
        gap = fmaxf(gap, fabsf(one[i] - other[i]));
    }
    return are_finite(one, count) && are_finite(other, count) &&
           gap <= tolerance * fmax(least_scale, largest);
}

uint64_t digest_of(uint64_t earlier, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, earlier);
}
