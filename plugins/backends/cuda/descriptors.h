/* The descriptors of cuDNN's graph API: each is made, given attributes, and finalized. */
#ifndef CUDA_DESCRIPTORS_H
#define CUDA_DESCRIPTORS_H

#include "gpu.h"

typedef cudnnBackendDescriptor_t descriptor;

typedef struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} attribute;

#define MANY(name, type, count, values) \
    { \
        CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values \
    }
#define ONE(name, type, value) MANY(name, type, 1, value)
#define ATTRIBUTES(...) ((const attribute[]){__VA_ARGS__, {.values = NULL}})

/* Each gives NULL after a failure. */
descriptor blank_descriptor(gpu *, cudnnBackendDescriptorType_t);
descriptor new_descriptor(gpu *, cudnnBackendDescriptorType_t, const attribute *);
/* Also NULL if cuDNN will not finalize it, which is then no failure. */
descriptor try_descriptor(gpu *, cudnnBackendDescriptorType_t, const attribute *);
void free_descriptor(gpu *, descriptor);

/* The number of values that it has, or 0 after a failure. */
int64_t read_attribute(gpu *, descriptor, cudnnBackendAttributeName_t, cudnnBackendAttributeType_t,
                       int64_t most, void *values);

#endif
