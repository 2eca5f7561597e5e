#include "store.h"

static bool is_hook_of_loaded(const rn_store *self, const char *name)
{
    return changes_answers(&self->state->loaded, name);
}

static const rn_tensor *saved(const rn_store *self, const char *name)
{
    return safetensors_find(&self->state->loaded.file, name);
}

/* clang-format off */
RN_DESCRIBE(rn_store_descriptor, RN_KIND_STORE, "run_folder", sizeof(rn_store_state),
            .summary = "Keep checkpoints and the model in a run folder, as safetensors files.",
            .open = open_store,
            .close = close_store,
            .load = load_file,
            .model_as_config = loaded_as_config,
            .changes_answers = is_hook_of_loaded,
            .path_of = folder_path,
            .for_hooks = &folder_extension,
            .unload = unload,
            .add_data_of_run = add_data_of_run,
            .check_config_fits = check_config_fits,
            .load_weights = load_weights,
            .keep = keep,
            .kept_in_file = kept_in_file,
            .restore_model_hooks = restore_model_hooks,
            .saved = saved,
            .follow_moved_run = follow_moved_run,
            .read_stored_config = read_stored_config,
            .find_resume_point = find_resume_point,
            .take_config = take_config,
            .claim_folder = claim_folder,
            .record_config = record_config,
            .read_progress = read_progress,
            .restore = restore,
            .save = save,
            .ship = ship,
            .find_model = find_model,
            .summarize = summarize,
            .describe = describe,
            .export_model = export_model, .export_int8 = export_int8);
/* clang-format on */
