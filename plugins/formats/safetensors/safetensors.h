/* The safetensors format, with a checksum among the metadata. */
#ifndef FORMATS_SAFETENSORS_H
#define FORMATS_SAFETENSORS_H

#include "core/base/tensor.h"
#include "core/base/text.h"

/* Along the first axis; a single value is one row. */
static inline int64_t row_count(const rn_tensor *tensor)
{
    return tensor->rank ? tensor->shape[0] : 1;
}

/* How many rows make a megabyte. Large tensors go to and from files in such strips. */
int64_t rows_in_strip(const rn_tensor *);
rn_tensor columns_of(const rn_tensor *matrix, int64_t first, int64_t count);

/* Replaces `path` atomically. Refuses a float32 value that is not finite. */
rn_status safetensors_write(const char *path, rn_backend *, named_views, json_t *metadata);

typedef struct safetensors {
    const char *path;
    pool memory;
    char *bytes;
    size_t size, header_size;
    json_t *header;
    named_views tensors; /* sorted by name */
    bool is_unreadable;  /* it could not be opened, which says nothing of its content */
} safetensors;

/* Checks the structure. `file` needs closing even after a failure. */
rn_status safetensors_open(safetensors *file, const char *path);
void safetensors_close(safetensors *);
/* Reads every byte. A file from another program has no checksum, and passes. */
rn_status safetensors_verify(const safetensors *);

/* Gives back the memory of the pages read so far. */
void safetensors_let_go(const safetensors *);

/* Both return NULL if there is none. */
const char *safetensors_metadata(const safetensors *, const char *key);
const rn_tensor *safetensors_find(const safetensors *, const char *name);

#endif
