#include "attachments.h"

#include <stdlib.h>

enum { MAX_ATTACHMENTS = 1024 };

rn_status attach(attachments *self, const definition *layers, attachment *fresh)
{
    TRY(find_range(layers, fresh->name, &fresh->range));
    if (fresh->position != RN_FORWARD_PRE &&
        layers->items[fresh->range.first].stage != layers->items[fresh->range.last].stage)
        return refuse("'%s' spans stages of the pipeline, so no rank has both its input and its "
                      "output; attach to a smaller module, or set parallel.cuts",
                      fresh->name);
    if (self->count == MAX_ATTACHMENTS)
        return refuse("more than the limit of %d module hooks", MAX_ATTACHMENTS);
    NEED(fresh->name = pool_format(layers->pool, "%s", fresh->name));
    if (!self->items)
        NEED(self->items = NEW(layers->pool, MAX_ATTACHMENTS, attachment));
    fresh->handle = ++self->last_handle;
    self->items[self->count++] = *fresh;
    return RN_OK;
}

void detach(attachments *self, int64_t handle)
{
    EACH(each, *self)
        each->detached |= each->handle == handle;
}

/* At a module's entry: outer modules first, then by position, then in the order attached. Gradients
 * meet the hooks' nodes from the other side, so those of backward hooks stand in reverse. */
static int entry_order(const void *a, const void *b)
{
    const attachment *one = a, *other = b;
    const int earlier = one->handle < other->handle ? -1 : 1;

    if (layers_spanned(one) != layers_spanned(other))
        return layers_spanned(other) - layers_spanned(one);
    if (one->position != other->position)
        return one->position - other->position;
    return one->position == RN_BACKWARD ? -earlier : earlier;
}

void sort_attachments(attachments *self)
{
    int kept = 0;

    EACH(each, *self)
        if (!each->detached)
            self->items[kept++] = *each;
    if ((self->count = kept))
        qsort(self->items, (size_t)kept, sizeof *self->items, entry_order);
}
