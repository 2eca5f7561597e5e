/* What the stand-ins for cuDNN's calls share. */
#ifndef TESTS_CUDNN_STAND_IN_H
#define TESTS_CUDNN_STAND_IN_H

#include "stand_in.h"

enum { MOST_VALUES = 32 };

struct cudnnContext {
    cudaStream_t stream;
    cudnnBackendDescriptor_t device;
};

/* A descriptor of NVIDIA's, with the values that were set on it. */
typedef struct noted {
    cudnnBackendDescriptor_t real;
    cudnnBackendDescriptorType_t type;
    struct noted *graph; /* of an engine or a plan */
    int64_t plans;       /* how many a graph has had; for a plan, how many came before it */
    bool is_uncompiled;
    struct attribute {
        cudnnBackendAttributeName_t name;
        cudnnBackendAttributeType_t type;
        int64_t count;
        union {
            int64_t integers[MOST_VALUES];
            void *pointers[MOST_VALUES];
            int choice;
            float real;
            bool flag;
        };
    } attributes[8];
} noted;

const struct attribute *find_attribute(const noted *, cudnnBackendAttributeName_t); /* or NULL */
const struct attribute *attribute_of(const noted *, cudnnBackendAttributeName_t);

static inline noted *part_of(const noted *whole, cudnnBackendAttributeName_t name)
{
    return attribute_of(whole, name)->pointers[0];
}

static inline bool is_convolution(const noted *graph)
{
    return attribute_of(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS)->count == 1;
}

/* A plan on its way through a stream. The arrays go by the tensors' ids. */
typedef struct execution {
    const noted *graph;
    void *operands[MOST_VALUES], *workspace;
    float numbers[MOST_VALUES]; /* the operands that were given by value */
    int64_t workspace_bytes;
} execution;

/* A tensor's descriptor, read back. `values` is NULL for a virtual one. */
typedef struct view {
    void *values;
    bool narrow;
    int64_t rank, count;
    const int64_t *shape, *strides;
} view;

view view_of(const execution *, const noted *tensor);

void run_convolution(const execution *);
void interpret_graph(const execution *);

#endif
