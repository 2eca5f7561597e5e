/* The first values of the weights. */
#include "graph.h"

#include <runner/random.h>

enum { CHUNK = 4096 };

/* The draws depend on the parameter's name and the place in it, so neither adding a layer nor
 * sharding one changes the others. `first` counts in the whole tensor. */
static void fill_run(graph *self, const parameter *parameter, float *run, int64_t first,
                     int64_t length)
{
    rn_random random = rn_random_for(self->spec->seed, parameter->shown.name, 0, 0);
    const double scale = parameter->scale;
    float chunk[CHUNK];

    random.position += (uint64_t)first * (parameter->filling == NORMAL ? 2 : 1);
    for (int64_t done = 0; done < length && scale != 0; done += CHUNK) {
        const size_t count = (size_t)MIN(CHUNK, length - done);

        for (size_t i = 0; i < count; i++)
            chunk[i] = (float)(parameter->filling == NORMAL    ? scale * rn_normal(&random)
                               : parameter->filling == UNIFORM ? rn_uniform(&random, -scale, scale)
                                                               : scale);
        BACKEND(self, upload, run + done, chunk, count * sizeof(float));
    }
}

void initialize(graph *self, const parameter *parameter)
{
    const rn_tensor *own = &parameter->shown.value;
    const rn_placement *at = &parameter->shown.placement;

    if (at->elsewhere)
        return;
    if (!at->whole[0])
        fill_run(self, parameter, own->data, 0, rn_elements(own));
    for (int64_t row = 0; at->whole[0] && row < own->shape[0]; row++)
        fill_run(self, parameter, rn_slice(own, row, 1).data,
                 (at->first[0] + row) * at->whole[1] + at->first[1], own->shape[1]);
}
