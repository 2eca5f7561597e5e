/* Which module a name means, when packs have modules of the same name. */
#include "modules.h"

SUITE(choosing);

#define INSTALLED "xdg/runner/plugins/"

/* The hook says whose it is as it is created. */
static void put_hook(const char *folder, const char *name)
{
    build_module(text("%s/%s.so", folder, name),
                 text("#include <runner/hook.h>\n"
                      "static rn_status create(rn_hook *hook)\n"
                      "{ rn_log(hook, RN_INFO, \"<%%s is %s's>\", hook->name); return RN_OK; }\n"
                      "RN_HOOK_NAMED(\"%s\", int, .create = create);",
                      strrchr(folder, '/') ? strrchr(folder, '/') + 1 : folder, name));
}

static void put_config(const char *folder, const char *name, const char *sections)
{
    succeeds("mkdir -p %s/configs", folder);
    write_file(text("%s/configs/%s", folder, name),
               text("[config]\nbase = %s\n%s", succeeds("realpath tiny.ini").out, sections));
}

static void put_copy(const char *folder, const char *bundled)
{
    succeeds("mkdir -p %s && cp $BUILD/plugins/.libs/%s.so %s", folder, bundled, folder);
}

Test(choosing, a_packs_config_gets_its_own_hooks)
{
    put_hook(INSTALLED "alpha", "guard");
    put_hook(INSTALLED "zeta", "guard");
    put_config(INSTALLED "alpha", "a.ini", "[hook.guard]\n");
    put_config(INSTALLED "zeta", "z.ini", "[hook.guard]\n[hook.again]\ntype = guard\n");
    write_file("mine.ini", "[config]\nbase = zeta://z.ini\n[hook.guard]\npriority = 7\n");
    const char *configs[] = {"zeta://z.ini", INSTALLED "zeta/configs/z.ini", "mine.ini",
                             "zeta://z.ini --plugin-dir " INSTALLED "alpha"};

    for (size_t i = 0; i < COUNT(configs); i++) {
        const char *said = succeeds("runner plan %s", configs[i]).err;

        assert_has(said, "<guard is zeta's>");
        assert_has(said, "<again is zeta's>");
    }
    assert_has(succeeds("runner plan alpha://a.ini").err, "<guard is alpha's>");
    assert_has(succeeds("runner plan zeta://z.ini hook.guard.type=alpha/guard").err,
               "<guard is alpha's>");
}

Test(choosing, a_clash_between_packs_is_refused_until_one_is_chosen)
{
    const char *job = "runner plan tiny.ini hook.guard.enabled=yes";

    put_hook(INSTALLED "zeta", "guard");
    assert_has(succeeds("%s", job).err, "<guard is zeta's>");
    put_hook(INSTALLED "alpha", "guard");
    const char *said = exits(2, "%s", job).err;

    assert_has(said, "/alpha/guard.so or /");
    assert_has(said, "/zeta/guard.so; choose with hook.guard.type=alpha/guard or "
                     "hook.guard.type=zeta/guard");
    assert_has(succeeds("%s hook.guard.type=zeta/guard", job).err, "<guard is zeta's>");
    assert_has(succeeds("%s run.plugins=alpha/guard", job).err, "<guard is alpha's>");
    fails(2, "has both", "%s run.plugins=alpha/guard,zeta/guard", job);
    fails(2, "expected PACK/NAME", "%s run.plugins=guard", job);
    fails(2, "did you mean 'zeta/guard'?", "%s hook.guard.type=zeda/guard", job);
    succeeds("runner plan tiny.ini");
}

Test(choosing, a_pack_never_replaces_a_bundled_plugin_unasked)
{
    put_hook(INSTALLED "zeta", "checkpoint");
    put_config(INSTALLED "zeta", "silent.ini", "");
    put_config(INSTALLED "zeta", "asks.ini", "[hook.checkpoint]\n");
    fails(2, "hook.checkpoint.type=zeta/checkpoint or hook.checkpoint.type=runner/checkpoint",
          "runner plan tiny.ini");
    fails(2, "could be", "runner plan zeta://silent.ini");
    fails(2, "could be", "runner config runner://fashion_mnist.ini");
    assert_has(succeeds("runner plan zeta://asks.ini").err, "<checkpoint is zeta's>");
    assert_lacks(succeeds("runner plan zeta://asks.ini hook.checkpoint.type=runner/checkpoint").err,
                 "zeta's");

    succeeds("mv " INSTALLED "zeta " INSTALLED "runner");
    assert_lacks(succeeds("runner plan tiny.ini hook.checkpoint.type=runner/checkpoint").err,
                 "zeta's");
}

Test(choosing, readers_models_and_back_ends_are_chosen_likewise)
{
    const char *cases[][2] = {
        {"idx", "data.readers"}, {"graph", "model.type"}, {"reference", "run.backend"}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *name = cases[i][0], *key = cases[i][1];

        put_copy(INSTALLED "zeta", name);
        fails(2, text("run.plugins=zeta/%s or run.plugins=runner/%s", name, name),
              "runner plan tiny.ini %s=%s", key, name);
        succeeds("runner plan tiny.ini %s=zeta/%s", key, name);
        succeeds("runner plan tiny.ini %s=%s run.plugins=runner/%s", key, name, name);
        succeeds("echo >" INSTALLED "zeta/%s.so", name);
        succeeds("runner plan tiny.ini %s=runner/%s", key, name);
        fails(2, text("zeta/%s.so: not an ELF", name), "runner plan tiny.ini %s=zeta/%s", key,
              name);
        succeeds("rm " INSTALLED "zeta/%s.so", name);
    }
    put_copy(INSTALLED "zeta", "idx");
    put_config(INSTALLED "zeta", "z.ini", "[data]\nreaders = idx, image\n[reader.idx]\n");
    assert_has(succeeds("runner config zeta://z.ini").out, "\nreaders = zeta/idx, image\n");
    write_file("odd.ini", "[data]\nreaders = zeta/idx\n[reader.zeta/idx]\n");
    fails(2, "takes the plugin's plain name", "runner config odd.ini");
}

Test(choosing, a_users_own_module_shadows_and_the_run_says_so)
{
    put_hook("own", "timer");
    put_hook(INSTALLED "zeta", "timer");
    const char *said = succeeds("runner train tiny.ini --plugin-dir own run.dir=run").err;

    assert_has(said, "<timer is own's>");
    cr_assert_eq(occurrences(said, "/own/timer.so shadows /"), 2);
    assert_has(read_file("run/log.txt"), "/own/timer.so shadows /");
    said = succeeds("runner plan tiny.ini --plugin-dir own hook.timer.type=runner/timer").err;
    assert_lacks(said, "own");
}

Test(choosing, a_resume_keeps_its_modules_after_another_pack_is_installed)
{
    const char *job = "runner train tiny.ini hook.guard.enabled=yes run.dir=run --resume";

    put_hook(INSTALLED "zeta", "guard");
    succeeds("%s train.epochs=1", job);
    assert_has(read_file("run/config.ini"), "\ntype = zeta/guard\n");
    succeeds("grep -q 'type = zeta/guard' run/last.safetensors");
    put_hook(INSTALLED "alpha", "guard");
    put_hook(INSTALLED "alpha", "checkpoint");
    succeeds("cd " INSTALLED "alpha && touch idx.so graph.so");
    const char *resumes[] = {text("%s train.epochs=2", job),
                             "runner train run/config.ini --resume train.epochs=3"};

    for (size_t i = 0; i < COUNT(resumes); i++) {
        const char *said = succeeds("%s", resumes[i]).err;

        assert_has(said, "<guard is zeta's>");
        assert_lacks(said, "alpha's");
        cr_assert_eq(occurrences(said, "changed: "), 1, "%s", said);
    }
    succeeds("runner predict run/last.safetensors val-images-idx3-ubyte data.readers=runner/idx");
    const char *dumped = succeeds("runner config run/config.ini | tee again.ini").out;

    assert_same(succeeds("runner config again.ini").out, dumped);
    succeeds("rm -r " INSTALLED "zeta");
    fails(2, "no hook named 'zeta/guard'", "%s train.epochs=4", job);
}

Test(choosing, a_name_is_never_a_path)
{
    const char *names[] = {"$PWD/elsewhere/guard", "./guard", "../../../../elsewhere/guard",
                           "zeta/../../../../elsewhere/guard", "elsewhere/guard.so"};

    put_hook("elsewhere", "guard");
    succeeds("mkdir -p " INSTALLED "zeta");
    for (size_t i = 0; i < COUNT(names); i++)
        fails(2, "not a path", "runner plan tiny.ini hook.guard.type=%s", names[i]);
    fails(2, "no hook named", "runner plan tiny.ini hook.guard.type=elsewhere/guard");
}

Test(choosing, the_listing_tells_what_a_run_would_load)
{
    put_hook(INSTALLED "alpha", "guard");
    put_hook(INSTALLED "zeta", "guard");
    put_hook(INSTALLED "zeta", "timer");
    put_hook("own", "timer");
    assert_same(succeeds("runner --plugins --plugin-dir own | grep -E '^(guard|timer) ' | "
                         "awk '{ print $1, $2, $3 }'")
                    .out,
                "timer hook -\nguard clashes alpha\nguard clashes zeta\ntimer shadowed zeta\n"
                "timer shadowed runner\n");
    fails(2, "could be", "runner --plugins guard");
    assert_has(succeeds("runner --plugins zeta/guard").out, "/zeta/guard.so");
    assert_has(succeeds("runner --plugins guard run.plugins=zeta/guard").out, "/zeta/guard.so");
}

Test(choosing, an_unknown_name_lists_only_its_kind_and_runs_no_module)
{
    const char *cases[][3] = {{"hook.qqqq.enabled=yes", "best_checkpoint", "graph"},
                              {"model.type=qqqq", "(valid: graph)", "checkpoint"},
                              {"data.readers=qqqq", "idx, image", "checkpoint"},
                              {"run.backend=qqqq", "cpu", "checkpoint"}};

    build_module("own/bomb.so", "#include <runner/hook.h>\n"
                                "__attribute__((constructor)) void f(void) { __builtin_trap(); }\n"
                                "RN_HOOK_NAMED(\"bomb\", int, .summary = \"\");");
    succeeds("cd own && head -c 900 bomb.so >cut.so && mkfifo pipe.so && touch empty.so");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *said =
            exits(2, "RUNNER_PLUGIN_PATH=own runner plan tiny.ini %s", cases[i][0]).err;

        assert_has(said, cases[i][1]);
        assert_lacks(said, cases[i][2]);
        assert_lacks(said, "cut");
        cr_assert_eq(occurrences(said, "bomb"), i == 0);
    }
}
