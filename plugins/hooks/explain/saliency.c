/* A place's evidence is its features times the gradient of the class's logit there, summed over the
 * channels. It is measured wherever features leave the grid:
 *
 *   - at the input of each layer that pools, picks or flattens the last grid or an earlier one,
 *     less the sample's mean. After global pooling this is Grad-CAM, and after `flatten` HiResCAM;
 *   - at the values of the last attention layers, since a class token gathers its features there
 *     and the last grid gets no gradient. This is the attention times its gradient. */
#include "saliency.h"

#include <runner/network.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_CELLS = 16,     /* a smaller grid says too little, so an earlier one is preferred */
    ATTENTION_LAYERS = 4, /* in earlier ones the tokens mostly inform each other */
    SMOOTHED_FROM = 10,   /* on a grid with sides this long, single tokens are mostly noise */
    /* A backward pass keeps every activation, so it gets only this many input values at once. */
    PASS_VALUES = 4 * 3 * 224 * 224,
};

/* The axes of a grid's features. */
enum { SAMPLE, FRAME, ROW, COLUMN, CHANNEL, AXES };

/* A layer whose input is measured. */
typedef struct outlet {
    const rn_layer_info *layer, *source;
    int64_t handles[2];
    float *features; /* from the forward pass until the backward pass */
} outlet;

typedef struct survey {
    rn_layer_info input; /* the batch, described like a layer */
    outlet *outlets;
    int64_t count;
    bool has_attention;
    heat_maps maps; /* of the samples in the current pass */
} survey;

/* A module callback has no context but the hook's state, which is the caller's. */
static _Thread_local const survey *current;

static int64_t cells_of(const rn_layer_info *layer)
{
    return layer->grid[0] * layer->grid[1];
}

static bool is_attention(const rn_layer_info *layer)
{
    return strcmp(layer->type, "attention") == 0;
}

/* A tensor like the layer's output, which is N C [T] H W or N [T] L C, as N T H W C. */
static rn_tensor as_grid(const rn_layer_info *layer, const rn_tensor *tensor)
{
    const int64_t *shape = tensor->shape, *strides = tensor->strides, last = tensor->rank - 1;
    const int64_t height = layer->grid[0], width = layer->grid[1];
    const bool is_map = shape[last - 1] == height && shape[last] == width && last >= 3;
    const int64_t channel = is_map ? 1 : last, frame = is_map ? 2 : 1;
    const int64_t step = strides[is_map ? last : last - 1];
    const bool has_frames = last == frame + 2;
    rn_tensor grid = {
        .data = tensor->data,
        .dtype = tensor->dtype,
        .device = tensor->device,
        .rank = AXES,
        .shape = {shape[0], has_frames ? shape[frame] : 1, height, width, shape[channel]},
        .strides = {strides[0], strides[has_frames ? frame : 0],
                    is_map ? strides[last - 1] : width * step, step, strides[channel]}};

    if (grid.data)
        grid.data = (char *)grid.data + layer->grid_start * step * rn_dtype_size(grid.dtype);
    return grid;
}

/* An attention layer's input holds each token's query, key and value. */
static rn_tensor measured_part(const outlet *outlet, const rn_tensor *input)
{
    rn_tensor part = as_grid(outlet->source, input);

    if (is_attention(outlet->layer)) {
        part.shape[CHANNEL] /= 3;
        part.data = (float *)part.data + 2 * part.shape[CHANNEL] * part.strides[CHANNEL];
    }
    return part;
}

static outlet *outlet_named(const char *name)
{
    outlet *found = current->outlets;

    while (strcmp(found->layer->name, name) != 0)
        found++;
    return found;
}

static void subtract_mean(float *features, int64_t places, int64_t channels, float *mean)
{
    memset(mean, 0, (size_t)channels * sizeof *mean);
    for (int64_t place = 0; place < places; place++)
        for (int64_t c = 0; c < channels; c++)
            mean[c] += features[place * channels + c] / (float)places;
    for (int64_t place = 0; place < places; place++)
        for (int64_t c = 0; c < channels; c++)
            features[place * channels + c] -= mean[c];
}

static rn_status keep_features(rn_hook *hook, rn_module_call *call)
{
    outlet *outlet = outlet_named(call->module);
    const rn_tensor part = measured_part(outlet, call->input);
    const int64_t all = rn_elements(&part), each = all / part.shape[SAMPLE];
    const int64_t channels = part.shape[CHANNEL];

    free(outlet->features);
    if (!(outlet->features = malloc((size_t)(all + channels) * sizeof(float))))
        return rn_fail(hook, "out of memory");
    RN_TRY(rn_read(hook, &part, outlet->features));
    /* Spare attention goes to empty tokens, whose values are far from the mean but near zero. */
    for (int64_t at = 0; at < all && !is_attention(outlet->layer); at += each)
        subtract_mean(outlet->features + at, each / channels, channels, outlet->features + all);
    return RN_OK;
}

/* The cell of the maps that holds the centre of a place, on a grid that may be finer. */
static float *cell_under(const heat_maps *maps, const int64_t *shape, int64_t place)
{
    const int64_t sizes[] = {shape[SAMPLE], maps->frames, maps->height, maps->width};
    int64_t cell = 0, stride = 1;

    for (int axis = COLUMN; axis >= SAMPLE; axis--) {
        cell += (2 * (place % shape[axis]) + 1) * sizes[axis] / (2 * shape[axis]) * stride;
        place /= shape[axis];
        stride *= sizes[axis];
    }
    return maps->values + cell;
}

static rn_status add_evidence(rn_hook *hook, rn_module_call *call)
{
    const outlet *outlet = outlet_named(call->module);
    const rn_tensor part = measured_part(outlet, call->input_gradient);
    const int64_t channels = part.shape[CHANNEL], places = rn_elements(&part) / channels;
    rn_tensor fetched;

    RN_TRY(rn_fetch(hook, &part, RN_F32, &fetched));
    const float *gradient = fetched.data, *features = outlet->features;

    for (int64_t place = 0; place < places; place++) {
        float evidence = 0;

        for (int64_t c = 0; c < channels; c++)
            evidence += *features++ * *gradient++;
        *cell_under(&current->maps, part.shape, place) += evidence;
    }
    return RN_OK;
}

/* The position of the last layer with a grid of that many cells or more; or -1. */
static int64_t last_with_cells(rn_hook *hook, int64_t layers, int64_t cells)
{
    while (layers-- > 0 && cells_of(rn_layer_at(hook, layers)) < cells)
        continue;
    return layers;
}

static const rn_layer_info *layer_or_input(rn_hook *hook, const survey *self, int64_t position)
{
    return position < 0 ? &self->input : rn_layer_at(hook, position);
}

static rn_status choose_outlets(rn_hook *hook, survey *self)
{
    int64_t layers = 0, attentions = 0;

    while (rn_layer_at(hook, layers))
        layers++;
    int64_t last = last_with_cells(hook, layers, LEAST_CELLS);

    last = last < 0 ? last_with_cells(hook, layers, 2) : last;
    const rn_layer_info *grid = layer_or_input(hook, self, last);

    self->maps =
        (heat_maps){as_grid(grid, &grid->output).shape[FRAME], grid->grid[0], grid->grid[1], NULL};
    if (!(self->outlets = calloc((size_t)layers + 1, sizeof *self->outlets)))
        return rn_fail(hook, "out of memory");
    for (int64_t position = layers; position-- > 0;) {
        const rn_layer_info *layer = rn_layer_at(hook, position);
        const rn_layer_info *source = layer_or_input(hook, self, layer->inputs[0]);

        if (cells_of(source) >= cells_of(grid) &&
            (position > last || (is_attention(layer) && attentions++ < ATTENTION_LAYERS)))
            self->outlets[self->count++] = (outlet){.layer = layer, .source = source};
    }
    self->has_attention = attentions > 0;
    return RN_OK;
}

static rn_status attach_outlets(rn_hook *hook, const survey *self)
{
    for (outlet *each = self->outlets; each < self->outlets + self->count; each++) {
        const char *name = each->layer->name;

        RN_TRY(rn_attach(hook, name, RN_FORWARD_PRE, keep_features, &each->handles[0]));
        RN_TRY(rn_attach(hook, name, RN_BACKWARD, add_evidence, &each->handles[1]));
    }
    return RN_OK;
}

static void close_outlets(rn_hook *hook, const survey *self)
{
    for (const outlet *each = self->outlets; each < self->outlets + self->count; each++) {
        rn_detach(hook, each->handles[0]);
        rn_detach(hook, each->handles[1]);
        free(each->features);
    }
    free(self->outlets);
}

/* What raises all the logits alike is evidence for no class, so their mean is taken away. */
static rn_status make_pass(rn_hook *hook, const rn_tensor *batch, const int32_t *classes)
{
    const rn_tensor *logits;

    RN_TRY(rn_begin_pass(hook, batch, 0, &logits));
    const int64_t width = logits->shape[1], count = batch->shape[0] * width;
    float *values = malloc((size_t)count * sizeof *values);

    if (!values)
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(i % width == classes[i / width]) - 1 / (float)width;
    const rn_tensor gradient = rn_array(values, RN_F32, 2, logits->shape);
    const rn_status status = rn_end_pass(hook, &gradient, NULL, NULL);

    free(values);
    return status;
}

/* By the weights 1, 2, 1, with nothing past the ends. */
static void smooth_line(float *line, int64_t length, int64_t stride)
{
    float before = 0;

    for (int64_t i = 0; i < length; i++, line += stride) {
        const float own = *line;

        *line = (before + 2 * own + (i + 1 < length ? line[stride] : 0)) / 4;
        before = own;
    }
}

static void smooth(float *map, int64_t height, int64_t width)
{
    for (int64_t y = 0; y < height; y++)
        smooth_line(map + y * width, width, 1);
    for (int64_t x = 0; x < width; x++)
        smooth_line(map + x, height, width);
}

static void finish_map(const survey *self, const heat_maps *maps, int64_t sample)
{
    const int64_t cells = maps->frames * maps->height * maps->width;
    float *map = heat_map_of(maps, sample, 0), most = 0;

    if (self->has_attention && maps->height >= SMOOTHED_FROM && maps->width >= SMOOTHED_FROM)
        for (int64_t frame = 0; frame < maps->frames; frame++)
            smooth(heat_map_of(maps, sample, frame), maps->height, maps->width);
    for (int64_t i = 0; i < cells; i++)
        most = fmaxf(most, map[i]);
    for (int64_t i = 0; i < cells; i++)
        map[i] = map[i] > 0 && isfinite(most) ? map[i] / most : 0;
}

static rn_status make_maps(rn_hook *hook, survey *self, const rn_tensor *batch,
                           const int32_t *classes, heat_maps *maps)
{
    const int64_t samples = batch->shape[0], values = rn_elements(&self->input.output);
    const int64_t at_once = values < PASS_VALUES ? PASS_VALUES / values : 1;

    RN_TRY(choose_outlets(hook, self));
    *maps = self->maps;
    maps->values =
        calloc((size_t)(samples * maps->frames * maps->height * maps->width) + 1, sizeof(float));
    if (!maps->values)
        return rn_fail(hook, "out of memory");
    RN_TRY(attach_outlets(hook, self));
    for (int64_t first = 0; first < samples; first += at_once) {
        const rn_tensor part =
            rn_slice(batch, first, samples - first < at_once ? samples - first : at_once);

        self->maps.values = heat_map_of(maps, first, 0);
        RN_TRY(make_pass(hook, &part, classes + first));
    }
    for (int64_t sample = 0; sample < samples; sample++)
        finish_map(self, maps, sample);
    return RN_OK;
}

rn_status find_evidence(rn_hook *hook, const rn_tensor *batch, const int32_t *classes,
                        heat_maps *maps)
{
    const int64_t *sides = batch->shape + batch->rank - 2;
    survey self = {.input = {.output = rn_slice(batch, 0, 1), .grid = {sides[0], sides[1]}}};

    maps->values = NULL;
    current = &self;
    const rn_status status = make_maps(hook, &self, batch, classes, maps);

    current = NULL;
    close_outlets(hook, &self);
    if (status != RN_OK) {
        free(maps->values);
        maps->values = NULL;
    }
    return status;
}
