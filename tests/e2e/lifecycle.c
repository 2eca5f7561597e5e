/* The order of hook points, priorities, schedules and requests. */
#include "support.h"

SUITE(lifecycle);

#define TRACED "runner train tiny.ini run.dir=run hook.trace.enabled=yes "
#define BATCHES TRACED "hook.trace.show=batches "

static const char *one_step(int epoch, int iter)
{
    return text("before_train_iter %d %d\nafter_backward %d %d\nafter_train_iter %d %d\n", epoch,
                iter, epoch, iter, epoch, iter);
}

static const char *one_pass(const char *phase, int epoch, int iter)
{
    const char *points[] = {"before_%s",     "before_%s_epoch", "before_%s_iter",
                            "after_%s_iter", "after_%s_epoch",  "after_%s"};
    const char *all = "";

    for (size_t i = 0; i < COUNT(points); i++)
        all = text("%s%s %d %d\n", all, text(points[i], phase), epoch, iter);
    return all;
}

static const char *one_save(int epoch, int iter, int files)
{
    const char *all = text("before_save_checkpoint %d %d\n", epoch, iter);

    while (files--)
        all = text("%safter_save_checkpoint %d %d\n", all, epoch, iter);
    return all;
}

Test(lifecycle, by_epoch)
{
    succeeds(TRACED "train.batch=25 hook.best_checkpoint.enabled=no");
    const char *expected = "before_run 0 0\nbefore_train 0 0\n";

    for (int epoch = 0; epoch < 2; epoch++)
        expected =
            text("%sbefore_train_epoch %d %d\n%s%safter_train_epoch %d %d\n%s%s", expected, epoch,
                 2 * epoch, one_step(epoch, 2 * epoch), one_step(epoch, 2 * epoch + 1), epoch,
                 2 * epoch + 2, one_pass("val", epoch + 1, 2 * epoch + 2),
                 one_save(epoch + 1, 2 * epoch + 2, 2));
    assert_same(read_file("trace.txt"), text("%safter_train 2 4\nafter_run 2 4\n", expected));
}

Test(lifecycle, by_iteration)
{
    succeeds(TRACED "train.batch=25 train.iters=3 hook.evaluation.unit=iter "
                    "hook.evaluation.interval=2 hook.best_checkpoint.enabled=no "
                    "hook.checkpoint.enabled=no");
    assert_same(read_file("trace.txt"),
                text("before_run 0 0\nbefore_train 0 0\nbefore_train_epoch 0 0\n%s%s%s%s%s%s"
                     "after_train_epoch 0 3\nafter_train 0 3\nafter_run 0 3\n",
                     one_step(0, 0), one_step(0, 1), one_pass("val", 0, 2), one_step(0, 2),
                     one_pass("val", 0, 3), one_save(0, 3, 1)));
}

Test(lifecycle, a_run_by_iteration_is_saved_after_each_pass)
{
    succeeds("runner train tiny.ini run.dir=run train.iters=16");
    assert_same(succeeds("ls run | grep safetensors").out,
                "best.safetensors\nepoch_1.safetensors\nepoch_2.safetensors\nlast.safetensors\n"
                "model.safetensors\n");
}

Test(lifecycle, test_job)
{
    succeeds("runner train tiny.ini run.dir=run");
    succeeds("runner test tiny.ini --weights run/last.safetensors hook.trace.enabled=yes "
             "train.eval_batch=23");
    assert_same(read_file("trace.txt"),
                text("before_run 0 0\nafter_load_checkpoint 0 0\n%safter_run 0 0\n",
                     one_pass("test", 0, 0)));
}

Test(lifecycle, lower_priorities_go_first_at_every_point_and_ties_keep_config_order)
{
    write_file("order.ini", "[config]\nbase = tiny.ini\n"
                            "[hook.z]\ntype = trace\nnamed = yes\n"
                            "[hook.late]\ntype = trace\nnamed = yes\npriority = LOW\n"
                            "[hook.a]\ntype = trace\nnamed = yes\n"
                            "[hook.early]\ntype = trace\nnamed = yes\npriority = 7\n");
    succeeds("runner train order.ini train.iters=1");
    assert_has(read_file("trace.txt"),
               "early before_run 0 0\nz before_run 0 0\na before_run 0 0\nlate before_run 0 0\n");
    assert_has(read_file("trace.txt"),
               "early after_run 0 1\nz after_run 0 1\na after_run 0 1\nlate after_run 0 1\n");
    assert_same(
        succeeds("runner plan order.ini | sed -n '3,13s/ .*//p' | xargs").out,
        "metrics early timer evaluation z a logger report late best_checkpoint checkpoint\n");
    fails(2, "expected a priority from 0 to 100", "runner plan order.ini hook.a.priority=101");
}

Test(lifecycle, a_failing_hook_ends_the_job_with_no_closing_points)
{
    fails(1, "hook 'sabotage' at before_train_iter: as asked", TRACED "hook.sabotage.action=fail");
    assert_lacks(read_file("trace.txt"), "after_run");
    assert_has(read_file("run/log.txt"), "error: hook 'sabotage'");
    fails(1, "status 42 and gave no reason", "runner train tiny.ini hook.sabotage.action=mute");
    fails(1, "wrote the label 99", "runner train tiny.ini hook.sabotage.action=label");
}

Test(lifecycle, a_stop_request_saves_and_closes)
{
    const result done = succeeds(TRACED "hook.sabotage.action=stop");

    assert_has(done.err, "stopped at step 3 by hook 'sabotage': enough");
    assert_has(read_file("trace.txt"),
               text("after_train_iter 0 2\n%safter_train 0 3\nafter_run 0 3\n", one_save(0, 3, 1)));
}

static void assert_rates(const char *overrides, const double *expected, size_t count)
{
    succeeds("rm -rf run trace.txt; " BATCHES "train.batch=25 train.lr=1e-2 %s", overrides);
    char *rest = read_file("trace.txt");

    cr_assert_eq(occurrences(rest, "\n"), (int)count);
    for (size_t i = 0; i < count; i++)
        assert_near(100 * number_after(strsep(&rest, "\n"), ""), expected[i], 1e-6);
}

Test(lifecycle, schedules)
{
    assert_rates("train.schedule=constant", (double[]){1, 1, 1, 1}, 4);
    assert_rates("train.epochs=3 train.steps=1,2", (double[]){1, 1, 0.1, 0.1, 0.01, 0.01}, 6);
    assert_rates("train.iters=4 train.steps=1,3 train.gamma=0.5", (double[]){1, 0.5, 0.5, 0.25}, 4);
    assert_rates("train.iters=3 train.schedule=cosine train.lr_end=2e-3", (double[]){1, 0.8, 0.4},
                 3);
    assert_rates("train.warmup=2 train.warmup_factor=0.2", (double[]){0.2, 0.6, 1, 1}, 4);
}

Test(lifecycle, each_epoch_is_a_new_order_of_every_sample)
{
    succeeds(BATCHES);
    const char *first = succeeds("head -7 trace.txt | cut -d' ' -f3- | xargs").out;

    assert_same(succeeds("tail -7 trace.txt | cut -d' ' -f3- | xargs -n1 | sort -n").out,
                succeeds("seq 0 49").out);
    assert_lacks(succeeds("tail -7 trace.txt | cut -d' ' -f3- | xargs").out, first);
    assert_lacks(first, "0 1 2 3");
    succeeds("rm -r run trace.txt; " BATCHES "train.shuffle=no train.drop_last=yes");
    assert_has(read_file("trace.txt"), "8x8 40 41 42 43 44 45 46 47\n0.02 8x8 0 1 2 3");
    fails(2, "cannot be filled", "runner train tiny.ini train.batch=51 train.drop_last=yes");
}

Test(lifecycle, a_hook_plans_the_length_and_the_shapes)
{
    const char *planned = "hook.script.sizes=4,8 model.backbone.pool1=avgpool train.epochs=1";

    succeeds(BATCHES "%s", planned);
    assert_same(succeeds("cut -d' ' -f1,2 trace.txt | xargs").out,
                "0.02 16x4 0.02 8x8 0.02 16x4 0.02 8x8 0.02 2x4 "
                "0.04 16x4 0.04 8x8 0.04 16x4 0.04 8x8 0.04 2x4\n");
    const json_t *epochs = json_object_get(
        parse_json(succeeds("runner plan tiny.ini --json %s", planned).out), "epochs");

    cr_assert_eq(json_array_size(epochs), 2);
    assert_near(number(json_array_get(epochs, 1), "iters"), 5, 0);
    assert_near(number(json_array_get(epochs, 1), "lr"), 0.04, 0);
    fails(2, "global pooling", "runner train tiny.ini hook.script.sizes=4,8");
}

Test(lifecycle, the_config_chooses_the_signals_that_save_and_stop)
{
    const char *job = "runner train tiny.ini run.signals=SIGusr2,hup hook.sabotage.at=3";

    fails(128 + 15, "training in", "%s hook.sabotage.action=term", job);
    fails(75, "interrupted at step 3", "%s hook.sabotage.action=usr2", job);
    fails(2, "expected some of TERM, INT", "runner train tiny.ini run.signals=KILL");
    fails(2, "its quotes make one name", "runner train tiny.ini 'run.signals=\"TERM, INT\"'");
}
