/* A ResNet stage, written out as layers with torchvision's names. It is C and not an INI block
 * because what it writes depends on conditions, such as a shortcut for a stride above 1. */
#include "layers.h"

#include <stdio.h>

enum { BASIC, BOTTLENECK, BASIC_3D };
enum { SHIFT_BRANCH, SHIFT_BLOCK };
enum { SHORTCUT_AUTO, SHORTCUT_IDENTITY, SHORTCUT_CONV };

typedef struct {
    int64_t width, blocks, stride, shift;
    int32_t block, shortcut, shift_place;
    bool zero_init;
} stage;

static const rn_option options[] = {
    RN_INT(stage, width, NULL, "Channels; a bottleneck puts out four times as many.",
           .range = "[1, 1e6]"),
    RN_INT(stage, blocks, NULL, "Residual blocks.", .range = "[1, 256]"),
    RN_INT(stage, stride, "1", "Of the first block.", .range = "[1, 64]"),
    RN_CHOICE(stage, block, "basic", "Two 3x3 convolutions; 1x1, 3x3 and 1x1; or two 3x3x3.",
              .choices = "basic, bottleneck, basic3d"),
    RN_CHOICE(stage, shortcut, "auto",
              "Of the first block; auto is a 1x1 conv for a stride or a bottleneck.",
              .choices = "auto, identity, conv"),
    RN_BOOL(stage, zero_init, "no", "Start each block as its shortcut alone."),
    RN_INT(stage, shift, "", "Start each block with a temporal shift of this div.",
           .range = "[2, 1e9]"),
    RN_CHOICE(stage, shift_place, "blockres",
              "Whether the shortcut is left unshifted, or shifted too.",
              .choices = "blockres, block"),
    RN_OPTIONS_END,
};

/* The conv, norm and ReLU of each of a block's steps. Video ResNets nest them in a Sequential. */
static const char *const flat_names[][3] = {
    {"conv1", "bn1", "relu1"}, {"conv2", "bn2", "relu2"}, {"conv3", "bn3"}};
static const char *const nested_names[][3] = {{"conv1.0", "conv1.1", "conv1.2"},
                                              {"conv2.0", "conv2.1"}};

typedef struct block {
    definition *layers;
    const stage *stage;
    const layer *expanding;
    const char *name;
} block;

static rn_status add_part(const block *block, const char *part, const char *text)
{
    return append_layer(block->layers, block->expanding,
                        pool_format(block->layers->pool, "%s.%s", block->name, part), text);
}

static const char *latest_part(const block *block)
{
    return LAST(*block->layers).name;
}

static rn_status add_conv(const block *block, const char *part, int out, int side, int stride,
                          const char *from)
{
    char kernel[40];

    if (block->stage->block == BASIC_3D)
        snprintf(kernel, sizeof kernel, "%dx%dx%d", side, side, side);
    else
        snprintf(kernel, sizeof kernel, "%d", side);
    return add_part(
        block, part,
        pool_format(block->layers->pool,
                    "conv out=%d kernel=%s pad=%d stride=%d bias=no init=kaiming from=%s", out,
                    kernel, side / 2, stride, from));
}

static rn_status add_branch(const block *block, int out, int stride, const char *input)
{
    const stage *stage = block->stage;
    const bool bottleneck = stage->block == BOTTLENECK;
    const int last = bottleneck ? 2 : 1;

    for (int i = 0; i <= last; i++) {
        const char *const *names = stage->block == BASIC_3D ? nested_names[i] : flat_names[i];

        TRY(add_conv(block, names[0], i == last ? out : (int)stage->width,
                     bottleneck && i != 1 ? 1 : 3, i == last - 1 ? stride : 1, i ? "" : input));
        TRY(add_part(block, names[1],
                     i == last && stage->zero_init ? "batchnorm scale=0" : "batchnorm"));
        if (i < last)
            TRY(add_part(block, names[2], "relu"));
    }
    return RN_OK;
}

static rn_status add_block(const block *block, bool is_first, const char *input)
{
    const stage *stage = block->stage;
    const bool bottleneck = stage->block == BOTTLENECK;
    const int out = (int)stage->width * (bottleneck ? 4 : 1);
    const int stride = is_first ? (int)stage->stride : 1;
    const char *shortcut = input;

    if (stage->shift) {
        TRY(add_part(
            block, "shift",
            pool_format(block->layers->pool, "shift div=%d from=%s", (int)stage->shift, input)));
        input = latest_part(block);
        shortcut = stage->shift_place == SHIFT_BLOCK ? input : shortcut;
    }
    TRY(add_branch(block, out, stride, input));
    const char *branch = latest_part(block);

    if (is_first && (stage->shortcut == SHORTCUT_AUTO ? bottleneck || stride > 1
                                                      : stage->shortcut == SHORTCUT_CONV)) {
        TRY(add_conv(block, "downsample.0", out, 1, stride, shortcut));
        TRY(add_part(block, "downsample.1", "batchnorm"));
        shortcut = latest_part(block);
    }
    TRY(add_part(
        block, "add",
        pool_format(block->layers->pool, "add from=%s with=%s broadcast=no", branch, shortcut)));
    return add_part(block, "relu", "relu");
}

static rn_status expand(definition *layers, const layer *layer)
{
    const stage *stage = layer->options;
    int source = layer->inputs[0];

    for (int i = 0; i < stage->blocks; i++, source = layers->latest) {
        const block block = {layers, stage, layer,
                             pool_format(layers->pool, "%s.%d", layer->name, i)};

        NEED(block.name);
        begin_block(layers);
        TRY(add_block(&block, i == 0, source == FROM_INPUT ? "input" : layers->items[source].name));
        end_block(layers);
    }
    return RN_OK;
}

LAYER_TYPE(stage, .summary = "Residual blocks, named as in torchvision: NAME.0.conv1 and so on.",
           OPTIONS(options, stage), .expand = expand);
