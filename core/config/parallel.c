#include "core/config/config.h"

#define RANKS "[1, 1e6]"

const rn_option parallel_options[] = {
    RN_BOOL(parallel_settings, sync_batchnorm, "no",
            "Batch norm takes its statistics over the samples of all ranks."),
    RN_CHOICE(parallel_settings, tensor, "none", "The grid that linear layers are sharded on.",
              .choices = GRID_NAMES),
    RN_INT(parallel_settings, tensor_size, "", "Ranks in one grid. Unset, all those of a stage.",
           .range = RANKS),
    RN_INT(parallel_settings, depth, "",
           "Sheets of a 2.5d grid. Unset, 1 if tensor_size is a square, and else 2.",
           .range = RANKS),
    RN_INT(parallel_settings, pipeline, "1", "Stages to cut the model into.", .range = "[1, 4096]"),
    RN_TEXTS(parallel_settings, cuts, "",
             "The modules or layers that start the later stages. Unset, the work is balanced."),
    RN_INT(parallel_settings, micro_batches, "",
           "Parts in which a batch goes through a pipeline. Unset, four for each stage.",
           .range = "[1, 4096]"),
    RN_OPTIONS_END,
};

static rn_status refuse_unless(const config *config, bool holds, const char *key, const char *need)
{
    const setting *setting = find_setting(find_group(config, "parallel"), key);

    return holds ? RN_OK : refuse("%s: parallel.%s needs %s", setting->origin.place, key, need);
}

rn_status check_parallel(const config *config)
{
    const parallel_settings *given = &config->parallel;

    TRY(refuse_unless(config, given->tensor_size <= 1 || given->tensor != RN_NO_GRID, "tensor_size",
                      "parallel.tensor"));
    TRY(refuse_unless(config, given->depth <= 1 || given->tensor == RN_GRID_2_5D, "depth",
                      "parallel.tensor = 2.5d"));
    return refuse_unless(config, !given->cuts.count || given->cuts.count == given->pipeline - 1,
                         "cuts", "one name fewer than parallel.pipeline has stages");
}
