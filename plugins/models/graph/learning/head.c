/* Which weights belong to the task, so that a new task may start them afresh. */
#include "weights.h"

/* 2 for a linear layer, more for a convolution, and 0 for a layer with no matrix. */
static int64_t matrix_rank(const layer *layer)
{
    const parameter *first = layer->parameters.count ? *layer->parameters.items : NULL;

    return first && first->is_matrix ? first->tensor.value.rank : 0;
}

static bool share_section(const layer *one, const layer *other)
{
    return same(one->line->section, other->line->section);
}

/* The scores come from the last weight matrix. If that is in a section of its own, the head also
 * has the layers before it there, back to the last convolution and its batch norm. */
static int start_of_head(const definition *self, int scorer)
{
    const layer *layers = self->items;
    int first = scorer, first_matrix = scorer;

    if (share_section(&layers[0], &layers[scorer]))
        return scorer;
    while (share_section(&layers[first - 1], &layers[scorer])) {
        if (matrix_rank(&layers[--first]) > 2)
            return first_matrix;
        first_matrix = matrix_rank(&layers[first]) == 2 ? first : first_matrix;
    }
    return first;
}

void mark_head(definition *self)
{
    int scorer = self->count - 1;

    while (scorer > 0 && !matrix_rank(&self->items[scorer]))
        scorer--;
    self->items[scorer].is_scorer = true;
    for (int i = start_of_head(self, scorer); i < self->count; i++)
        EACH(each, self->items[i].parameters) {
            (*each)->tensor.in_head = true;
            (*each)->tensor.per_class = i >= scorer;
        }
}
