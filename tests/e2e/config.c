/* Reading, composing, printing and scaling configs. */
#include "support.h"

#include <runner/random.h>

SUITE(config);

static const char *resolved(const char *arguments)
{
    return succeeds("runner config %s", arguments).out;
}

static const char *value_of(const char *dump, const char *section, const char *key)
{
    const char *start = strstr(dump, text("[%s]\n", section));
    const char *line = start ? strstr(start, text("\n%s =", key)) : NULL;

    cr_assert(line, "no %s.%s in:\n%s", section, key, dump);
    line = line ? line + strlen(key) + 3 : "";
    line += *line == ' ';
    return text("%.*s", (int)strcspn(line, "\n"), line);
}

static void refused(const char *content, const char *message)
{
    write_file("bad.ini", content);
    fails(2, message, "runner config bad.ini");
}

Test(config, bases_apply_left_to_right_and_paths_follow_their_file)
{
    succeeds("mkdir -p 'sub dir/é'");
    write_file("sub dir/root.ini", "[train]\nlr = 1\nbatch = 1\nwarmup = 1\n[data]\ntrain = é/x\n");
    write_file("sub dir/left.ini",
               "[config]\nbase = root.ini\n[train]\nlr = 2\nepochs = 2\nsteps = 1, 2\n");
    write_file("sub dir/right.ini", "[config]\nbase = root.ini\n[train]\nbatch = 3\nsteps = 5\n");
    write_file("top.ini",
               "[train]\nwarmup = 4\n[config]\nbase = sub dir/left.ini, \"sub dir/right.ini\"\n");
    const char *dump = resolved("top.ini data.val=here train.gamma=0.3 train.gamma=0.5");

    assert_same(value_of(dump, "train", "lr"), "1"); /* the diamond's second branch restores it */
    assert_same(value_of(dump, "train", "epochs"), "2");
    assert_same(value_of(dump, "train", "batch"), "3");
    assert_same(value_of(dump, "train", "steps"), "5");
    assert_same(value_of(dump, "train", "warmup"), "4");
    assert_same(value_of(dump, "train", "gamma"), "0.5");
    assert_same(text("%s\n", value_of(dump, "data", "train")),
                succeeds("echo $PWD/sub dir/é/x").out);
    assert_same(text("%s\n", value_of(dump, "data", "val")), succeeds("echo $PWD/here").out);

    dump = resolved("top.ini --explain train.gamma=0.5");
    assert_has(value_of(dump, "train", "batch"), "; sub dir/right.ini:4");
    assert_has(value_of(dump, "train", "gamma"), "; command line");
    assert_has(value_of(dump, "train", "momentum"), "; default");
}

Test(config, bad_bases)
{
    write_file("a.ini", "[config]\nbase = ./bad.ini\n");
    refused("[config]\nbase = a.ini\n", "cycle: bad.ini -> a.ini -> bad.ini");
    refused("\n[config]\nbase = gone.ini\n", "bad.ini:3: cannot open");
    refused("[config]\nbase = runer://x.ini\n", "did you mean 'runner'?");
    refused("[config]\nbases = a.ini\n", "did you mean 'base'?");
    refused("[config]\nbase = .\n", "Is a directory");
    fails(2, "only be named in a file", "runner config tiny.ini config.base=a.ini");
}

Test(config, limits)
{
    write_file("0.ini", "");
    for (int depth = 1; depth <= 17; depth++)
        write_file(text("%d.ini", depth), text("[config]\nbase = %d.ini\n", depth - 1));
    resolved("16.ini");
    fails(2, "deeper than the limit of 16", "runner config 17.ini");
    refused("[config]\nbase = 15.ini, 15.ini, 15.ini, 15.ini\n", "limit of 64 files");

    write_file("long.ini", text("[data]\nclasses = %060000d, b\n", 1));
    cr_assert_eq(strlen(value_of(resolved("long.ini"), "data", "classes")), 60003);
    refused(text("[data]\n\nclasses = %070000d\n", 1),
            "bad.ini:3: the line is longer than the limit");
    refused(text("[hook.%050d]\n", 1), "1 to 48 characters");
    fails(2, "larger than the limit of 1 MiB",
          "yes '; padding' | head -c 1048577 >big.ini; runner config big.ini");
    fails(2, "larger than the limit of 1 MiB", "yes '; padding' | runner config /dev/stdin");
}

Test(config, errors_give_the_file_the_line_and_the_nearest_name)
{
    refused("[train]\n\nepohcs = 3\n",
            "bad.ini:3: unknown key 'epohcs' in [train]; did you mean 'epochs'?");
    refused("[trian]\n", "bad.ini:1: unknown section [trian]; did you mean 'train'?");
    refused("[hook.logger]\nintervall = 3\n",
            "bad.ini:2: unknown key 'intervall' in [hook.logger]; did you mean 'interval'?");
    refused("[hook.loger]\nenabled = no\n",
            "no hook named 'loger' is in the plugin directories; did you mean 'logger'?");
    refused("[hook.x]\ntype = ../cpu\n", "bad.ini:2: no hook named '../cpu'");
    refused("[hook.cpu]\n", "is a backend, not a hook");
    refused("[backend.cpu]\nisaa = avx2\n", "did you mean 'isa'?");
    refused("[hook.distill]\n", "bad.ini:1: [hook.distill] needs the key 'teacher'");
    refused("[model.backbone]\nc = conv out=1 kernel=3 strde=2\n",
            "bad.ini:2: unknown key 'strde'");
    refused("[train]\nlr = 0.1x\n", "bad.ini:2: train.lr: expected a number, not '0.1x'");
    refused("[train]\nlr = 0,1\n", "expected a number");
    refused("[train]\nlr = nan\n", "expected a number");
    refused("[train]\nbatch = 1.0\n", "expected a whole number");
    refused("[run]\nseed = 99999999999999999999\n", "out of range");
    refused("[train]\nmomentum = 1\n", "expected a value in [0, 1), not 1");
    refused("[train]\noptimizer = adam\n",
            "no optimizer named 'adam' is in the plugin directories; did you mean 'adamw'?");
    refused("[data]\nflip = maybe\n", "expected one of no, yes");
    refused("[data]\ntrain = \"open\n", "closing quote");
    refused("[train]\nlr = 1\n[run]\n[train]\nLR = 2\n",
            "bad.ini:5: 'lr' is already set in [train] at bad.ini:2");
    refused("lr = 1\n", "bad.ini:1: 'lr' comes before any [section]");
    refused("My experiment\n[train]\n", "bad.ini:1: expected 'key = value'");
    refused("[train\nlr = 1\n", "bad.ini:1: expected [section]");
    write_bytes("wide.ini", "\xff\xfe[\0r\0u\0n\0]\0", 12);
    fails(2, "not UTF-8", "runner config wide.ini");
}

Test(config, a_value_is_used_or_refused_unless_a_later_layer_makes_it_moot)
{
    refused("[train]\nepochs = 1\niters = 5\n",
            "train.epochs would have no effect with train.iters = 5");
    refused("[train]\noptimizer = adamw\nmomentum = 0.5\n",
            "bad.ini:3: train.momentum would have no effect");
    write_file("base.ini", "[train]\nepochs = 9\nsteps = 3, 6\n");
    const char *dump = resolved("base.ini train.iters=5 train.schedule=cosine");

    assert_same(value_of(dump, "train", "epochs"), "");
    assert_same(value_of(dump, "train", "steps"), "");
    assert_same(value_of(resolved("base.ini train.iters=20"), "train", "steps"), "");
    assert_same(value_of(resolved("base.ini train.epochs=20"), "train", "steps"), "3, 6");
}

Test(config, deprecated_and_renamed_keys)
{
    write_file("old.ini", "[hook.trace]\nverbose = anything\n");
    const result done = succeeds("runner config old.ini");

    assert_has(done.err,
               "warning: old.ini:2: hook.trace.verbose is deprecated and ignored: it always is");
    assert_lacks(done.out, "verbose");
    assert_has(succeeds("runner config tiny.ini hook.trace.verbose=1").err, "deprecated");
    refused("[hook.trace]\nwhat = points\n", "bad.ini:2: hook.trace.what has been renamed to show");
    fails(2, "command line: hook.trace.what has been renamed to show",
          "runner config tiny.ini hook.trace.what=points");
}

Test(config, loose_typing_gives_the_clean_result)
{
    write_file("clean.ini",
               "[data]\ntrain = my fotos/ü\nflip = yes\nsize = 8, 6\nclasses = a b, \"c;d\"\n"
               "[train]\nlr = 0.5\noptimizer = adamw\nsteps = 1, 2\n[hook.ema]\n");
    const char *loose[] = {
        "\xef\xbb\xbf[data]\r\ntrain = my fotos/ü\r\nflip = Yes\r\nsize = 8x6\r\nclasses = a "
        "b,'c;d'\r\n"
        "[train]\r\nlr = 5e-1\r\noptimizer = AdamW\r\nsteps = [1, 2]\r\n[hook.ema]",
        "# caf\xe9\n\n  [ Data ] ; here\n\ttrain=\"my fotos/ü\" # there\n    FLIP : on\n  size = 8 "
        "6\n"
        "classes = \"a b\" , \"c;d\", ; two\n[TRAIN]\n  lr = \".5\"\n  optimizer = 'adamw'\n"
        "  steps = 1,2 ; when\n [Hook.EMA]\n\n",
        "[data]\rtrain\u00a0=\u00a0./my fotos/ü\u00a0\rflip = TRUE\rsize = \"8, 6\"\r[train]\rlr = "
        "+0.50\r"
        "optimizer = adamw\r[data]\rclasses = a b, c;d\r[train]\rsteps = 1 2\r[hook.ema]\renabled "
        "= 1\r",
    };

    for (size_t i = 0; i < COUNT(loose); i++) {
        write_file("loose.ini", loose[i]);
        assert_same(resolved("loose.ini"), resolved("clean.ini"));
    }
    assert_same(resolved("tiny.ini 'model.backbone.relu1=\"relu\"' 'data.classes=[a, b]' "
                         "hook.early_stop.enabled=no"),
                resolved("tiny.ini data.classes=a,b"));
}

static void assert_round_trip(const char *arguments)
{
    const char *dump = resolved(arguments);

    succeeds("mkdir -p dumps");
    write_file("dumps/dump.ini", dump);
    assert_same(resolved("dumps/dump.ini"), dump);
    write_file("dumps/dump.ini", resolved(text("%s --key-chains --explain", arguments)));
    assert_same(resolved("dumps/dump.ini"), dump);
}

Test(config, every_shipped_config_loads_and_round_trips)
{
    needs_published_models();
    const result found = succeeds("cd $SOURCE/configs; find . -name '*.ini' ! -name defaults.ini "
                                  "! -name weight_names.ini ! -path './former/*' "
                                  "! -path './families/*' ! -path './models/blocks/*'");
    char *rest = text("%s", found.out);
    int count = 0;

    for (const char *name; (name = strsep(&rest, "\n")) && *name; count++) {
        assert_round_trip(text("runner://%s", name));
        succeeds("runner plan runner://%s data.train= data.val= data.classes=10", name);
    }
    cr_assert_geq(count, 9);
}

Test(config, random_values_round_trip)
{
    static const char alphabet[] = "ab ,;#\"'=[]\\:";
    rn_random random = rn_random_for(3, "values", 0, 0);

    for (int round = 0; round < 25; round++) {
        const double rate = ldexp(rn_uniform(&random, 1, 2), (int)rn_below(&random, 200) - 100);
        const char *note = "";

        for (int64_t length = rn_below(&random, 8); length > 0; length--) {
            const char character = alphabet[rn_below(&random, sizeof alphabet - 1)];

            note = text(character == '"' ? "%s\"%c" : "%s%c", note, character);
        }
        write_file("random.ini", text("[train]\nlr = %a\n[run]\ndir = \"x%s\"\n[hook.trace]\n"
                                      "notes = \"%s\", 123, \"%s\"\n",
                                      rate, note, note, note));
        assert_round_trip("random.ini");
        assert_near(number_after(resolved("random.ini"), "\nlr = "), rate, 0);
    }
}

Test(config, layers_are_replaced_in_place_added_or_removed)
{
    assert_has(
        resolved("tiny.ini 'model.backbone.bn1=batchnorm eps=0.1' model.backbone.extra.0=relu"),
        "bias=no\nbn1 = batchnorm eps=0.1\nrelu1 = relu\npool1 = maxpool kernel=2\nextra.0 = "
        "relu\n");
    assert_lacks(succeeds("runner plan tiny.ini model.backbone.bn1=none").out, "batchnorm");
}

Test(config, a_name_in_another_case_does_not_add_a_layer)
{
    fails(2, "command line: 'BN1' differs only in case from 'bn1' at tiny.ini:",
          "runner config tiny.ini model.backbone.BN1=none");
    refused("[model.head]\n[model.Head]\n",
            "bad.ini:2: 'model.Head' differs only in case from 'model.head' at bad.ini:1");
}

Test(config, what_a_dump_could_not_give_back_is_quoted_or_refused)
{
    assert_round_trip("tiny.ini 'model.backbone.pool1=maxpool kernel=\"2\" pad=0, 0'");
    fails(2, "that a file could hold", "runner config tiny.ini model.backbone.a:b=none");
    fails(2, "that a file could hold", "runner config tiny.ini 'model.a]b.c=none'");
    fails(2, "that a file could hold", "runner config tiny.ini model.backbone.=none");
    fails(2, "no hook named 'gone'",
          "runner config tiny.ini hook.logger.type=gone hook.logger.enabled=no");
    fails(2, "train.batch, once scaled: expected a value in [1, 1e7], not 18000000",
          "runner config tiny.ini train.reference_world_size=1 train.batch=9000000 --world-size 2");
}

Test(config, default_hooks_merge_and_can_be_switched_off)
{
    const char *dump = resolved("tiny.ini hook.checkpoint.keep=7");

    assert_same(value_of(dump, "hook.checkpoint", "keep"), "7");
    assert_same(value_of(dump, "hook.checkpoint", "interval"), "1");
    assert_same(value_of(dump, "hook.logger", "interval"), "10");
    succeeds(
        "runner train tiny.ini run.dir=run hook.logger.enabled=off hook.checkpoint.enabled=no");
    assert_same(succeeds("ls run | xargs").out,
                "best.safetensors config.ini last.safetensors model.safetensors report.html\n");
    write_file("uses.ini", "[hook.not_installed]\nanything = 1\n");
    assert_lacks(resolved("uses.ini hook.not_installed.enabled=no"), "not_installed");
}

Test(config, key_chains)
{
    const char *chains[][3] = {{"train.logging", "hook.logger", "window"},
                               {"train.checkpoint.period", "hook.checkpoint", "keep"},
                               {"train.checkpoint.best", "hook.best_checkpoint", "monitor"},
                               {"evaluation.period", "hook.evaluation", "interval"}};

    for (size_t i = 0; i < COUNT(chains); i++) {
        const char *chain = chains[i][0], *hook = chains[i][1], *key = chains[i][2];

        write_file("base.ini", text("[%s]\n%s = 4\npriority = 33\n", hook, key));
        write_file("child.ini", text("[config]\nbase = base.ini\n[%s]\n%s = 5\n", chain, key));
        assert_same(value_of(resolved("child.ini"), hook, key), "5");
        assert_same(value_of(resolved("child.ini --key-chains"), chain, "priority"), "33");
        assert_same(value_of(resolved(text("child.ini %s.%s=6", chain, key)), hook, key), "6");
        refused(text("[%s]\n[%s]\n", hook, chain),
                text("bad.ini:2: [%s] and [%s] at bad.ini:1 are two names", chain, hook));
    }
}

typedef struct recipe {
    int reference, batch;
    double lr, lr_end;
    int iters, warmup;
    const char *steps;
    int evaluation, checkpoint, begin;
} recipe;

static const char *write_recipe(const char *path, const char *optimizer, recipe values)
{
    write_file(
        path,
        text("[train]\noptimizer = %s\nreference_world_size = %d\nbatch = %d\nlr = %.17g\n"
             "lr_end = %.17g\niters = %d\nwarmup = %d\nsteps = %s\n"
             "[evaluation.period]\nunit = iter\ninterval = %d\n"
             "[train.checkpoint.period]\nunit = iter\ninterval = %d\n[hook.ema]\nbegin = %d\n",
             optimizer, values.reference, values.batch, values.lr, values.lr_end, values.iters,
             values.warmup, values.steps, values.evaluation, values.checkpoint, values.begin));
    return path;
}

/* The figures are d2go's, with detectron2's checkpoint period. */
Test(config, automatic_scaling)
{
    static const struct {
        int world;
        const char *optimizer;
        recipe in, out;
    } cases[] = {
        {1,
         "sgd",
         {8, 16, 0.001, 0, 40000, 1000, "30000", 0, 5000, 35000},
         {1, 2, 0.000125, 0, 320000, 8000, "240000", 0, 40000, 280000}},
        {1,
         "sgd",
         {0, 16, 0.001, 0, 40000, 1000, "30000", 0, 5000, 35000},
         {0, 16, 0.001, 0, 40000, 1000, "30000", 0, 5000, 35000}},
        {8,
         "sgd",
         {8, 16, 0.001, 0, 40000, 1000, "30000", 0, 5000, 35000},
         {8, 16, 0.001, 0, 40000, 1000, "30000", 0, 5000, 35000}},
        {32,
         "SGD",
         {8, 16, 0.02, 0.0002, 90000, 1000, "60000,80000", 5000, 5000, 70000},
         {32, 64, 0.08, 0.0008, 22500, 250, "15000,20000", 1250, 1250, 17500}},
        {3,
         "sgd",
         {8, 16, 0.02, 0.001, 90000, 500, "60000,80000", 1000, 2500, 70000},
         {3, 6, 0.0075, 0.000375, 240000, 1333, "160000,213333", 2667, 6667, 186667}},
        {16,
         "sgd",
         {8, 16, 0.1, 0, 1001, 5, "3,7,999", 1, 25, 11},
         {16, 32, 0.2, 0, 500, 2, "2,4,500", 1, 12, 6}},
        {2,
         "adamw",
         {8, 64, 0.0001, 1e-06, 10000, 250, "8000", 500, 1000, 9000},
         {2, 16, 0.0001, 1e-06, 40000, 1000, "32000", 2000, 4000, 36000}},
        {2,
         "adamw",
         {4, 32, 0.001, 0, 3000, 100, "2000,2500", 300, 600, 2800},
         {2, 16, 0.001, 0, 6000, 200, "4000,5000", 600, 1200, 5600}},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_same(
            resolved(text("%s --world-size %d",
                          write_recipe("in.ini", cases[i].optimizer, cases[i].in), cases[i].world)),
            resolved(write_recipe("out.ini", cases[i].optimizer, cases[i].out)));
    fails(2, "does not divide",
          "runner config in.ini train.reference_world_size=8 train.batch=10 --world-size 2");
    fails(2, "does not divide",
          "runner config in.ini train.reference_world_size=8 train.batch=4 --world-size 1");
    fails(2, "--world-size: expected a value in", "runner config in.ini --world-size 0");
}

Test(config, a_run_is_scaled_to_its_ranks_and_epochs_are_not)
{
    const result done =
        succeeds("runner train tiny.ini run.dir=run train.reference_world_size=2 train.steps=1");

    assert_has(done.err, "scaled train.batch: 8 -> 4");
    assert_has(done.err, "[2][10/13]  lr: 1.0000e-03");
    assert_same(value_of(read_file("run/config.ini"), "train", "batch"), "8");
}
