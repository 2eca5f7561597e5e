/* A run touches only what it wrote. */
#include "runs.h"

SUITE(run_folder);

#define TRAIN "runner train tiny.ini "

static const char *contents(const char *folder)
{
    return succeeds("cd %s && find . -type f ! -name .lock | sort | xargs cksum", folder).out;
}

Test(run_folder, a_name_that_the_run_would_write_is_refused_and_nothing_is_left_behind)
{
    const char *names[] = {"config.ini",       "last.safetensors",    "model.safetensors",
                           "best.safetensors", "epoch_2.safetensors", "log.txt",
                           "metrics.jsonl",    "report.html",         "report.html.partial",
                           "tensorboard"};

    for (size_t i = 0; i < COUNT(names); i++)
        for (int resumes = 0; resumes <= 1; resumes++) {
            const result done = shell("rm -rf out; mkdir out; echo mine >out/%s; " TRAIN
                                      "run.dir=out hook.tensorboard.enabled=yes %s",
                                      names[i], resumes ? "--resume" : "");

            cr_assert_neq(done.status, 0, "%s", names[i]);
            assert_has(done.err, "out");
            assert_same(succeeds("ls out; cat out/*").out, text("%s\nmine\n", names[i]));
        }
}

Test(run_folder, the_weights_to_start_from_are_never_overwritten)
{
    succeeds(TRAIN "run.dir=old && mkdir models && cp old/best.safetensors models");
    const char *before = contents("models");

    fails(2, "would overwrite", TRAIN "run.dir=models model.init=models/best.safetensors");
    fails(2, "would overwrite", TRAIN "run.dir=models model.init=models/best.safetensors --resume");
    assert_same(contents("models"), before);
}

Test(run_folder, other_files_are_neither_pruned_nor_resumed_from)
{
    const char *job = TRAIN "run.dir=run hook.checkpoint.keep=1 hook.checkpoint.interval=2 ";

    succeeds("%s train.epochs=9 hook.checkpoint.interval=3 hook.checkpoint.keep=0 && mkdir kept && "
             "mv run/epoch_[39].safetensors kept && rm run/* && cp kept/* run && echo a >run/notes",
             job);
    succeeds("%s train.epochs=2", job);
    assert_has(succeeds("%s train.epochs=6 --resume", job).err, "at step 14 of 42");
    assert_same(succeeds("cd run; echo epoch* notes").out,
                "epoch_3.safetensors epoch_6.safetensors epoch_9.safetensors notes\n");
    succeeds("for file in kept/*; do cmp $file run/${file#*/} || exit; done");
    fails(2, "epoch_9.safetensors, which it did not write", "%s train.epochs=9 --resume", job);
}

Test(run_folder, a_kill_before_the_first_save_does_not_adopt_another_runs_checkpoint)
{
    succeeds(TRAIN "run.dir=other train.epochs=5 && mkdir run && cp other/epoch_5.* run");
    exits(137, TRAIN "run.dir=run hook.sabotage.action=kill");
    assert_lacks(succeeds(TRAIN "run.dir=run --resume").err, "resuming");
    succeeds("cmp other/epoch_5.safetensors run/epoch_5.safetensors");
}

Test(run_folder, checkpoints_alone_are_resumed_if_they_are_of_one_run)
{
    succeeds(TRAIN "run.dir=a && " TRAIN "run.dir=b train.lr=0.01 && mkdir c d && "
                   "cp a/epoch_1.* c && cp a/epoch_1.* b/epoch_2.* d");
    assert_has(succeeds(TRAIN "run.dir=c --resume").err, "at step 7 of 14");
    fails(2, "checkpoints of several runs", TRAIN "run.dir=d --resume");
}

Test(run_folder, a_file_that_appears_under_a_name_to_come_is_left_alone)
{
    const result done =
        succeeds(TRAIN "run.dir=run hook.sabotage.action=wait & until [ -e waiting ]; do sleep "
                       "0.01; done; echo mine >run/epoch_2.safetensors; rm waiting; wait $!");

    assert_has(done.err, "epoch_2.safetensors is not this run's");
    assert_same(read_file("run/epoch_2.safetensors"), "mine\n");
    assert_near(
        number(parse_json(succeeds("runner inspect --json run/last.safetensors").out), "iter"), 14,
        0);
}

/* A link to nowhere cannot be opened even by root, whom permissions do not stop. */
Test(run_folder, a_checkpoint_that_cannot_be_opened_stops_the_resume)
{
    succeeds(
        TRAIN
        "run.dir=run hook.checkpoint.save_last=no hook.checkpoint.interval=3 "
        "train.epochs=4 && mv run/last.safetensors away && ln -s ../gone run/last.safetensors");
    const char *before = contents("run");
    const result done = exits(1, TRAIN "run.dir=run train.epochs=4 --resume");

    assert_has(done.err, "cannot open");
    assert_lacks(done.err, "falling back");
    assert_same(contents("run"), before);
    succeeds("test -L run/last.safetensors");
}

Test(run_folder, a_moved_or_copied_run_continues_where_it_lies)
{
    succeeds(TRAIN "run.dir=a && mv a moved && cp -r moved copy");
    assert_has(succeeds("runner train moved --resume train.epochs=3").err, "at step 14");
    cr_assert(!exists("a"));
    const char *before = contents("moved");

    succeeds("cp moved/* copy && cd copy && runner train config.ini --resume train.epochs=9");
    assert_same(contents("moved"), before);
    cr_assert(exists("copy/epoch_9.safetensors"));
    succeeds("sed 's|^dir = .*|dir = fresh|' copy/config.ini >config.ini && "
             "runner train config.ini train.epochs=1 && test -e fresh/last.safetensors");
}

Test(run_folder, a_resume_of_no_steps_leaves_the_config)
{
    succeeds(TRAIN "run.dir=run && cp run/config.ini run/model.safetensors .");
    succeeds(TRAIN "run.dir=run train.lr=0.5 --resume && cmp config.ini run/config.ini && "
                   "cmp model.safetensors run/model.safetensors");
    succeeds(TRAIN "run.dir=run train.lr=0.5 train.epochs=3 --resume && "
                   "grep -qx 'lr = 0.5' run/config.ini");
}

Test(run_folder, a_file_that_is_replaced_keeps_its_mode)
{
    succeeds(TRAIN "run.dir=run && runner export run a.onnx && chmod 600 run/* a.onnx");
    succeeds(TRAIN "run.dir=run train.epochs=3 --resume && runner export run a.onnx");
    assert_same(succeeds("stat -c %%a a.onnx $(ls run/* | grep -v epoch_3) | sort -u").out,
                "600\n");
}

Test(run_folder, a_hang_up_saves_unless_it_is_ignored)
{
    const char *job = TRAIN "hook.sabotage.action=wait";
    const char *hang_up =
        "until [ -e waiting ]; do sleep 0.01; done; kill -HUP $!; rm waiting; wait $!";

    fails(75, "interrupted at step", "env --default-signal=HUP %s run.dir=a & %s", job, hang_up);
    cr_assert(exists("a/last.safetensors"));
    succeeds("nohup %s run.dir=b & %s", job, hang_up);
    cr_assert(exists("b/model.safetensors"));
}

Test(run_folder, the_printed_command_works_after_a_double_dash)
{
    const char *said = exits(75, "runner train hook.sabotage.action=term -- tiny.ini").err;

    assert_has(succeeds("%s", strstr(said, "to continue: ") + strlen("to continue: ")).err,
               "at step 3 of 14");
}

Test(run_folder, closed_descriptors_spoil_no_file)
{
    succeeds(TRAIN "run.dir=open && " TRAIN "run.dir=closed <&- >&- 2>&-");
    assert_same_run("closed", "open");
    succeeds("test ! -s closed/.lock");
}

Test(run_folder, an_export_replaces_only_an_earlier_export)
{
    const char *others[][2] = {
        {"cp $SOURCE/tests/fixtures/init.safetensors out.safetensors", "out.safetensors"},
        {"cp run/model.safetensors out.safetensors", "out.safetensors"},
        {"echo notes >out.safetensors", "out.safetensors"},
        {"printf '\\10\\7\\22\\7pytorch' >out.onnx", "out.onnx"},
        {"runner export run out.onnx && chmod 444 out.onnx", "out.onnx"},
        {"runner export run a.onnx && ln -s a.onnx out.onnx", "out.onnx"}};

    succeeds(TRAIN "run.dir=run");
    for (size_t i = 0; i < COUNT(others); i++) {
        succeeds("rm -f out.* kept; %s; cp %s kept", others[i][0], others[i][1]);
        fails(2, "choose another name", "runner export run %s data.size=8", others[i][1]);
        succeeds("cmp kept %s", others[i][1]);
    }
    succeeds("for out in b.onnx b.safetensors b.onnx b.safetensors; do runner export run $out || "
             "exit; done");
}

Test(run_folder, the_log_has_every_message_and_the_timings)
{
    const result done =
        succeeds(TRAIN "run.dir=run hook.usurper.value=1 hook.old.type=usurper hook.old.gone=1");
    const char *log = read_file("run/log.txt");
    char *said = text("%s", done.err);

    assert_has(said, "said in create");
    assert_has(said, "said in before_run");
    assert_has(said, "warning: ");
    for (const char *line; (line = strsep(&said, "\n"));)
        assert_has(log, line);
    assert_has(log, "seconds spent");
    assert_lacks(done.err, "seconds spent");
}

Test(run_folder, a_resume_prints_a_change_of_a_plugins_version)
{
    const char *build = "cc -shared -fPIC -I$SOURCE/include $SOURCE/tests/plugins/usurper.c -o "
                        "usurper.so -DRN_PLUGIN_VERSION=";
    const char *job = TRAIN "run.dir=run --plugin-dir . hook.usurper.value=1 --resume";

    succeeds("%s'\"1.2\"' && %s", build, job);
    assert_has(succeeds("runner inspect run/last.safetensors --json").out,
               "\"hook usurper\": \"1.2\"");
    assert_lacks(succeeds("%s", job).err, "version of");
    const char *said = succeeds("%s'\"1.3\"' && %s", build, job).err;

    assert_has(said, "changed: the version of hook usurper: 1.2 -> 1.3");
    cr_assert_eq(occurrences(said, "version of"), 1);
}

Test(run_folder, a_repeated_resume_never_costs_the_model)
{
    const char *job = TRAIN "run.dir=run --resume train.epochs=3 hook.script.scores=0.9,0.1,0.1 "
                            "hook.best_checkpoint.monitor=score";

    succeeds("%s && cp run/model.safetensors kept && rm run/best.* && %s", job, job);
    succeeds("cmp kept run/model.safetensors");
    assert_has(succeeds("%s train.epochs=4 hook.script.scores=0.9,0.1,0.1,0.5", job).err,
               "from step 7 of 28");
    assert_near(checkpoint_difference("run/model.safetensors", "kept", true), 0, 0);
    succeeds("cp run/model.safetensors kept && rm run/last.* run/epoch*");
    fails(2, "a finished run whose checkpoints are gone", "%s", job);
    succeeds("cmp kept run/model.safetensors");
}

Test(run_folder, what_a_copy_of_the_run_or_another_run_made_is_not_the_runs)
{
    const char *job = TRAIN "run.dir=run --resume ";

    succeeds("%s && cp -r run copy && %s run.dir=copy train.epochs=5 train.lr=0.5", job, job);
    assert_has(succeeds("cp copy/epoch_5.* run && %s train.epochs=3", job).err, "at step 14 of 21");
    fails(2, "epoch_5.safetensors, which it did not write", "%s train.epochs=5", job);
    succeeds("%s run.dir=other run.seed=4 && cp other/model.* run", job);
    fails(2, "model.safetensors, which it did not write", "%s train.epochs=4", job);
}

Test(run_folder, the_checkpoint_to_resume_from_is_not_pruned)
{
    const char *job = TRAIN "run.dir=new --resume --resume-from new/epoch_1.safetensors "
                            "hook.checkpoint.interval=2 hook.checkpoint.keep=1 train.epochs=";

    succeeds(TRAIN "run.dir=old && mkdir new && cp old/epoch_1.* new && %s4 && %s6", job, job);
    succeeds("cmp old/epoch_1.safetensors new/epoch_1.safetensors");
}

Test(run_folder, stray_files_neither_block_a_resume_nor_are_lost_by_it)
{
    const char *job = TRAIN "run.dir=run --resume hook.checkpoint.keep=1 ";

    exits(137,
          "mkdir run; echo mine | tee run/metrics.jsonl run/download.safetensors; "
          "ln -s gone run/pick.safetensors; %s hook.logger.enabled=no hook.sabotage.action=kill",
          job);
    assert_lacks(succeeds("%s hook.logger.enabled=no", job).err, "warning");
    fails(2, "metrics.jsonl is not a run's", "%s train.epochs=3", job);
    succeeds("echo mine >run/epoch_1.safetensors; %s hook.logger.enabled=no train.epochs=3", job);
    assert_same(succeeds("cd run; cat metrics.jsonl download.* epoch_1.*").out,
                "mine\nmine\nmine\n");
}
