/* The engine's keys in [model] and [train]. Each field is described by its option in settings.c. */
#ifndef RUNNER_GRAPH_SETTINGS_H
#define RUNNER_GRAPH_SETTINGS_H

#include <runner/private/joining.h>

enum { RECOMPUTE_NO, RECOMPUTE_YES, RECOMPUTE_AUTO };

/* The loss and the optimizer. */
typedef struct recipe {
    const char *loss, *optimizer;
    /* The bundled optimizers read these four from the config. */
    double momentum;
    bool nesterov;
    rn_reals betas;
    double eps;
    double weight_decay;
    bool decay_norm_and_bias;
    double clip_norm;
    double label_smoothing;
    rn_reals class_weights;
} recipe;

/* The plugin's state starts with it. */
typedef struct settings {
    rn_texts freeze;
    bool freeze_random;
    rn_texts lr_factors;
    double layer_decay, drop_path;
    bool guard_batchnorm;
    bool fuse;
    int32_t recompute;
    recipe recipe;
} settings;

extern const rn_joined_keys joined_keys[];
extern const rn_plugin_key plugin_keys[];
extern const rn_dependency key_dependencies[];
rn_unmet_need check_keys(const void *settings);

#endif
