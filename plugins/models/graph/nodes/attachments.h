/* The module hooks that are attached to ranges of layers. */
#ifndef RUNNER_GRAPH_ATTACHMENTS_H
#define RUNNER_GRAPH_ATTACHMENTS_H

#include "../definition/definition.h"

typedef struct attachment {
    int64_t handle;
    const char *name;
    layer_range range;
    int32_t position; /* RN_FORWARD_PRE and its fellows */
    rn_module_hook *call;
    void *context;
    bool detached;
} attachment;

/* The items never move while nodes point at them. */
typedef struct attachments {
    attachment *items;
    int count;
    int64_t last_handle;
    int64_t bytes_handle; /* of the one that gets the batch as bytes, or 0 */
} attachments;

/* Fills in the range and the handle. */
rn_status attach(attachments *, const definition *, attachment *);
void detach(attachments *, int64_t handle);
/* Drops those that are detached, and puts the rest in the order that they stand in at an entry. */
void sort_attachments(attachments *);

static inline int layers_spanned(const attachment *attachment)
{
    return attachment->range.last - attachment->range.first + 1;
}

/* hook_node.c */
extern const layer_type hook_node;

#endif
