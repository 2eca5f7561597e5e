#include "heat.h"

#include "../explain/overlay.h"
#include "folder.h"
#include "samples.h"
#include "thumbnail.h"
#include "times.h"
#include "weights.h"

#include <runner/network.h>

#include <stdlib.h>

static json_t *overlaid(rn_hook *hook, const rn_pixels *from, const heat_maps *maps)
{
    const int64_t longest = from->height > from->width ? from->height : from->width;
    rn_pixels to = {NULL, 1, (from->height * PICTURE_SIDE + longest - 1) / longest,
                    (from->width * PICTURE_SIDE + longest - 1) / longest, 3};

    if (!(to.data = malloc((size_t)(to.height * to.width * to.channels))))
        return NULL;
    draw_overlay(&to, from, maps, maps->values, place_input(hook, from->height, from->width));
    json_t *picture = thumbnail(&to);

    free(to.data);
    return picture;
}

static json_t *heat_picture(rn_hook *hook, int32_t phase, json_t *mistake)
{
    json_int_t sample;
    int32_t class;
    rn_tensor batch;
    rn_pixels pixels;
    heat_maps maps;

    if (json_unpack(mistake, "{sI si}", "sample", &sample, "class", &class) != 0 ||
        rn_sample_input(hook, phase, sample, &batch) != RN_OK ||
        find_evidence(hook, &batch, &class, &maps) != RN_OK)
        return NULL;
    json_t *picture = rn_sample_pixels(hook, phase, sample, &pixels) == RN_OK
                          ? overlaid(hook, &pixels, &maps)
                          : NULL;

    free(maps.values);
    return picture;
}

void add_heat_maps(rn_hook *hook, int32_t phase, json_t *mistakes, double seconds)
{
    const double deadline = seconds_now() + seconds;
    json_t *mistake;
    size_t i;

    json_array_foreach(mistakes, i, mistake)
        if (!shows_strips(hook->run) && seconds_now() < deadline)
            json_object_set_new(mistake, "heat", heat_picture(hook, phase, mistake));
}

void add_heat_maps_of(rn_hook *hook, const json_t *model, json_t *mistakes, double seconds)
{
    const char *file = json_string_value(json_object_get(model, "file"));
    const int64_t step = json_integer_value(json_object_get(model, "step"));
    loan loan;

    if (seconds <= 0 || !json_array_size(mistakes) || shows_strips(hook->run))
        return;
    if (lend_weights(hook, file ? file : MODEL_FILE, step, &loan))
        add_heat_maps(hook, RN_VAL, mistakes, seconds);
    end_loan(hook, &loan);
}
