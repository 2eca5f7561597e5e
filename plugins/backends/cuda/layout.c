/* Activations in cuDNN's terms: PyTorch's axes, with the strides of channels-last memory. */
#include "gpu.h"

#include <inttypes.h>
#include <limits.h>

/* A window that keeps to single frames takes them for more samples. Returns the rank. */
int fold_frames(rn_extent *in, rn_extent *out, const rn_window *window)
{
    if (window->kernel[0] > 1 || window->stride[0] > 1 || window->pad[0] > 0)
        return 5;
    in->n = out->n = in->n * in->t;
    in->t = out->t = 1;
    return 4;
}

bool describe_tensor(gpu *self, cudnnTensorDescriptor_t tensor, rn_extent extent, int rank)
{
    const rn_tensor view = rn_view_of(NULL, RN_F32, RN_DEVICE, extent, rank);
    int shape[RN_MAX_RANK], strides[RN_MAX_RANK];

    if (rn_volume(extent) > INT_MAX)
        return note_failure(self, "%" PRId64 " values are too many for cuDNN; use a smaller batch",
                            rn_volume(extent));
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = (int)view.shape[axis];
        strides[axis] = (int)view.strides[axis];
    }
    return CUDNN(self, cudnnSetTensorNdDescriptor, tensor, CUDNN_DATA_FLOAT, rank, shape, strides);
}
