/* A small model with every kind of layer that evaluation folds, trained on photos into run/. */
#ifndef TESTS_INFERENCE_H
#define TESTS_INFERENCE_H

#include "pictures.h"

#include <stdlib.h>

static inline void enter_with_mixed_model(void)
{
    enter_sandbox();
    setenv("RUNNER_PLUGIN_PATH",
           BUILD_TREE "/tests/plugins/.libs:" BUILD_TREE "/tests/e2e/inference/.libs", 1);
    write_photos("photos", "abc", 10, 1);
    write_photos("others", "abc", 7, 2);
    write_file("mixed.ini", "[config]\n"
                            "base = runner://models/blocks/efficientnet.ini, "
                            "runner://models/blocks/convnext.ini\n"
                            "[run]\nthreads = 2\n"
                            "[data]\ntrain = photos\nval = others\nsize = 24\nreaders = image\n"
                            "[train]\nepochs = 3\nbatch = 6\nlr = 0.02\n"
                            "[hook.report]\nenabled = no\n"
                            "[model.backbone]\n"
                            "stem = conv out=16 kernel=3 pad=1 bias=no\n"
                            "bn = batchnorm momentum=0.5\n"
                            "act = relu\n"
                            "pool = maxpool kernel=3 stride=2 pad=1\n"
                            "layer1 = stage width=16 blocks=1\n"
                            "layer2 = stage width=20 blocks=1 stride=2\n"
                            "mobile = inverted skip=residual\n"
                            "modern = convnext\n"
                            "[model.cls_head]\n"
                            "mean = avgpool\n"
                            "flat = flatten\n"
                            "fc = linear out=classes\n");
    succeeds("runner train mixed.ini run.dir=run");
}

#define INFERENCE_SUITE(name) \
    TestSuite(name, .init = enter_with_mixed_model, .fini = leave_sandbox, .timeout = 300)

/* What the head reads for each of the other photos in turn. */
static inline floats features_from(const char *model, const char *options)
{
    const char *out = succeeds("runner predict %s others --features %s", model, options).out;
    floats all = {lasting(strlen(out) * sizeof(float)), 0};

    for (const char *line = out; *line; line = strchr(line, '\n') + 1) {
        const json_t *row =
            json_object_get(parse_json(text("%.*s", (int)strcspn(line, "\n"), line)), "features");

        for (size_t i = 0; i < json_array_size(row); i++)
            all.values[all.count++] = (float)json_number_value(json_array_get(row, i));
    }
    cr_assert_eq(all.count, 21 * 20);
    return all;
}

#endif
