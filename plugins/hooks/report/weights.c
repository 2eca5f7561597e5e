#include "weights.h"

#include "folder.h"

#include <stdlib.h>
#include <string.h>

static bool read_floats(const tensor_file *file, const char *name, float *values, size_t size)
{
    const char *dtype =
        json_string_value(json_object_get(json_object_get(file->header, name), "dtype"));

    return dtype && strcmp(dtype, "F32") == 0 && seek_tensor(file, name) == (int64_t)size &&
           fread(values, 1, size, file->stream) == size;
}

static bool lend_weight(rn_hook *hook, const tensor_file *file, const rn_weight *weight,
                        float **kept)
{
    const size_t size = (size_t)rn_elements(weight->value) * sizeof(float);
    float *lent = malloc(size), *own = malloc(size);
    bool is_in_place = lent && own && read_floats(file, weight->name, lent, size) &&
                       rn_read(hook, weight->value, own) == RN_OK;

    if (is_in_place && memcmp(lent, own, size) != 0) {
        is_in_place = rn_write(hook, weight->value, lent) == RN_OK;
        *kept = own;
    } else
        free(own);
    free(lent);
    return is_in_place;
}

bool lend_weights(rn_hook *hook, const char *name, int64_t step, loan *self)
{
    tensor_file file = open_tensor_file(hook, name);
    int64_t weights = 0;

    while (rn_weight_at(hook, weights))
        weights++;
    *self = (loan){.own = (float **)calloc((size_t)weights + 1, sizeof(float *))};
    bool is_whole =
        self->own && file.facts && json_integer_value(json_object_get(file.facts, "iter")) == step;

    for (; is_whole && self->count < weights; self->count++)
        is_whole =
            lend_weight(hook, &file, rn_weight_at(hook, self->count), &self->own[self->count]);
    close_tensor_file(&file);
    return is_whole;
}

void end_loan(rn_hook *hook, loan *self)
{
    for (int64_t i = 0; i < self->count; i++) {
        if (self->own[i])
            (void)rn_write(hook, rn_weight_at(hook, i)->value, self->own[i]);
        free(self->own[i]);
    }
    free((void *)self->own);
}
