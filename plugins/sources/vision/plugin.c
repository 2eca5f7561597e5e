#include "vision.h"

static const rn_plugin_key plugin_keys[] = {
    {"data", "readers", RN_KIND_READER, NULL},
    {"data", "clip_readers", RN_KIND_READER, "frames"},
    {"data", "augment", RN_KIND_AUGMENT, NULL},
    {"data", "dataset", RN_KIND_DATASET, NULL},
    {0},
};

static const dataset *split_of(const rn_source *source, int32_t split)
{
    return &((const vision *)source->state)->splits[split];
}

static int32_t label_of(const rn_source *source, int32_t split, int64_t sample)
{
    return split_of(source, split)->records.items[sample].label;
}

static void name_of(const rn_source *source, int32_t split, int64_t sample, char *name, size_t size)
{
    dataset_name(split_of(source, split), sample, name, size);
}

static rn_status read_pixels(rn_source *source, int32_t split, int64_t sample, rn_pixels *pixels)
{
    vision *self = source->state;

    return dataset_read(&self->splits[split], sample, &self->hook_canvas, pixels);
}

static void limit_cache(rn_source *source, int64_t bytes)
{
    vision *self = source->state;

    self->cache_budget = MIN(self->cache_budget, bytes);
}

/* clang-format off */
RN_SOURCE(vision,
          .summary = "Pictures and clips, from folders, lists and IDX files.",
          .joining = {joined_keys, key_dependencies, check_keys, plugin_keys},
          .kept_by_model = decoding_options,
          .kept_by_run_folder = index_options,
          .finds_training_samples = finds_training_samples,
          .label = label_of,
          .targets = vision_targets,
          .name_sample = name_of,
          .read_pixels = read_pixels,
          .limit_cache = limit_cache,
          .knows_preprocessing = vision_knows_preprocessing,
          .open = vision_open,
          .close = vision_close,
          .describe = vision_describe,
          .input_like = vision_input_like,
          .leave_as_bytes = vision_leave_as_bytes,
          .check_start = vision_check_start,
          .plan_memory = vision_plan_memory,
          .announce = vision_announce,
          .announce_test = vision_announce_test,
          .preprocessing = vision_preprocessing,
          .changed_preprocessing = vision_changed_preprocessing,
          .compare_first_weights = vision_compare_first_weights,
          .open_worker = vision_open_worker,
          .close_worker = vision_close_worker,
          .load = vision_load,
          .report = vision_report,
          .end_pass = vision_end_pass,
          .take_inputs = vision_take_inputs,
          .load_given = vision_load_given,
          .load_pixels = vision_load_pixels,
          .window_needed = vision_window_needed,
          .load_windows = vision_load_windows,
          .holds_clips = vision_holds_clips,
          .audit = vision_audit,
          .try_reader = vision_try_reader);
/* clang-format on */
