/* Finding, listing, writing and checking plugins. */
#include "support.h"

SUITE(packs);

#define CC "cc -shared -fPIC -I$SOURCE/include "

static void build_hook(const char *path, const char *name, const char *extra, const char *flags)
{
    write_file("hook.c",
               text("#include <runner/hook.h>\n#include <signal.h>\n#include <unistd.h>\n%s\n"
                    "RN_HOOK_NAMED(\"%s\", int, .summary = \"From %s.\");\n",
                    extra, name, path));
    succeeds("mkdir -p $(dirname %s) && " CC "hook.c -o %s %s", path, path, flags);
}

Test(packs, a_new_hook_takes_three_commands)
{
    succeeds("runner new-plugin my-guard");
    succeeds("make -C my-guard");
    assert_has(
        succeeds("runner train --plugin-dir my-guard tiny.ini hook.my-guard.max_loss=0.5").err,
        "stopped at step 1 by hook 'my-guard'");
    cr_assert_leq(occurrences(read_file("my-guard/my-guard.c"), "\n"), 30);
    succeeds("make -C my-guard check install");
    assert_has(succeeds("runner config my-guard://example.ini").out, "max_loss = 10");
    fails(2, "already exists", "runner new-plugin my-guard");
    fails(2, "a part of runner", "runner new-plugin logger");
    fails(2, "lower-case letters", "runner new-plugin ../Up");
}

Test(packs, a_new_pack_and_its_install_replace_only_what_is_theirs)
{
    const char *installed = "xdg/runner/plugins/guard";

    succeeds("mkdir one two && echo mine >taken && ln -s absent dangling");
    fails(2, "already exists", "runner new-plugin taken");
    fails(2, "already exists", "runner new-plugin dangling");
    assert_same(read_file("taken"), "mine\n");
    succeeds("(cd one && runner new-plugin guard) && (cd two && runner new-plugin guard)");
    succeeds("make -C one/guard install && sed -i s/20/21/ one/guard/guard.c && "
             "make -B -C one/guard install");
    fails(2, "guard.so is not as this pack installed it", "make -C two/guard install");
    succeeds("cmp one/guard/guard.so %s/guard.so", installed);
    succeeds("echo '; edited' >>%s/configs/example.ini", installed);
    fails(2, "example.ini is not as this pack installed it", "make -C one/guard install");
    assert_has(read_file(text("%s/configs/example.ini", installed)), "; edited");
}

Test(packs, an_installed_runner_trains_and_builds_packs_and_programs)
{
    succeeds("make -s -C $BUILD install DESTDIR=$PWD/stage && mv $(dirname $(dirname $(find stage "
             "-path '*/bin/runner'))) prefix && sed -i \"s|^prefix=.*|prefix=$PWD/prefix|\" "
             "prefix/lib/pkgconfig/runner.pc");
    cr_assert(!exists("prefix/include/runner/private"));
    succeeds("prefix/bin/runner new-plugin guard && make -C guard");
    assert_has(succeeds("prefix/bin/runner --plugins logger").out,
               "/prefix/lib/runner/plugins/logger.so");
    succeeds("prefix/bin/runner train tiny.ini --plugin-dir guard hook.guard.enabled=yes");
    succeeds(
        "export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig; "
        "for header in prefix/include/runner/*.h; do "
        "cc -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only $(pkg-config --cflags runner) "
        "-xc $header || exit; done; "
        "cc $BUILD_CFLAGS $SOURCE/examples/classify.c $(pkg-config --cflags --libs runner)");
    fails(1, "cannot open absent", "LD_LIBRARY_PATH=prefix/lib ./a.out absent absent");
    need_feature("tensorboard");
    need_feature("thumbnails");
    succeeds("export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig; "
             "for file in $SOURCE/plugins/hooks/*/*.c; do "
             "cc -D_GNU_SOURCE -fsyntax-only -I$BUILD $(pkg-config --cflags runner jansson) $file "
             "|| exit; done");
}

Test(packs, folders_are_sought_in_order_and_never_the_working_directory)
{
    const char *places[] = {"given", "configured", "variable", "xdg/runner/plugins/a_pack"};

    build_hook("./mine.so", "mine", "", "");
    fails(2, "no hook named 'mine'",
          "RUNNER_PLUGIN_PATH=:: runner config tiny.ini hook.mine.enabled=yes");
    succeeds("mkdir given");
    for (size_t i = COUNT(places); i-- > 0;) {
        build_hook(text("%s/mine.so", places[i]), "mine", "", "");
        const char *listing = succeeds("RUNNER_PLUGIN_PATH=absent:variable runner --plugins "
                                       "--plugin-dir given run.plugin_path=configured")
                                  .out;

        assert_has(listing, text("From %s/mine.so.", places[i]));
        cr_assert_eq(occurrences(listing, text("%s/mine.so comes first", places[i])), 3 - (int)i);
    }
}

Test(packs, a_config_can_say_where_the_pack_of_its_base_is)
{
    build_hook("packs/kit/mine.so", "mine", "", "");
    succeeds("mkdir packs/kit/configs");
    write_file("packs/kit/configs/on.ini", "[hook.mine]\npriority = 12\n");
    write_file("uses.ini", "[config]\nbase = kit://on.ini\n[run]\nplugin_path = packs\n");
    assert_has(succeeds("cd / && runner config $OLDPWD/uses.ini").out, "priority = 12");
}

Test(packs, details_and_the_reference_come_from_the_schemas)
{
    const char *details = succeeds("runner --plugins ema | tr -s ' '").out;

    assert_has(details, "interval integer 1 [1, inf) Iterations between updates of the average.");
    assert_has(details,
               "points before_run, after_load_checkpoint, before_train, after_train_iter, ");
    assert_near(number(parse_json(succeeds("runner --plugins logger --json").out), "priority"), 60,
                0);
    assert_same(
        succeeds("runner --plugins | awk '{ print index($0, \" /\") }' | sort -u | wc -l").out,
        "2\n");
    fails(2, "did you mean 'ema'?", "runner --plugins eam");
}

Test(packs, broken_modules_are_listed_with_their_reasons_and_harm_nothing_else)
{
    const char *reasons[][2] = {
        {"text", "not an ELF"},
        {"cut", "truncated"},
        {"needy", "libgone.so"},
        {"unbound", "undefined symbol: absent"},
        {"bare", "exports no descriptor"},
        {"borrower", "exports no descriptor"},
        {"future", "built for ABI 2.0"},
        {"newer", "built for ABI 1.9"},
        {"writable", "world-writable"},
        {"renamed", "calls itself 'good'"},
        {"wild", "its default: expected a value in [1, 2]"},
        {"crasher", "crashed"},
        {"sleeper", "it hung"},
    };
    build_hook("bad/good.so", "good", "", "");
    succeeds("echo text >bad/text.so; head -c 5000 bad/good.so >bad/cut.so; cp bad/good.so "
             "bad/renamed.so; "
             "echo 'int x;' >x.c; " CC "x.c -o libgone.so; " CC "x.c -o bad/bare.so; " CC
             "x.c -Wl,--no-as-needed $PWD/bad/good.so -o bad/borrower.so");
    build_hook("bad/needy.so", "needy", "", "-Wl,--no-as-needed -L. -lgone");
    build_hook("bad/unbound.so", "unbound", "void absent(void); void use(void) { absent(); }", "");
    build_hook("bad/future.so", "future", "#undef RN_ABI_MAJOR\n#define RN_ABI_MAJOR 2", "");
    build_hook("bad/newer.so", "newer",
               "#undef RN_ABI_MINOR\n#define RN_ABI_MINOR 9\n"
               "#undef RN_ABI_NEEDED\n#define RN_ABI_NEEDED 9",
               "");
    build_hook("bad/writable.so", "writable", "", "&& chmod o+w bad/writable.so");
    build_hook("bad/crasher.so", "crasher",
               "__attribute__((constructor)) void f(void) { raise(SIGSEGV); }", "");
    build_hook("bad/sleeper.so", "sleeper",
               "__attribute__((constructor)) void f(void) { sleep(99); }", "");
    write_file("wild.c", "#include <runner/hook.h>\ntypedef struct { int64_t n; } wild;\n"
                         "static const rn_option o[] = {RN_INT(wild, n, \"3\", \"N.\", .range = "
                         "\"[1, 2]\"), RN_OPTIONS_END};\n"
                         "RN_HOOK(wild, .options = o);\n");
    succeeds(CC "wild.c -o bad/wild.so");
    write_file("listing", succeeds("runner --plugins --plugin-dir bad").out);
    assert_has(read_file("listing"), "From bad/good.so.");
    for (size_t i = 0; i < COUNT(reasons); i++) {
        assert_has(succeeds("grep '^%s  *broken' listing", reasons[i][0]).out, reasons[i][1]);
        if (i + 1 < COUNT(reasons))
            fails(i + 2 < COUNT(reasons) ? 2 : 1, reasons[i][1],
                  "runner train tiny.ini --plugin-dir bad hook.%s.enabled=yes", reasons[i][0]);
    }
    succeeds("runner train tiny.ini --plugin-dir bad hook.good.enabled=yes");
}

Test(packs, a_crash_names_the_hook_and_spares_the_checkpoint)
{
    const char *job = "runner train tiny.ini run.dir=run --resume";

    fails(1, "hook 'sabotage' crashed (invalid memory access) at before_train_iter",
          "%s hook.sabotage.action=crash hook.sabotage.at=9", job);
    fails(1, "hook 'sabotage' called exit at before_train_iter",
          "%s hook.sabotage.action=exit hook.sabotage.at=9", job);
    assert_has(succeeds("%s", job).err, "at step 7 of 14");
}

Test(packs, check_plugin_reports_each_broken_rule)
{
    const char *cases[][2] = {
        {"crash", "crashed (invalid memory access) at before_train_iter"},
        {"exit", "called exit"},
        {"mute", "gave no reason"},
        {"print", "it printed"},
        {"chdir", "changed the working directory"},
        {"forget", "unkept differs"},
        {"touch run.backend=guarded", "crashed"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_has(exits(1,
                         "runner check-plugin $BUILD/tests/plugins/.libs/sabotage.so "
                         "hook.sabotage.action=%s",
                         cases[i][0])
                       .out,
                   cases[i][1]);
    assert_has(exits(1, "cp tiny.ini text.so; runner check-plugin text.so").out, "not an ELF");
}

Test(packs, the_bundled_plugins_keep_the_rules)
{
    /* The back ends have tests of their own, and so have the hooks that need other data. */
    const char *said =
        succeeds("for name in $(runner --plugins | awk '$3 == \"runner\" && $2 != \"backend\" && "
                 "$1 !~ /^(early_stop|multigrid|precise_bn|distill|feature_cache|probe)$/ "
                 "{ print $1 }'); do runner check-plugin runner/$name || exit; done")
            .out;

    assert_has(said, "ok    its gradient matches finite differences");
    assert_has(said, "ok    the kernel that it names computes the same");
    succeeds("runner check-plugin $BUILD/plugins/.libs/early_stop.so hook.early_stop.monitor=loss "
             "run.threads=2");
}

static void build_examples(const char *module)
{
    succeeds("cp -r $SOURCE/examples/pack . && chmod -R u+w pack && PKG_CONFIG_PATH=$BUILD make -C "
             "pack %s.so",
             module);
    succeeds("runner check-plugin pack/%s.so run.backend=${RUNNER_TEST_BACKEND:-cpu}", module);
}

#define WITH_PACK \
    "runner train tiny.ini --plugin-dir pack hook.logger.interval=1 hook.logger.window=1 "

Test(packs, gradient_stats_sees_the_gradient_that_is_applied)
{
    build_examples("gradient_stats");
    succeeds(WITH_PACK "train.iters=1 run.dir=run hook.gradient_stats.interval=1");
    const char *names[] = {"conv1.weight", "bn1.weight", "bn1.bias", "fc.weight", "fc.bias"};
    double squares = 0;

    for (size_t i = 0; i < COUNT(names); i++) {
        const floats first =
            read_tensor("run/last.safetensors", text("optimizer/momentum_buffer/%s", names[i]));

        for (size_t at = 0; at < first.count; at++)
            squares += first.values[at] * first.values[at];
    }
    assert_near(number(json_array_get(records("run/metrics.jsonl", "train"), 0), "grad_norm"),
                sqrt(squares), 1e-5);
}

Test(packs, plateau_survives_a_resume)
{
    const char *job =
        WITH_PACK "run.dir=run --resume train.epochs=7 train.batch=50 hook.plateau.patience=1 "
                  "hook.plateau.monitor=score hook.script.scores=5,4,4,6,4,4,4";

    build_examples("plateau");
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=2", job);
    exits(75, "%s hook.sabotage.action=term hook.sabotage.at=5", job);
    succeeds("%s", job);
    assert_same(succeeds("grep -o 'lr: [^ ]*' run/log.txt | uniq -c | xargs").out,
                "3 lr: 2.0000e-02 3 lr: 2.0000e-03 1 lr: 2.0000e-04\n");
}

Test(packs, a_hook_in_cpp)
{
    if (shell("command -v g++").status != 0)
        cr_skip_test("no C++ compiler");
    build_examples("weight_norm");
    cr_assert_gt(
        number_after(succeeds(WITH_PACK "hook.weight_norm.buffers=no").err, "weight_norm: "), 2);
}

Test(packs, a_hook_in_rust)
{
    if (shell("rustc --version").status != 0)
        cr_skip_test("no Rust compiler");
    build_examples("step_limit");
    assert_has(succeeds(WITH_PACK "hook.step_limit.steps=5").err,
               "stopped at step 5 by hook 'step_limit': reached 5 steps");
}
