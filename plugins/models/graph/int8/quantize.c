#include "int8.h"

#include <math.h>
#include <stdlib.h>

/* How many samples measure the noise of the whole model, and of each layer alone. */
enum { FOR_THE_MODEL = 48, FOR_A_LAYER = 8 };

typedef struct candidate {
    layer *layer;
    double work;  /* its multiplications for one sample */
    double noise; /* that it makes by itself */
} candidate;

typedef struct quantizer {
    definition *layers;
    schedule *schedule;
    forward_function *forward;
    const rn_int8_request *request;
    pool scratch;
    VECTOR(candidate) candidates;
    int64_t width;      /* of a sample's outputs */
    float *exact, *now; /* the outputs for all the samples in float, and in the latest run */
    double signal;      /* how far a sample's lie from their mean, squared */
} quantizer;

static rn_status run_samples(quantizer *self, int64_t count, float *outputs)
{
    const rn_int8_request *request = self->request;

    self->schedule->is_compiled = false;
    for (int64_t first = 0; first < count; first += request->batch) {
        const rn_tensor batch =
            rn_slice(request->samples, first, MIN(request->batch, count - first));
        rn_tensor logits;

        TRY(self->forward(self->layers->model, &batch, (rn_pass){.is_settled = true}, &logits));
        memcpy(outputs + first * self->width, logits.data,
               (size_t)rn_elements(&logits) * sizeof *outputs);
    }
    return RN_OK;
}

static rn_status measure_noise(quantizer *self, int64_t most_samples, double *noise)
{
    const int64_t count = MIN(most_samples, self->request->samples->shape[0]);

    TRY(run_samples(self, count, self->now));
    *noise = 0;
    for (int64_t i = 0; i < count * self->width; i++)
        *noise += pow(self->now[i] - self->exact[i], 2) / (double)count / self->signal;
    return RN_OK;
}

static rn_status measure_signal(quantizer *self, int64_t count)
{
    double size = 0;

    for (int64_t k = 0; k < self->width; k++) {
        double mean = 0;

        for (int64_t i = 0; i < count; i++)
            mean += self->exact[i * self->width + k] / (double)count;
        size += mean * mean;
        for (int64_t i = 0; i < count; i++)
            self->signal += pow(self->exact[i * self->width + k] - mean, 2) / (double)count;
    }
    if (!isfinite(self->signal))
        return fail("the model's answers are not finite");
    return self->signal > 1e-8 * size || isinf(self->request->noise)
               ? RN_OK
               : refuse(
                     "the model answers all of these samples alike, so they cannot show what int8 "
                     "would change; give samples that differ");
}

static rn_status observe(quantizer *self)
{
    const int64_t count = self->request->samples->shape[0];

    self->width = LAST(*self->layers).built.extent.c;
    NEED((self->exact = NEW(&self->scratch, count * self->width, float)) &&
         (self->now = NEW(&self->scratch, count * self->width, float)));
    EACH(layer, *self->layers) {
        if (!may_be_int8(layer))
            continue;
        const int64_t channels = find_parameter(layer, "weight")->tensor.value.shape[1];

        NEED(layer->ranges = NEW(&self->scratch, 1, input_ranges));
        *layer->ranges = (input_ranges){channels, 0, NEW(&self->scratch, channels, channel_range)};
        NEED(layer->ranges->of);
    }
    TRY(run_samples(self, count, self->exact));
    return measure_signal(self, count);
}

static rn_status add_candidate(quantizer *self, layer *layer)
{
    const double positions = (double)rn_positions(layer->built.extent);

    TRY(declare_int8_parts(self->layers->pool, layer));
    for (int part = 0; part < INT8_PARTS; part++) {
        rn_tensor *value = &layer->int8[part]->tensor.value;

        TRY(take_memory(self->schedule->pass.device,
                        (size_t)(rn_elements(value) * rn_dtype_size(value->dtype)), &value->data));
    }
    const double weights = (double)rn_elements(&layer->int8[BYTE_WEIGHT]->tensor.value);

    /* A weight takes as long to fetch as to use a dozen times. */
    APPEND(&self->scratch, self->candidates, (candidate){layer, weights * (positions + 12), 0});
    return RN_OK;
}

static bool is_waiting(const layer *layer)
{
    return layer->ranges && layer->ranges->count && !layer->int8[BYTE_WEIGHT];
}

static rn_status round_all(quantizer *self)
{
    layer **readers = NEW(&self->scratch, self->layers->count, layer *);

    NEED(readers);
    EACH(first, *self->layers) {
        const input_ranges *widest = first->ranges;
        int count = 0;

        if (!is_waiting(first))
            continue;
        for (layer *other = first; other <= &LAST(*self->layers); other++)
            if (is_waiting(other) && other->inputs[0] == first->inputs[0]) {
                TRY(add_candidate(self, readers[count++] = other));
                widest = other->ranges->count > widest->count ? other->ranges : widest;
            }
        TRY(round_layers(&self->scratch, readers, count, widest));
    }
    return RN_OK;
}

static int noisiest_first(const void *a, const void *b)
{
    const candidate *one = a, *other = b;
    const double lead = one->noise * other->work - other->noise * one->work;

    return lead != 0 ? (lead < 0) - (lead > 0) : one->layer->position - other->layer->position;
}

static void switch_all(const quantizer *self, bool to_int8)
{
    EACH(each, self->candidates)
        each->layer->is_int8 = to_int8;
}

/* The layers' noises add up, nearly. Those that make the most for the work they save go first. */
static rn_status keep_sensitive_layers(quantizer *self, double *noise)
{
    double left = 0;

    switch_all(self, false);
    EACH(each, self->candidates) {
        each->layer->is_int8 = true;
        TRY(measure_noise(self, FOR_A_LAYER, &each->noise));
        each->layer->is_int8 = false;
        left += each->noise;
    }
    switch_all(self, true);
    qsort(self->candidates.items, self->candidates.count, sizeof(candidate), noisiest_first);
    double wanted = left * self->request->noise / *noise;

    EACH(each, self->candidates) {
        each->layer->is_int8 = false;
        left -= each->noise;
        if (left > wanted && each < &LAST(self->candidates))
            continue;
        TRY(measure_noise(self, FOR_THE_MODEL, noise));
        if (*noise <= self->request->noise)
            break;
        wanted = left * self->request->noise / *noise;
    }
    return RN_OK;
}

static rn_status sum_up(const quantizer *self, rn_int8_result *result)
{
    pool *pool = self->layers->pool;

    EACH(each, self->candidates)
        result->layers += each->layer->is_int8;
    const char **names = NEW(pool, self->candidates.count + 1, const char *);
    rn_named_tensor *tensors = NEW(pool, result->layers * INT8_PARTS + 1, rn_named_tensor);

    NEED((result->in_float.items = names) && (result->tensors = tensors));
    EACH(layer, *self->layers) {
        for (int part = 0; layer->is_int8 && part < INT8_PARTS; part++)
            tensors[result->tensor_count++] = layer->int8[part]->tensor;
        if (!layer->is_int8 && layer->int8[BYTE_WEIGHT])
            names[result->in_float.count++] = layer->name;
    }
    return RN_OK;
}

static void stop_watching(definition *layers)
{
    EACH(layer, *layers)
        layer->ranges = NULL;
}

static rn_status take_steps(quantizer *self, rn_int8_result *result)
{
    double noise = 0;

    TRY(observe(self));
    TRY(round_all(self));
    stop_watching(self->layers);
    if (!self->candidates.count)
        return refuse("the model has no convolution or linear layer that int8 would speed up");
    switch_all(self, true);
    self->schedule->is_compiled = false;
    if (isfinite(self->request->noise))
        TRY(measure_noise(self, FOR_THE_MODEL, &noise));
    if (noise > self->request->noise)
        TRY(keep_sensitive_layers(self, &noise));
    return sum_up(self, result);
}

rn_status quantize(definition *layers, schedule *schedule, forward_function *forward,
                   const rn_int8_request *request, rn_int8_result *result)
{
    quantizer self = {layers, schedule, forward, .request = request};

    *result = (rn_int8_result){0};
    if (layers->model->backend->device != RN_HOST)
        return refuse("int8 is for processors; set run.backend=cpu");
    const rn_status status = take_steps(&self, result);

    stop_watching(layers);
    pool_free(&self.scratch);
    return status;
}
