/* A ResNet stage, written out as layers with torchvision's names. */
#include "layers.h"

#include <stdio.h>

enum { BASIC, BOTTLENECK };
enum { SHORTCUT_AUTO, SHORTCUT_IDENTITY, SHORTCUT_CONV };

typedef struct {
    const char *from;
    int64_t width, blocks, stride;
    int32_t block, shortcut;
    bool zero_init;
} stage;

static const rn_option options[] = {
    RN_INT(stage, width, NULL, "Channels; a bottleneck puts out four times as many.",
           .range = "[1, 1e6]"),
    RN_INT(stage, blocks, NULL, "Residual blocks.", .range = "[1, 256]"),
    RN_INT(stage, stride, "1", "Of the first block.", .range = "[1, 64]"),
    RN_CHOICE(stage, block, "basic", "Two 3x3 convolutions, or 1x1, 3x3 and 1x1.",
              .choices = "basic, bottleneck"),
    RN_CHOICE(stage, shortcut, "auto",
              "Of the first block; auto is a 1x1 conv for a stride or a bottleneck.",
              .choices = "auto, identity, conv"),
    RN_BOOL(stage, zero_init, "no", "Start each block as its shortcut alone."),
    FROM_OPTION(stage),
    RN_OPTIONS_END,
};

typedef struct block {
    graph *graph;
    const rn_layer_line *line;
    const char *name;
} block;

static rn_status add_part(const block *block, const char *part, const char *text)
{
    const char *name = format(block->graph, "%s.%s", block->name, part);

    return name && text ? append_layer(block->graph, block->line, name, text) : RN_FAILED;
}

static rn_status add_conv(const block *block, const char *part, int out, int kernel, int stride,
                          const char *from)
{
    return add_part(block, part,
                    format(block->graph,
                           "conv out=%d kernel=%d pad=%d stride=%d bias=no init=kaiming from=%s",
                           out, kernel, kernel / 2, stride, from));
}

static rn_status add_block(const block *block, const stage *stage, bool is_first, const char *input)
{
    static const char *const convs[] = {"conv1", "conv2", "conv3"};
    static const char *const norms[] = {"bn1", "bn2", "bn3"}, *const relus[] = {"relu1", "relu2"};
    const bool bottleneck = stage->block == BOTTLENECK;
    const int width = (int)stage->width, out = bottleneck ? 4 * width : width;
    const int stride = is_first ? (int)stage->stride : 1, last = bottleneck ? 2 : 1;

    for (int i = 0; i <= last; i++) {
        TRY(add_conv(block, convs[i], i == last ? out : width, bottleneck && i != 1 ? 1 : 3,
                     i == last - 1 ? stride : 1, i == 0 ? input : ""));
        TRY(add_part(block, norms[i],
                     i == last && stage->zero_init ? "batchnorm scale=0" : "batchnorm"));
        if (i < last)
            TRY(add_part(block, relus[i], "relu"));
    }
    if (is_first && (stage->shortcut == SHORTCUT_AUTO ? bottleneck || stride > 1
                                                      : stage->shortcut == SHORTCUT_CONV)) {
        TRY(add_conv(block, "downsample.0", out, 1, stride, input));
        TRY(add_part(block, "downsample.1", "batchnorm"));
        input = block->graph->layers[block->graph->layer_count - 1].name;
    }
    TRY(add_part(block, "add",
                 format(block->graph, "add from=%s.%s with=%s", block->name, norms[last], input)));
    return add_part(block, "relu", "relu");
}

static rn_status expand(graph *self, const layer *layer)
{
    const stage *stage = layer->options;
    int source = layer->inputs[0];

    for (int i = 0; i < stage->blocks; i++, source = self->layer_count - 1) {
        const block block = {self, layer->line, format(self, "%s.%d", layer->name, i)};

        if (!block.name)
            return RN_FAILED;
        TRY(add_block(&block, stage, i == 0,
                      source == FROM_INPUT ? "input" : self->layers[source].name));
    }
    return RN_OK;
}

const layer_type stage_block = {
    .name = "stage",
    .summary = "Residual blocks, named as in torchvision: NAME.0.conv1 and so on.",
    .options = options,
    .options_size = sizeof(stage),
    .expand = expand,
};
