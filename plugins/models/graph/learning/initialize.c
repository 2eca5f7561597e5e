/* The first values of the weights. */
#include "weights.h"

#include <runner/random.h>

enum { CHUNK = 4096 };

/* PyTorch's trunc_normal_ cuts at -2 and 2, whatever the deviation. Further tries have a stream of
 * their own, so that each value takes the same number of draws. */
static double truncated_normal(rn_random *random, double deviation)
{
    rn_random spare = {rn_scramble(random->position)};
    double value = deviation * rn_normal(random);

    while (fabs(value) > 2)
        value = deviation * rn_normal(&spare);
    return value;
}

static double draw(initializer initializer, rn_random *random)
{
    switch (initializer.kind) {
    case UNIFORM:
        return rn_uniform(random, -initializer.scale, initializer.scale);
    case NORMAL:
        return initializer.scale * rn_normal(random);
    case TRUNCATED_NORMAL:
        return truncated_normal(random, initializer.scale);
    default:
        return initializer.scale;
    }
}

/* The draws depend on the parameter's name and the place in it, so neither adding a layer nor
 * sharding one changes the others. `within` is in the whole tensor. */
static void fill_run(device *device, rn_random random, initializer initializer, float *run,
                     rn_span within)
{
    float chunk[CHUNK];

    random.position += (uint64_t)within.first * (initializer.kind == UNIFORM ? 1 : 2);
    for (int64_t done = 0; done < within.count; done += CHUNK) {
        const size_t count = (size_t)MIN(CHUNK, within.count - done);

        for (size_t i = 0; i < count; i++)
            chunk[i] = (float)draw(initializer, &random);
        BACKEND(device, upload, run + done, chunk, count * sizeof(float));
    }
}

void initialize(device *device, int64_t seed, const parameter *parameter)
{
    const rn_tensor *own = &parameter->tensor.value;
    const rn_placement *at = &parameter->tensor.placement;
    const rn_random random = rn_random_for(seed, parameter->tensor.name, 0, 0);

    if (at->elsewhere || parameter->initializer.scale == 0)
        return;
    if (!at->whole[0])
        fill_run(device, random, parameter->initializer, own->data, (rn_span){0, rn_elements(own)});
    for (int64_t row = 0; at->whole[0] && row < own->shape[0]; row++)
        fill_run(device, random, parameter->initializer, rn_slice(own, row, 1).data,
                 (rn_span){(at->first[0] + row) * at->whole[1] + at->first[1], own->shape[1]});
}
