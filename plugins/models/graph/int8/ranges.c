#include "int8.h"

void watch_input(const node *node, const pass *pass)
{
    input_ranges *ranges = node->layer->ranges;
    const int64_t positions = rn_positions(input_extent(node, 0));
    const float *x = data_of(pass, node->in[0]);

    for (int64_t position = 0; position < positions; position++)
        for (channel_range *own = ranges->of; own < ranges->of + ranges->channels; own++, x++) {
            own->least = MIN(own->least, *x);
            own->most = MAX(own->most, *x);
            own->sum += *x;
            own->squares += (double)*x * *x;
        }
    ranges->count += positions;
}
