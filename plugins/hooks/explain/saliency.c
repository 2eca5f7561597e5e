/* A place's evidence is its features times the gradient of the class's logit there, summed over the
 * channels. It is measured wherever features leave the grid:
 *
 *   - at the input of each layer that pools, picks or flattens the last grid or an earlier one,
 *     less the sample's mean. After global pooling this is Grad-CAM, and after `flatten` HiResCAM;
 *   - at the values of the last attention layers, since a class token gathers its features there
 *     and the last grid gets no gradient. This is the attention times its gradient.
 *
 * Scaling the input of a layer norm changes nothing, so its true gradient hides just those features
 * that decide the answer. As Ali and others propose (2022), the backward pass therefore treats each
 * norm's divisor as a constant, and likewise the weights that attention gives to the tokens. */
#include "saliency.h"

#include <runner/network.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_CELLS = 16,     /* a smaller grid says too little, so an earlier one is preferred */
    ATTENTION_LAYERS = 4, /* with earlier ones, a map is less specific to the class */
    SMOOTHED_FROM = 10,   /* on a grid with sides this long, single tokens are mostly noise */
    /* A backward pass keeps every activation, so it gets only this many input values at once. */
    PASS_VALUES = 4 * 3 * 224 * 224,
};

static const float usual_eps = 1e-6f; /* of a layer norm */

/* The axes of a grid's features. */
enum { SAMPLE, FRAME, ROW, COLUMN, CHANNEL, AXES };

/* A layer that the passes stop at: one whose input is measured, or a layer norm. */
typedef struct stop {
    const rn_layer_info *layer, *source;
    int64_t handles[2];
    float *kept; /* from the forward pass for the backward pass */
} stop;

typedef struct survey {
    rn_layer_info input; /* the batch, described like a layer */
    int64_t layers;
    stop *stops;
    int64_t count, attentions;
    heat_maps maps; /* of the samples in the current pass */
} survey;

/* A module callback has no context but the hook's state, which is the caller's. */
static _Thread_local const survey *current;

static int64_t cells_of(const rn_layer_info *layer)
{
    return layer->grid[0] * layer->grid[1];
}

static bool has_type(const rn_layer_info *layer, const char *type)
{
    return strcmp(layer->type, type) == 0;
}

static stop *stop_at(const char *name)
{
    stop *found = current->stops;

    while (strcmp(found->layer->name, name) != 0)
        found++;
    return found;
}

static rn_status make_room(rn_hook *hook, stop *stop, int64_t floats)
{
    free(stop->kept);
    stop->kept = malloc((size_t)floats * sizeof(float));
    return stop->kept ? RN_OK : rn_fail(hook, "out of memory");
}

/* Whether a tensor like the layer's output is N C [T] H W, rather than N [T] [L] C. */
static bool is_map(const rn_layer_info *layer, const rn_tensor *tensor)
{
    const int64_t *sides = tensor->shape + tensor->rank - 2;

    return tensor->rank >= 4 && sides[0] == layer->grid[0] && sides[1] == layer->grid[1];
}

static rn_tensor channels_last(const rn_layer_info *layer, const rn_tensor *tensor)
{
    rn_tensor turned = *tensor;

    for (int64_t axis = 1; axis < tensor->rank && is_map(layer, tensor); axis++) {
        const int64_t from = axis + 1 < tensor->rank ? axis + 1 : 1;

        turned.shape[axis] = tensor->shape[from];
        turned.strides[axis] = tensor->strides[from];
    }
    return turned;
}

/* ---- Measuring ---- */

/* A map, or the tokens that were cut from one, as N T H W C. */
static rn_tensor as_grid(const rn_layer_info *layer, const rn_tensor *tensor)
{
    const rn_tensor from = channels_last(layer, tensor);
    const int64_t last = from.rank - 1, step = from.strides[last - 1];
    const bool has_rows = is_map(layer, tensor), has_frames = from.rank == 4 + has_rows;
    rn_tensor grid = {from.data,
                      from.dtype,
                      from.device,
                      AXES,
                      {from.shape[0], has_frames ? from.shape[1] : 1, layer->grid[0],
                       layer->grid[1], from.shape[last]},
                      {from.strides[0], from.strides[has_frames],
                       has_rows ? from.strides[last - 2] : layer->grid[1] * step, step,
                       from.strides[last]}};

    if (layer->grid_start && grid.data)
        grid.data = (float *)grid.data + layer->grid_start * step;
    return grid;
}

/* An attention layer's input holds each token's query, key and value. */
static rn_tensor measured_part(const stop *stop, const rn_tensor *input)
{
    rn_tensor part = as_grid(stop->source, input);

    if (has_type(stop->layer, "attention")) {
        part.shape[CHANNEL] /= 3;
        part.data = (float *)part.data + 2 * part.shape[CHANNEL] * part.strides[CHANNEL];
    }
    return part;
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
    stop *stop = stop_at(call->module);
    const rn_tensor part = measured_part(stop, call->input);
    const int64_t all = rn_elements(&part), each = all / part.shape[SAMPLE];
    const int64_t channels = part.shape[CHANNEL];

    RN_TRY(make_room(hook, stop, all + channels));
    RN_TRY(rn_read(hook, &part, stop->kept));
    /* Spare attention goes to empty tokens, whose values are far from the mean but near zero. */
    for (int64_t at = 0; at < all && !has_type(stop->layer, "attention"); at += each)
        subtract_mean(stop->kept + at, each / channels, channels, stop->kept + all);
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
    const stop *stop = stop_at(call->module);
    const rn_tensor part = measured_part(stop, call->input_gradient);
    const int64_t channels = part.shape[CHANNEL], places = rn_elements(&part) / channels;
    rn_tensor fetched;

    RN_TRY(rn_fetch(hook, &part, RN_F32, &fetched));
    const float *gradient = fetched.data, *features = stop->kept;

    for (int64_t place = 0; place < places; place++) {
        float evidence = 0;

        for (int64_t c = 0; c < channels; c++)
            evidence += *features++ * *gradient++;
        *cell_under(&current->maps, part.shape, place) += evidence;
    }
    return RN_OK;
}

/* ---- The rules of the backward pass ---- */

static rn_status pass_values_alone(rn_hook *hook, rn_module_call *call)
{
    rn_tensor gradient;

    RN_TRY(add_evidence(hook, call));
    RN_TRY(rn_fetch(hook, call->input_gradient, RN_F32, &gradient));
    const int64_t width = gradient.shape[gradient.rank - 1], all = rn_elements(&gradient);

    for (int64_t at = 0; at < all; at += width)
        memset((float *)gradient.data + at, 0, (size_t)(width / 3 * 2) * sizeof(float));
    call->replaced = true;
    return rn_copy(hook, call->replacement, &gradient);
}

static float mean_of(const float *values, int64_t count)
{
    float sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (float)count;
}

static rn_status keep_divisors(rn_hook *hook, rn_module_call *call)
{
    stop *stop = stop_at(call->module);
    const rn_tensor there = channels_last(stop->source, call->input);
    rn_tensor input;

    RN_TRY(rn_fetch(hook, &there, RN_F32, &input));
    const int64_t width = input.shape[input.rank - 1], rows = rn_elements(&input) / width;
    const float *values = input.data;

    RN_TRY(make_room(hook, stop, rows));
    for (int64_t row = 0; row < rows; row++, values += width) {
        const float mean = mean_of(values, width);
        float squares = 0;

        for (int64_t c = 0; c < width; c++)
            squares += (values[c] - mean) * (values[c] - mean);
        stop->kept[row] = sqrtf(squares / (float)width + usual_eps);
    }
    return RN_OK;
}

static rn_status fetch_weight(rn_hook *hook, const char *layer, rn_tensor *values)
{
    const size_t length = strlen(layer);
    const rn_weight *weight;

    for (int64_t i = 0; (weight = rn_weight_at(hook, i)); i++)
        if (strncmp(weight->name, layer, length) == 0 &&
            strcmp(weight->name + length, ".weight") == 0)
            return rn_fetch(hook, weight->value, RN_F32, values);
    return rn_fail(hook, "the layer '%s' has no weight", layer);
}

static rn_status hold_divisors_still(rn_hook *hook, rn_module_call *call)
{
    const stop *stop = stop_at(call->module);
    const rn_tensor arriving = channels_last(stop->source, call->output_gradient);
    const rn_tensor leaving = channels_last(stop->source, call->replacement);
    rn_tensor gradient, weight;

    RN_TRY(rn_fetch(hook, &arriving, RN_F32, &gradient));
    RN_TRY(fetch_weight(hook, call->module, &weight));
    const int64_t width = rn_elements(&weight), rows = rn_elements(&gradient) / width;
    float *values = gradient.data;

    for (int64_t row = 0; row < rows; row++, values += width) {
        for (int64_t c = 0; c < width; c++)
            values[c] *= ((const float *)weight.data)[c];
        const float mean = mean_of(values, width);

        for (int64_t c = 0; c < width; c++)
            values[c] = (values[c] - mean) / stop->kept[row];
    }
    call->replaced = true;
    return rn_copy(hook, &leaving, &gradient);
}

/* ---- Where to stop ---- */

static const rn_layer_info *source_of(rn_hook *hook, const survey *self, const rn_layer_info *layer)
{
    return layer->inputs[0] < 0 ? &self->input : rn_layer_at(hook, layer->inputs[0]);
}

/* The least number of cells that counts as a grid in this model. */
static int64_t least_cells(rn_hook *hook, const survey *self)
{
    int64_t most = 0;

    for (int64_t i = 0; i < self->layers; i++)
        most = cells_of(rn_layer_at(hook, i)) > most ? cells_of(rn_layer_at(hook, i)) : most;
    most = most > 1 ? most : cells_of(&self->input);
    return most < LEAST_CELLS ? most : LEAST_CELLS;
}

/* Both arrays come zeroed, by layer. Pooling that leads back to a grid, as in a squeeze and
 * excitation, is no way out of it. */
static void find_outlets(rn_hook *hook, survey *self, bool *is_measured, bool *feeds_grid)
{
    const int64_t least = least_cells(hook, self);

    for (int64_t i = self->layers; i-- > 0;) {
        const rn_layer_info *layer = rn_layer_at(hook, i);
        const bool stays = feeds_grid[i] || cells_of(layer) >= least;

        for (int64_t input = 0; input < layer->input_count; input++)
            if (layer->inputs[input] >= 0)
                feeds_grid[layer->inputs[input]] |= stays;
        if (cells_of(source_of(hook, self, layer)) >= least)
            is_measured[i] =
                !stays || (has_type(layer, "attention") && self->attentions++ < ATTENTION_LAYERS);
    }
}

/* The maps get the coarsest grid that is measured. */
static void list_stops(rn_hook *hook, survey *self, const bool *is_measured)
{
    const rn_layer_info *coarsest = &self->input;

    for (int64_t i = 0; i < self->layers; i++) {
        const rn_layer_info *layer = rn_layer_at(hook, i), *source = source_of(hook, self, layer);

        if (is_measured[i] && (!self->count || cells_of(source) < cells_of(coarsest)))
            coarsest = source;
        if (is_measured[i] || (self->count && has_type(layer, "layernorm")))
            self->stops[self->count++] = (stop){.layer = layer, .source = source};
    }
    self->maps = (heat_maps){as_grid(coarsest, &coarsest->output).shape[FRAME], coarsest->grid[0],
                             coarsest->grid[1], NULL};
}

static rn_status choose_stops(rn_hook *hook, survey *self)
{
    while (rn_layer_at(hook, self->layers))
        self->layers++;
    bool *flags = calloc(2 * (size_t)self->layers + 1, sizeof *flags);

    if (flags && (self->stops = calloc((size_t)self->layers + 1, sizeof *self->stops))) {
        find_outlets(hook, self, flags, flags + self->layers);
        list_stops(hook, self, flags);
    }
    free(flags);
    return self->stops ? RN_OK : rn_fail(hook, "out of memory");
}

static rn_status attach_stops(rn_hook *hook, const survey *self)
{
    for (stop *each = self->stops; each < self->stops + self->count; each++) {
        const rn_layer_info *layer = each->layer;
        const bool is_norm = has_type(layer, "layernorm");

        RN_TRY(rn_attach(hook, layer->name, RN_FORWARD_PRE, is_norm ? keep_divisors : keep_features,
                         &each->handles[0]));
        RN_TRY(rn_attach(hook, layer->name, RN_BACKWARD,
                         is_norm                        ? hold_divisors_still
                         : has_type(layer, "attention") ? pass_values_alone
                                                        : add_evidence,
                         &each->handles[1]));
    }
    return RN_OK;
}

static void close_stops(rn_hook *hook, const survey *self)
{
    for (const stop *each = self->stops; each < self->stops + self->count; each++) {
        rn_detach(hook, each->handles[0]);
        rn_detach(hook, each->handles[1]);
        free(each->kept);
    }
    free(self->stops);
}

/* ---- The maps ---- */

/* What raises all the logits alike is evidence for no class, so their mean is taken away. Tags and
 * numbers do not compete, and each stands alone. */
static rn_status make_pass(rn_hook *hook, const rn_tensor *batch, const int32_t *classes)
{
    const rn_tensor *logits;

    RN_TRY(rn_begin_pass(hook, batch, 0, &logits));
    const int64_t width = logits->shape[1], count = batch->shape[0] * width;
    float *values = malloc((size_t)count * sizeof *values);

    if (!values)
        return rn_fail(hook, "out of memory");
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(i % width == classes[i / width]) -
                    (hook->run->task == RN_SINGLE_LABEL ? 1 / (float)width : 0);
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

    if (self->attentions && maps->height >= SMOOTHED_FROM && maps->width >= SMOOTHED_FROM)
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

    RN_TRY(choose_stops(hook, self));
    *maps = self->maps;
    maps->values =
        calloc((size_t)(samples * maps->frames * maps->height * maps->width) + 1, sizeof(float));
    if (!maps->values)
        return rn_fail(hook, "out of memory");
    RN_TRY(attach_stops(hook, self));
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
    close_stops(hook, &self);
    if (status != RN_OK) {
        free(maps->values);
        maps->values = NULL;
    }
    return status;
}
