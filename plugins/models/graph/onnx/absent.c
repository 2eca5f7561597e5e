/* Takes the place of file.c in a build without protobuf-c. */
#include "file.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static rn_status refuse_onnx(void)
{
    return refuse("ONNX cannot be written: this runner was built without protobuf-c");
}

rn_status onnx_new(pool *pool, onnx **made)
{
    return refuse_onnx();
}

rn_status onnx_add_node(onnx *self, const char *scope, const onnx_node *node, const char **output)
{
    return refuse_onnx();
}

rn_status onnx_add_tensor(onnx *self, const char *name, const rn_tensor *values)
{
    return refuse_onnx();
}

rn_status onnx_add_port(onnx *self, bool is_input, const char *name, const rn_tensor *like,
                        const char *description)
{
    return refuse_onnx();
}

rn_status onnx_add_property(onnx *self, const char *key, const char *value)
{
    return refuse_onnx();
}

rn_status onnx_write(const onnx *self, FILE *file)
{
    return refuse_onnx();
}
