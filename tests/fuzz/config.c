/* An input is a config, the file base.ini, and overrides, one a line. Whatever loads must dump to
 * text that loads to the same dump, in every style and once scaled. */
#include "fuzz.h"

#define EIGHT(text) text text text text text text text text

static const config *known;

static void prepare(void)
{
    static const char *const seeds[] = {
        "[config]\nbase = base.ini\n[train]\niters = 9 ; comment\nschedule = cosine\n" NEXT_PART
        "[train]\nepochs = 3\nsteps = 1, 2\n[hook.absent]\n" NEXT_PART
        "train.lr=0.5\nhook.absent.enabled=no\nmodel.backbone.a.0=relu",
        "[config]\nbase = runner://models/small.ini\n[model]\nfreeze = a, \"b;c\"\n"
        "[model.backbone]\nbn1 = none\nMore = 'conv out=1 kernel=1'\n",
        "\xef\xbb\xbf[ Data ]\r\ntrain : ~/x\r\nholdout = .25\r\nsize = 8x6\r\nflip = On\r\n"
        "classes = [a b, 'c''d']\r\nmean = (1 2 3)\r\ncrop_scale = 0.5, 1\r\njitter = 0.1\r\n",
        "[data]\nval = v\nframes = 4\nsampling = dense\nframe_interval = 2\nflow = 1\n"
        "[run]\nplugin_path = pack, .\nseed = -1\n[backend.reference]\n[reader.idx]\n",
        "[train]\nreference_world_size = 2\niters = 100\nwarmup = 5\nsteps = 50\noptimizer = "
        "adamw\n"
        "betas = 0.5 0.6\n[train.checkpoint.period]\nunit = iter\ninterval = 7\n",
        "[hook.stop]\ntype = early_stop\nmonitor = loss\npriority = very_low\nenabled = auto\n"
        "[hook.ema]\nbegin = 3\n[hook.tta]\nscales = 1, 2\n[hook.multigrid]\nenabled = no\n",
        "[parallel]\ntensor = 2.5d\ntensor_size = 8\ndepth = 2\npipeline = 2\ncuts = fc\n",
        "[model.quoted]\na = 'relu ; no comment'\nb = \"'relu'\"\nc = 'open\n",
    };
    config *all = lasting_config(
        "[hook.timer]\n[hook.metrics]\n[hook.logger]\n[hook.report]\n[hook.evaluation]\n"
        "[hook.best_checkpoint]\n[hook.checkpoint]\n[hook.early_stop]\nmonitor = loss\n[hook.ema]\n"
        "[hook.tta]\n[hook.multigrid]\n[backend.reference]\n[reader.idx]\n");
    const char *every_key;

    known = all;
    MUST(make_folders("pack/configs"));
    MUST(config_dump(all, 0, &every_key));
    add_seed(text_input(every_key));
    for (size_t i = 0; i < COUNT(seeds); i++)
        add_seed(text_input(seeds[i]));
    add_bad_seed(text_input("[run]\nplugin_path = " EIGHT(EIGHT("a,")) "b\n"),
                 "limit of 64 folders");
}

static void check_round_trip(config *loaded, int style)
{
    config again = config_knowing(known);
    const char *plain, *styled, *second;

    MUST(config_dump(loaded, 0, &plain));
    MUST(config_dump(loaded, style, &styled));
    put_file("dump.ini", text_input(styled));
    /* Paths grow when they are resolved. A run refuses such a config before it starts. */
    if (!accepted(config_load(&again, &(config_request){.path = "dump.ini"})))
        CHECK(strstr(reason(), "the line is longer than the limit"));
    else {
        MUST(config_dump(&again, 0, &second));
        CHECK(same(second, plain));
    }
    config_free(&again);
}

static rn_status split_lines(pool *pool, char *text, name_list *lines)
{
    for (const char *line; (line = next_line(&text));)
        APPEND(pool, *lines, line);
    return RN_OK;
}

static bool feed_config(pool *scratch, input given)
{
    input rest = {confined(scratch, given), given.size};
    config config = config_knowing(known);
    name_list overrides = {0};

    put_file("main.ini", next_part(&rest));
    put_file("base.ini", next_part(&rest));
    MUST(split_lines(scratch, confined(scratch, rest), &overrides));
    const bool taken = accepted(config_load(
        &config, &(config_request){.path = "main.ini", .overrides = texts_of(overrides)}));

    if (taken) {
        check_round_trip(&config, (int)given.size & (DUMP_KEY_CHAINS | DUMP_EXPLAIN));
        if (config.train.reference_world_size && accepted(config_scale(&config, 3)))
            check_round_trip(&config, DUMP_EXPLAIN);
    }
    config_free(&config);
    return taken;
}

const harness config_harness = {
    "config", prepare, feed_config,
    NEXT_PART "|[|]| = |:| ;| #|\"\"|main.ini|base.ini|[config]\nbase = |runner://|[model.|[hook.|"
              "hook.|model.|[train.logging]|[evaluation.period]|[key_chains]|enabled = no|type = ",
    .quick_rounds = 1000};
