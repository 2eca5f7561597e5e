#include "core/cli/commands.h"

const command commands[] = {
    {"train", command_train, "CONFIG|DATA", 1, 1, "resume, resume-from, plugin-dir", true,
     "Train a model.",
     "In place of a config, a folder or a list of pictures or clips gets the bundled recipe. "
     "The checkpoints, log.txt, metrics.jsonl, report.html and at the end model.safetensors go to "
     "run.dir, or else to a new folder under runs/, and the last checkpoint's path is printed. A "
     "folder that holds a run is refused without --resume. Ctrl-C, SIGTERM, SIGUSR1 or a closed "
     "terminal saves, and prints the command that continues the run.",
     "runner train photos/ run.dir=flowers\n"
     "runner train my.ini run.dir=out train.epochs=2\n"
     "runner train my.ini run.dir=out train.epochs=3 --resume"},

    {"test", command_test, "MODEL [DATA]", 1, 2, "weights, report, tta, json, plugin-dir", true,
     "Score a model on labelled data.",
     "It prints the loss, top-1, the scores of each class and the confusion matrix. DATA is a "
     "folder or a list; without it, a run folder is scored on its data.test, or else its "
     "validation data. With --weights, the first operand is a CONFIG, which gives the layers, the "
     "data and the hooks.",
     "runner test out photos --report photos.html\n"
     "runner test out/config.ini --weights out/last.safetensors"},

    {"predict", command_predict, "MODEL PATH...", 2, SIZE_MAX,
     "top, tta, features, explain=DIR, sort=DIR, copy, min-score=S, window=S, stride=S, "
     "events, background=CLASS, whole, json, csv, vtt, plugin-dir",
     true, "Classify files and folders.",
     "MODEL, which may be hf://OWNER/NAME, holds the classes and the preprocessing too. A file "
     "that cannot be read is reported and passed over, and makes the exit status 1. Neither --sort "
     "nor --explain moves, changes or overwrites a file of yours. A video that is much longer than "
     "the training clips gets an answer for each window. If PATH is -, each line of standard input "
     "is a path, and gets its answer or its error at once.",
     "runner predict out/model.safetensors photos --top 3\n"
     "runner predict out photos --sort sorted --min-score 0.8 --explain maps\n"
     "runner predict out photos --tta hook.tta.flip=yes --csv"},

    {"inspect", command_inspect, "MODEL", 1, 1, "json, plugin-dir", false,
     "Show what a model holds.",
     "That is its step, scores, classes, preprocessing and tensors. MODEL may also be a "
     "safetensors file of weights alone.",
     "runner inspect out/model.safetensors"},

    {"export", command_export, "MODEL OUT", 2, 2,
     "int8, data=DATA, max-loss=POINTS, json, plugin-dir", true,
     "Write a model for other programs, or a faster one in int8.",
     "An OUT that ends in .onnx gets the graph, which normalises its own input. One that ends in "
     ".safetensors gets the weights under PyTorch's names. For a model that came from "
     "model.pretrained, one that ends in / gets a folder for its library. An earlier export is "
     "replaced, but no other file. With --int8, OUT gets a smaller and faster model for runner "
     "itself. It is calibrated on DATA, or else on the run's data, and compared with the float "
     "model.",
     "runner export out model.onnx\n"
     "runner export out small.safetensors --int8"},

    {"config", command_config, "CONFIG", 1, 1, "world-size, explain, key-chains, plugin-dir", true,
     "Print a config with its bases, overrides and defaults applied.",
     "Every value is checked, and the data is not opened. What is printed loads back to the same "
     "values.",
     "runner config my.ini train.lr=0.1 --explain"},

    {"plan", command_plan, "CONFIG", 1, 1, "json, plugin-dir", true,
     "Show what training would do, and write nothing.",
     "That is the order of the hooks, the layers with their shapes, the memory, and each epoch's "
     "batch, shape and rate.",
     "runner plan my.ini train.batch=16"},

    {"bench", command_bench, "CONFIG", 1, 1, "steps, inference, int8, json, plugin-dir", true,
     "Time the training step on random input.",
     "It prints each layer's time, the samples a second at the median step, and the peak memory.",
     "runner bench my.ini --steps 20 run.threads=1"},

    {"check-data", command_check_data, "CONFIG", 1, 1, "json, plugin-dir", true,
     "Audit the data sets.",
     "It decodes every sample, measures the mean and std, and lists unreadable files, missing "
     "classes, imbalance and duplicates. The exit status is 1 if a finding would stop a run or "
     "make its score misleading.",
     "runner check-data my.ini"},

    {"--plugins", command_plugins, "[NAME]", 0, 1, "json, markdown, plugin-dir", true,
     "List the plugins, or show one plugin or one pack.",
     "They are sought in --plugin-dir, run.plugin_path, RUNNER_PLUGIN_PATH, "
     "~/.local/share/runner/plugins and the installation, in that order. Those that are shadowed, "
     "broken or unavailable are listed with the reason. NAME is a plugin, PACK/NAME or a pack; "
     "PACK/ is "
     "always the pack.",
     "runner --plugins\n"
     "runner --plugins checkpoint"},

    {"new-plugin", command_new_plugin, "NAME", 1, 1, "kind", false,
     "Write a pack with one small working plugin, in NAME/.",
     "It has the plugin's source, a config that uses it, a test, a pack.ini, and a Makefile with "
     "the "
     "targets check, install and uninstall.",
     "runner new-plugin guard\n"
     "runner new-plugin swish --kind layer\n"
     "make -C guard"},

    {"check-plugin", command_check_plugin, "WHAT [SAMPLE...]", 1, SIZE_MAX, "plugin-dir", true,
     "Test a plugin, a module or a whole pack against the ABI's rules.",
     "WHAT is a module's file, a pack's folder, or the name of a pack or a plugin. Each plugin "
     "goes "
     "through a plan, a tiny run, a test and a resume. Layers and losses get a gradient check, and "
     "a "
     "back end the conformance suite. A reader or a data set is given each SAMPLE. What "
     "was left untried is listed. Give options as overrides, a layer's as layer.NAME.key=value. "
     "The "
     "exit status is 1 if a rule is broken.",
     "runner check-plugin guard\n"
     "runner check-plugin guard/guard.so hook.guard.max_loss=50"},
    {0},
};

#define FLAG(its_name, its_type, field, ...) \
    { \
        .name = (its_name), .type = (its_type), .offset = offsetof(command_line, field), \
        .help = __VA_ARGS__ \
    }

const rn_option flags[] = {
    FLAG("resume", RN_TYPE_BOOL, resume,
         "Continue the run in run.dir, or start it if there is none."),
    FLAG("resume-from", RN_TYPE_TEXT, resume_from,
         "Continue from this checkpoint, in a new folder."),
    FLAG("weights", RN_TYPE_TEXT, weights, "Score this model, or file of weights, by a config."),
    FLAG("report", RN_TYPE_TEXT, report,
         "Write a page with the confusion matrix and the mistakes."),
    FLAG("tta", RN_TYPE_BOOL, tta, "Merge the scores of the views that [hook.tta] gives."),
    FLAG("features", RN_TYPE_BOOL, features,
         "Add the vector that the head reads. It implies --json."),
    FLAG("top", RN_TYPE_INT, top, "Give the N likeliest classes, rather than one.",
         .range = "[1, inf)"),
    FLAG("steps", RN_TYPE_INT, steps, "Time N steps, rather than three seconds' worth.",
         .range = "[1, 1e6]"),
    FLAG("inference", RN_TYPE_BOOL, inference, "Time the forward pass alone, in evaluation mode."),
    FLAG("int8", RN_TYPE_BOOL, int8, "Multiply bytes in convolutions and linear layers."),
    FLAG("data=DATA", RN_TYPE_TEXT, data, "With --int8, a folder or a list of typical samples."),
    FLAG("max-loss=POINTS", RN_TYPE_REAL, max_loss,
         "With --int8, the most accuracy to give up, in percentage points. Unset, 1.",
         .range = "(0, 100]"),
    FLAG("world-size", RN_TYPE_INT, world_size, "Apply automatic scaling for N ranks.",
         .range = "[1, 1e6]"),
    FLAG("explain", RN_TYPE_BOOL, explain, "Say where each value came from."),
    FLAG("explain=DIR", RN_TYPE_TEXT, explain_dir,
         "Write heat maps of where the evidence for each answer lies."),
    FLAG("sort=DIR", RN_TYPE_TEXT, sort_dir, "Put a link to each file in a folder for its class."),
    FLAG("copy", RN_TYPE_BOOL, copy, "With --sort, make copies rather than links."),
    FLAG("min-score=S", RN_TYPE_REAL, min_score,
         "What scores less is no event, and under --sort goes to _unsure.", .range = "(0, 1]"),
    FLAG("window=S", RN_TYPE_REAL, window,
         "Answer for each S seconds of a video. Unset, the training clips' length.",
         .range = "[0.001, 1e6]"),
    FLAG("stride=S", RN_TYPE_REAL, stride,
         "Start a window every S seconds. Unset, its length, or a quarter for events.",
         .range = "[0.001, 1e6]"),
    FLAG("events", RN_TYPE_BOOL, events, "Merge a video's windows into a list of events."),
    FLAG("background=CLASS", RN_TYPE_PATHS, backgrounds,
         "Leave this class out of the events; may be repeated."),
    FLAG("whole", RN_TYPE_BOOL, whole, "Give one answer for a video, however long it is."),
    FLAG("key-chains", RN_TYPE_BOOL, key_chains, "Print hooks under their key-chain names."),
    FLAG(
        "kind", RN_TYPE_TEXT, kind,
        "One of hook (the default), reader, layer, loss, optimizer, augment, sampler and dataset."),
    FLAG("json", RN_TYPE_BOOL, json, "Print JSON."),
    FLAG("csv", RN_TYPE_BOOL, csv, "Print CSV."),
    FLAG("vtt", RN_TYPE_BOOL, vtt, "Print the events as WebVTT, for a player."),
    FLAG("markdown", RN_TYPE_BOOL, markdown, "Print the reference of every key, as Markdown."),
    FLAG("plugin-dir", RN_TYPE_PATHS, plugin_dirs, "Seek plugins here first; may be repeated."),
    {0},
};

const command *command_named(const char *name)
{
    for (const command *command = commands; command->name; command++)
        if (same(command->name, name))
            return command;
    return NULL;
}

bool takes_flag(const command *command, const rn_option *flag)
{
    return position_in(command->flags, flag->name) >= 0;
}
