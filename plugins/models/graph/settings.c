#include "settings.h"

#define FRACTION "[0, 1)"
#define POSITIVE "(0, inf)"
#define NOT_NEGATIVE "[0, inf)"

static const rn_option model_options[] = {
    RN_TEXTS(settings, freeze, "", "Modules or layers that are not trained.", .flags = RN_FIXED),
    RN_BOOL(settings, freeze_random, "no",
            "It is meant that frozen layers keep first values which no file gave them."),
    RN_TEXTS(settings, lr_factors, "", "Rates for modules or layers, such as backbone:0.1."),
    RN_REAL(
        settings, layer_decay, "1",
        "Each block learns at this part of the rate of the next, and the head at the full rate.",
        .range = "(0, 1]"),
    RN_REAL(settings, drop_path, "0",
            "The rate of the last block's droppath layers. It rises to that from 0 in the first.",
            .range = FRACTION),
    RN_BOOL(settings, guard_batchnorm, "yes",
            "Refuse a run in which batch norm always sees a single value, and keep the statistics "
            "as they are in a short batch where it does."),
    RN_BOOL(settings, fuse, "yes", "Run neighbouring layers as one operation where possible."),
    RN_CHOICE(settings, recompute, "auto",
              "Save memory by computing cheap layers again for the backward pass, which changes no "
              "result. Auto does once activations pass 768 MiB.",
              .choices = "no, yes, auto"),
    RN_OPTIONS_END,
};

static const rn_option recipe_options[] = {
    RN_TEXT(recipe, loss, "",
            "The loss plugin, such as focal. Unset, cross_entropy; for tags binary_cross_entropy, "
            "and for numbers squared_error."),
    RN_TEXT(recipe, optimizer, "sgd", "The optimizer plugin, such as adamw.", .flags = RN_FIXED),
    RN_REAL(recipe, momentum, "0.9", "SGD's momentum.", .range = FRACTION),
    RN_BOOL(recipe, nesterov, "no", "Use Nesterov momentum in SGD."),
    RN_REALS(recipe, betas, "0.9, 0.999", "AdamW's two decay rates.", .range = FRACTION),
    RN_REAL(recipe, eps, "1e-8", "Added to AdamW's denominator.", .range = POSITIVE),
    RN_REAL(recipe, weight_decay, "0", "Weight decay.", .range = NOT_NEGATIVE),
    RN_BOOL(recipe, decay_norm_and_bias, "yes",
            "Decay biases, norms and other learnt vectors too."),
    RN_REAL(recipe, clip_norm, "0", "Scale the gradient down to this L2 norm; 0 is no limit.",
            .range = NOT_NEGATIVE),
    RN_REAL(recipe, label_smoothing, "0", "The part of each label spread over all classes.",
            .range = "[0, 1]"),
    RN_REALS(recipe, class_weights, "",
             "A weight in the loss for each class; balanced makes each class count alike.",
             .range = POSITIVE, .choices = "balanced"),
    RN_OPTIONS_END,
};

const rn_joined_keys joined_keys[] = {
    {"model", model_options, 0},
    {"train", recipe_options, offsetof(settings, recipe)},
    {0},
};

const rn_plugin_key plugin_keys[] = {
    {"train", "loss", RN_KIND_LOSS, NULL},
    {"train", "optimizer", RN_KIND_OPTIMIZER, NULL},
    {0},
};

const rn_dependency key_dependencies[] = {
    {"train", "momentum", "optimizer", "sgd"},
    {"train", "nesterov", "optimizer", "sgd"},
    {"train", "betas", "optimizer", "adamw"},
    {"train", "eps", "optimizer", "adamw"},
    {0},
};

rn_unmet_need check_keys(const void *given)
{
    const recipe *recipe = &((const settings *)given)->recipe;

    if (!*recipe->optimizer)
        return (rn_unmet_need){"train", "optimizer", "a plugin's name"};
    if (recipe->betas.count != 2)
        return (rn_unmet_need){"train", "betas", "two numbers"};
    if (recipe->nesterov && recipe->momentum == 0)
        return (rn_unmet_need){"train", "nesterov", "a momentum above 0"};
    return (rn_unmet_need){0};
}
