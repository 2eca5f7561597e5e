#include "core/config/settings.h"

#define COUNTING "[1, 1e12]"
#define POSITIVE "(0, inf)"
#define NOT_NEGATIVE "[0, inf)"
#define RANKS "[1, 1e6]"
#define FIXED .flags = RN_FIXED

const rn_option run_options[] = {
    RN_INT(run_settings, seed, "0", "Decides every random draw.", FIXED),
    RN_PATH(run_settings, dir, "", "The run folder. Unset, a new one is made under runs/."),
    RN_INT(run_settings, threads, "0", "Compute threads; 0 is one for each usable processor.",
           .range = "[0, 1024]"),
    RN_TEXT(run_settings, backend, "cpu", "The back-end plugin."),
    RN_PATHS(run_settings, plugin_path, "", "More folders to seek plugins and packs in."),
    RN_TEXTS(run_settings, signals, "TERM, INT, USR1, HUP",
             "The signals that save the run and stop it."),
    RN_OPTIONS_END,
};

const rn_option model_options[] = {
    RN_TEXT(model_settings, type, "graph", "The model plugin.", FIXED),
    RN_TEXT(model_settings, pretrained, "",
            "A published model, hf://OWNER/NAME or a folder, to take the layers, the first weights "
            "and the preprocessing from."),
    RN_BOOL(model_settings, pretrained_head, "yes",
            "No leaves out that model's last layer, for the config's own sections to follow."),
    RN_INT(
        model_settings, pretrained_shift, "",
        "For clips: start each block of that model, a ResNet, with a temporal shift of this div.",
        .range = "[2, 1e9]"),
    RN_TEXT(model_settings, origin, "",
            "What that model's configs say. runner fills it in, for resumes and exports."),
    RN_PATH(model_settings, init, "", "A safetensors file with weights to start from."),
    RN_TEXT(model_settings, init_prefix, "",
            "Of a file that holds several models, take the tensors whose names start with this."),
    RN_OPTIONS_END,
};

const rn_option train_options[] = {
    RN_INT(train_settings, epochs, "", "The run's length, in passes over the data.",
           .range = "[1, 1e6]"),
    RN_INT(train_settings, iters, "", "The run's length, in batches; in place of epochs.",
           .range = COUNTING, .flags = RN_DURATION),
    RN_INT(train_settings, batch, "32", "Samples in a step, over all ranks.", .range = "[1, 1e7]",
           FIXED),
    RN_INT(train_settings, eval_batch, "",
           "Samples in an evaluation step. Unset, as batch; for clips under --tta, divided by the "
           "views.",
           .range = "[1, 1e7]"),
    RN_INT(train_settings, accumulate, "1", "Batches whose mean gradient makes one update.",
           .range = COUNTING, FIXED),
    RN_BOOL(train_settings, shuffle, "yes", "Take the samples in a new order each epoch.", FIXED),
    RN_TEXT(train_settings, sampler, "",
            "A plugin that chooses each epoch's samples, such as balanced.", FIXED),
    RN_BOOL(train_settings, drop_last, "no", "Leave out an epoch's last batch if it is short.",
            FIXED),
    RN_REAL(train_settings, lr, "0.01", "The learning rate.", .range = NOT_NEGATIVE),
    RN_CHOICE(train_settings, schedule, "step", "How the rate falls; cosine moves every iteration.",
              .choices = "step, cosine, constant"),
    RN_REAL(train_settings, lr_end, "0", "Where cosine ends, and the least that step falls to.",
            .range = NOT_NEGATIVE),
    RN_INTS(train_settings, steps, "", "When step lowers the rate, in the run's unit.",
            .range = COUNTING),
    RN_REAL(train_settings, gamma, "0.1", "What step multiplies the rate by.", .range = POSITIVE),
    RN_INT(train_settings, warmup, "0", "Iterations over which the rate rises to the schedule's.",
           .range = "[0, 1e12]", .flags = RN_DURATION),
    RN_REAL(train_settings, warmup_factor, "0.001", "The part of the rate that warm-up starts at.",
            .range = "[0, 1]"),
    RN_INT(train_settings, reference_world_size, "0",
           "The number of ranks these values were chosen for; 0 turns automatic scaling off.",
           .range = "[0, 1e6]"),
    RN_OPTIONS_END,
};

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
