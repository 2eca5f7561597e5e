/* The weight and bias of a convolution or a linear layer. */
#ifndef RUNNER_GRAPH_PRODUCT_H
#define RUNNER_GRAPH_PRODUCT_H

#include "layers.h"

typedef struct product_options {
    bool bias;
    int32_t init;
    double std;
} product_options;

/* For an options struct that starts with them. */
#define PRODUCT_OPTIONS \
    RN_BOOL(product_options, bias, "yes", "Add a learnt bias."), \
        RN_CHOICE( \
            product_options, init, "default", \
            "PyTorch's default; normal with a variance of 2 / fan-out; zeros; or trunc_normal_.", \
            .choices = "default, kaiming, zeros, truncated"), \
        RN_REAL(product_options, std, "", \
                "Normal weights with this deviation, and a bias of 0. For truncated, it is 0.02 " \
                "unless set.", \
                .range = "(0, inf)")

/* Whether it is a convolution or a linear layer. */
bool is_product(const layer *);
bool is_grouped(const layer *); /* conv.c */

/* `rank` is that of the weight as PyTorch has it. */
rn_status declare_product(pool *, layer *, rn_extent filters, int rank);

#endif
