/* The sliding windows of convolution and pooling. */
#ifndef RUNNER_GRAPH_WINDOW_H
#define RUNNER_GRAPH_WINDOW_H

#include "layers.h"
#include "plugins/operations/window.h"

/* Each list is one number, or height and width, or frames, height and width. */
typedef struct window_options {
    rn_ints kernel; /* if empty, it covers the input */
    rn_ints stride; /* if empty, it is the kernel */
    rn_ints pad;
    bool per_frame; /* an empty kernel covers one frame */
} window_options;

rn_status check_window(const window_options *);
rn_window window_over(rn_extent, const window_options *);
rn_status slide(const window_options *, shape *);

/* Its attributes from AFTER_WINDOW on are free. */
onnx_node sliding_operator(const char *type, const rn_window *, bool in_time);
enum { AFTER_WINDOW = 3 };

/* pool.c: for a layer that a pooling is fused into. */
rn_window pool_window(const layer *, rn_extent in);

#endif
