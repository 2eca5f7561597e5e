/* What a model is shown of the pictures in the folder set/. */
#ifndef TESTS_SEEN_H
#define TESTS_SEEN_H

#include "pictures.h"

#define PLAIN \
    "data.val= data.train=set data.classes=a,b data.mean=0 data.std=1 train.iters=1 train.lr=0 " \
    "train.batch=256 train.shuffle=no model.backbone.pool1=avgpool hook.dump.enabled=yes " \
    "model.guard_batchnorm=no "

/* The first batch, in 0-255 units. */
floats batch_of(const char *options);
/* Makes this file the only one in set/, and compares it with grey or RGB pixels. */
void expect_decoded(const char *path, picture expected, double tolerance, const char *options);

void assert_values(floats actual, const float *expected, size_t count);
#define VALUES(...) (float[]){__VA_ARGS__}, COUNT(((float[]){__VA_ARGS__}))

/* These skip the test without them. */
void need_reader(const char *name);
void need_program(const char *name);

#endif
