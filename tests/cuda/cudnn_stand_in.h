/* What the stand-ins for cuDNN's calls share. */
#ifndef TESTS_CUDNN_STAND_IN_H
#define TESTS_CUDNN_STAND_IN_H

#include "stand_in.h"

struct cudnnContext {
    cudaStream_t stream;
    cudnnBackendDescriptor_t device;
};

/* A descriptor of NVIDIA's, with the values that were set on it. */
typedef struct noted {
    cudnnBackendDescriptor_t real;
    cudnnBackendDescriptorType_t type;
    const struct noted *heuristics; /* that proposed this engine */
    struct attribute {
        cudnnBackendAttributeName_t name;
        int64_t count;
        union {
            int64_t integers[CUDNN_DIM_MAX];
            void *pointers[CUDNN_DIM_MAX];
            int choice;
            float real;
        };
    } attributes[8];
} noted;

const struct attribute *attribute_of(const noted *, cudnnBackendAttributeName_t);

/* The strides must be those of channels-last memory. */
rn_extent extent_from(int64_t rank, const int64_t *shape, const int64_t *strides);

/* A function of NVIDIA's that the back end does not use. */
void find_in_cudnn(const char *name, void *pointer_to_function);

#endif
