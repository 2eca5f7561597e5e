/* Builds an ONNX file in memory. It borrows names and weights, and lasts as long as the model. */
#ifndef RUNNER_GRAPH_FILE_H
#define RUNNER_GRAPH_FILE_H

#include "core/base/pool.h"

#include <runner/private/model.h>

enum { MAX_OPERANDS = 8, MAX_CONSTANTS = 3, MAX_ATTRIBUTES = 5 };

typedef struct integers {
    size_t count;
    int64_t items[RN_MAX_RANK];
} integers;

#define INTEGERS(...) \
    { \
        sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
        { \
            __VA_ARGS__ \
        } \
    }

/* The list, unless that is empty; else the real, unless that is zero; else the integer. */
typedef struct attribute {
    const char *name;
    integers list;
    double real;
    int64_t integer;
    bool is_real; /* even if it is zero */
} attribute;

/* Each array ends at its first empty entry. */
typedef struct onnx_node {
    const char *type;
    const char *inputs[MAX_OPERANDS];
    integers constants[MAX_CONSTANTS]; /* more inputs */
    attribute attributes[MAX_ATTRIBUTES];
    const char *output; /* or NULL, to have it named after `scope` */
} onnx_node;

typedef struct onnx onnx;

rn_status onnx_new(pool *, onnx **);
rn_status onnx_add_node(onnx *, const char *scope, const onnx_node *, const char **output);
/* `values` is float32 or int64 in host memory, the last axis varying fastest. */
rn_status onnx_add_tensor(onnx *, const char *name, const rn_tensor *values);
/* Of float32, with the shape of `like` but a free first axis. */
rn_status onnx_add_port(onnx *, bool is_input, const char *name, const rn_tensor *like,
                        const char *description);
rn_status onnx_add_property(onnx *, const char *key, const char *value);
rn_status onnx_write(const onnx *, FILE *);

#endif
