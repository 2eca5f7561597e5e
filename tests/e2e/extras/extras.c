/* The bundled hooks, loss and layers that recipes add, and the example pack's plugins. */
#include "clips.h"
#include "ranks.h"
#include "runs.h"

RANKS_SUITE(extras);

#define EXAMPLES " --plugin-dir $BUILD/tests/e2e/extras/.libs "
#define TRAIN "runner train tiny.ini" EXAMPLES "hook.report.enabled=no "
/* One step on the first eight samples, whose labels are 0, 1, 2, 3, 4, 0, 1 and 2. */
#define FIRST_STEP \
    "rm -rf run *.f32; " TRAIN "run.dir=run train.iters=1 train.shuffle=no hook.dump.enabled=yes "

enum { BATCH = 8, CLASSES = 5 };

static double logged(const char *name)
{
    return number(json_array_get(records("run/metrics.jsonl", "train"), 0), name);
}

static double difference(const char *one, const char *other)
{
    return checkpoint_difference(text("%s/last.safetensors", one),
                                 text("%s/last.safetensors", other), true);
}

static double change_in(const char *weight, const char *one, const char *other)
{
    return largest_difference(read_tensor(text("%s.safetensors", one), weight),
                              read_tensor(text("%s.safetensors", other), weight));
}

static double softmax(const float *logits, int count, int c, double temperature)
{
    double total = 0;

    for (int other = 0; other < count; other++)
        total += exp((logits[other] - logits[c]) / temperature);
    return 1 / total;
}

/* Each plugin is in one of these. Ranks mix their own samples, so mixup depends on their number. */
static const struct {
    const char *keys;
    double tolerance; /* of two ranks against one */
} recipes[] = {
    {"hook.one_cycle.enabled=yes train.loss=focal train.class_weights=balanced train.accumulate=2 "
     "'model.backbone.relu1=prelu per_channel=yes' model.backbone.norm=grn "
     "model.cls_head.relu2=mish",
     1e-5},
    {"hook.sam.rho=0.1 train.accumulate=2 train.clip_norm=1 hook.distill.teacher=teacher "
     "hook.energy.enabled=yes",
     1e-5},
    {"hook.unfreeze.unit=iter hook.unfreeze.interval=2 train.optimizer=lion train.lr=1e-3 "
     "train.loss=ordinal model.backbone.pool=gem",
     1e-5},
    {"hook.mixup.alpha=1 hook.mixup.cutmix=0.5 hook.gpu_normalize.enabled=yes", 0.5},
};

static const char *job_for(size_t recipe)
{
    if (!exists("teacher"))
        succeeds(TRAIN "run.dir=teacher");
    return text("runner train net.ini" EXAMPLES "hook.report.enabled=no %s", recipes[recipe].keys);
}

Test(extras, each_resumes_exactly_from_inside_an_epoch)
{
    for (size_t i = 0; i < COUNT(recipes); i++) {
        const char *job = text("%s --resume hook.sabotage.action=term", job_for(i));

        succeeds("rm -rf whole parts; %s hook.sabotage.at=99 run.dir=whole", job);
        exits(75, "%s hook.sabotage.at=3 run.dir=parts", job);
        succeeds("%s hook.sabotage.at=99 run.dir=parts", job);
        assert_same_run("parts", "whole");
    }
}

Test(extras, each_gives_on_two_ranks_what_it_gives_on_one)
{
    needs_mpi();
    /* The last batch of an epoch has one sample, which leaves a rank with none. */
    write_idx("train", 49, CLASSES, 1);
    for (size_t i = 0; i < COUNT(recipes); i++) {
        succeeds("rm -rf one two; %s run.dir=one", job_for(i));
        succeeds(MPIRUN "-n 2 %s run.dir=two", job_for(i));
        cr_assert_leq(difference("two", "one"), recipes[i].tolerance, "%s: %g", recipes[i].keys,
                      difference("two", "one"));
    }
}

/* The mean part of its opposite that each value has taken. */
static double share_taken(floats mixed, floats plain, size_t samples)
{
    const size_t size = plain.count / samples;
    double taken = 0, counted = 0;

    for (size_t i = 0; i < plain.count; i++) {
        const double own = plain.values[i];
        const double gap = plain.values[(samples - 1 - i / size) * size + i % size] - own;

        if (gap == 0)
            assert_near(mixed.values[i], own, 0);
        taken += gap ? (mixed.values[i] - own) / gap : 0;
        counted += gap != 0;
    }
    return taken / counted;
}

Test(extras, mixup_mixes_pictures_and_labels_alike)
{
    const char *const kinds[] = {"", "hook.gpu_normalize.enabled=yes"};
    enum { ODD = 7 };

    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        succeeds(FIRST_STEP "train.batch=7 %s", kinds[kind]);
        const floats plain = read_floats("batch.f32");

        for (int cutmix = 0; cutmix < 2; cutmix++) {
            succeeds(FIRST_STEP "train.batch=7 %s hook.mixup.alpha=4 hook.mixup.cutmix=%d",
                     kinds[kind], cutmix);
            const float *logits = read_floats("logits.f32").values;
            const double share = logged("mixed_share");
            double loss = 0;

            cr_assert(share > 0.05 && share < 0.95);
            assert_near(share_taken(read_floats("batch.f32"), plain, ODD), share, 0.01);
            for (int i = 0; i < ODD; i++, logits += CLASSES)
                loss -= (1 - share) * log(softmax(logits, CLASSES, i % CLASSES, 1)) +
                        share * log(softmax(logits, CLASSES, (ODD - 1 - i) % CLASSES, 1));
            assert_near(logged("loss"), loss / ODD, 1e-5);
        }
    }
}

Test(extras, mixup_cuts_one_box_from_a_whole_clip)
{
    prepare_clip_model(false);
    write_frames("clips/a/0", 8, 16, 16, 1);
    write_frames("clips/b/0", 8, 16, 16, 2);
    succeeds(TRAIN_CLIPS "data.size=16");
    const floats plain = read_floats("batch.f32");

    succeeds(TRAIN_CLIPS "data.size=16 hook.mixup.cutmix=1 hook.mixup.cutmix_alpha=4");
    cr_assert(logged("mixed_share") > 0 && logged("mixed_share") < 1);
    assert_near(share_taken(read_floats("batch.f32"), plain, 2), logged("mixed_share"), 0.01);
}

Test(extras, mixup_leaves_some_batches_alone)
{
    const json_t *record;
    size_t i;
    int mixed = 0;

    succeeds(TRAIN "run.dir=run train.iters=60 train.batch=5 hook.logger.interval=1 "
                   "hook.mixup.chance=0.5 hook.mixup.until=0.5");
    const json_t *steps = records("run/metrics.jsonl", "train");

    json_array_foreach(steps, i, record) {
        mixed += number(record, "mixed_share") > 0;
        cr_assert(i < 30 || number(record, "mixed_share") == 0);
    }
    cr_assert(mixed >= 8 && mixed <= 22, "%d", mixed);
}

Test(extras, one_cycle_counts_updates)
{
    /* Five updates, the last of one batch. The peak is at the second. */
    const double rates[] = {0.1, 1, 0.75 + 0.25 * 0.01, 0.25 + 0.75 * 0.01, 0.01};

    succeeds(TRAIN "run.dir=run train.iters=9 train.accumulate=2 hook.logger.interval=1 "
                   "hook.one_cycle.pct_start=0.4 hook.one_cycle.div_factor=10 "
                   "hook.one_cycle.final_div_factor=10");
    const json_t *steps = records("run/metrics.jsonl", "train");

    for (size_t i = 0; i < 9; i++)
        assert_near(number(json_array_get(steps, i), "lr"), 0.02 * rates[i / 2], 1e-12);
}

/* Two ways to ask for one thing. */
Test(extras, each_comes_down_to_the_plain_recipe)
{
#define FLAT "hook.one_cycle.div_factor=1 hook.one_cycle.final_div_factor=1 "
#define HALF "hook.one_cycle.base_momentum=0.5 hook.one_cycle.max_momentum=0.5 "
    const char *const cases[][3] = {
        {"", FLAT HALF, "train.momentum=0.5"},
        {"train.optimizer=adamw", FLAT HALF, "train.betas=0.5,0.999"},
        {"train.class_weights=1,2,3,4,5 train.label_smoothing=0.1",
         "train.loss=focal loss.focal.gamma=0", ""},
        {"train.accumulate=3 'model.cls_head.drop=dropout rate=0.3'", "hook.sam.rho=0", ""},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        succeeds("rm -rf a b; " TRAIN "run.dir=a %s %s", cases[i][0], cases[i][1]);
        succeeds(TRAIN "run.dir=b %s %s", cases[i][0], cases[i][2]);
        cr_assert_leq(difference("a", "b"), 1e-5, "%s", cases[i][1]);
    }
}

Test(extras, what_cannot_work_is_refused)
{
    const char *const cases[][2] = {
        {"hook.one_cycle.enabled=yes train.schedule=cosine", "set train.schedule = constant"},
        {"hook.one_cycle.enabled=yes train.steps=1", "set train.schedule = constant"},
        {"hook.one_cycle.enabled=yes train.warmup=2", "set train.warmup = 0"},
        {"hook.distill.teacher=teacher data.classes=6", "has no class '5' among its 5"},
        {"hook.distill.teacher=teacher train.loss=ordinal", "the softmax of the logits"},
        {"model.cls_head.drop=grn", "needs a map or tokens"},
        {"model.cls_head.drop=gem", "put it before flatten"},
        {"train.optimizer=lion optimizer.lion.betas=0.9", "two numbers"},
        {"hook.energy.enabled=yes data.val=", "set data.val"},
    };

    succeeds(TRAIN "run.dir=teacher");
    for (size_t i = 0; i < COUNT(cases); i++)
        fails(2, cases[i][1], TRAIN "run.dir=run %s", cases[i][0]);
}

Test(extras, a_resumed_run_notices_another_teacher)
{
    const char *student = TRAIN "run.dir=run hook.distill.teacher=teacher.safetensors";

    succeeds(TRAIN "run.dir=a && cp a/model.safetensors teacher.safetensors");
    succeeds("%s train.epochs=1", student);
    cr_assert_not(strstr(succeeds("%s train.epochs=2 --resume", student).err, "is not the model"));
    succeeds(TRAIN "run.dir=b run.seed=9 && cp b/model.safetensors teacher.safetensors");
    cr_assert(strstr(succeeds("%s train.epochs=3 --resume", student).err, "is not the model"));
}

/* The teacher has one class more, in another order, and takes another size and normalisation. */
Test(extras, distill_matches_classes_by_name)
{
    const char *const colours[] = {"a", "b"};
    const char *data = "data.train=plain data.val=";
    double loss = 0;

    /* Pictures of one colour look the same at any size. */
    for (int i = 0; i < 4; i++)
        write_picture(text("plain/%s/%d.png", colours[i / 2], i),
                      plain_picture(8, 8, 60 * i, 200 - 40 * i, 90));
    succeeds(TRAIN "run.dir=teacher %s data.size=4 data.classes=b,c,a data.mean=100 data.std=30",
             data);
    succeeds("runner test teacher plain hook.dump.enabled=yes");
    const float *taught = read_floats("logits.f32").values;

    succeeds(FIRST_STEP "%s data.size=8 hook.distill.teacher=teacher hook.distill.share=0.75",
             data);
    const float *logits = read_floats("logits.f32").values;

    for (int i = 0; i < 4; i++, logits += 2, taught += 3) {
        loss -= 0.25 * log(softmax(logits, 2, i / 2, 1));
        for (int c = 0; c < 2; c++) {
            const double wanted = softmax((float[]){taught[2], taught[0]}, 2, c, 4);

            loss += 0.75 * 16 * wanted * log(wanted / softmax(logits, 2, c, 4));
        }
    }
    assert_near(logged("loss"), loss / 4, 1e-4);
    succeeds("rm -r teacher && runner test run plain && runner predict run plain");
}

Test(extras, focal_is_right_at_any_logits)
{
    const char *const scales[] = {"1", "1e4"};

    for (size_t s = 0; s < COUNT(scales); s++) {
        double loss = 0, weights = 0;

        succeeds(
            FIRST_STEP
            "train.lr=1e-9 train.loss=focal loss.focal.gamma=0.5 train.class_weights=1,2,3,4,5 "
            "'model.cls_head.out=scale value=%s'",
            scales[s]);
        const float *logits = read_floats("logits.f32").values;

        for (int i = 0; i < BATCH; i++, logits += CLASSES) {
            int best = 0;

            for (int c = 1; c < CLASSES; c++)
                best = logits[c] > logits[best] ? c : best;
            const double log_score =
                log(softmax(logits, CLASSES, best, 1)) + logits[i % CLASSES] - logits[best];

            loss -= (1 + i % CLASSES) * sqrt(1 - exp(log_score)) * log_score;
            weights += 1 + i % CLASSES;
        }
        assert_near(logged("loss") / (loss / weights), 1, 1e-5);
    }
}

/* Output number `at` for a picture of three channels and four positions. */
typedef double formula(const float *x, int at);

static double learnt(const char *name, int at)
{
    return read_tensor("run/last.safetensors", name).values[at];
}

static double mish(const float *x, int at)
{
    return x[at] * tanh(log1p(exp((double)x[at])));
}

static double prelu(const float *x, int at)
{
    return x[at] > 0 ? x[at] : x[at] * learnt("it.weight", at / 4);
}

static double grn(const float *x, int at)
{
    double norms[3] = {0};

    for (int i = 0; i < 12; i++)
        norms[i / 4] = hypot(norms[i / 4], x[i]);
    const double response = norms[at / 4] / ((norms[0] + norms[1] + norms[2]) / 3 + 1e-6);

    return x[at] * (1 + learnt("it.weight", at / 4) * response) + learnt("it.bias", at / 4);
}

static double gem(const float *x, int at)
{
    const double p = learnt("it.p", 0);
    double sum = 0;

    for (int i = 0; i < 4; i++)
        sum += pow(fmax(x[4 * at + i], 1e-6), p);
    return pow(sum / 4, 1 / p);
}

/* The layer's outputs, scaled, are the logits. */
Test(extras, the_layers_follow_their_formulas)
{
    const struct {
        const char *line;
        formula *expected;
        int outputs, std; /* a small std gives large inputs */
    } cases[] = {{"mish", mish, 12, 20},
                 {"mish", mish, 12, 1},
                 {"prelu per_channel=yes", prelu, 12, 20},
                 {"grn", grn, 12, 20},
                 {"gem", gem, 3, 20}};

    for (int i = 0; i < 6; i++)
        write_picture(text("noise/%d/%d.png", i % 3, i), noise_picture(2, 2, 3, i));
    for (size_t i = 0; i < COUNT(cases); i++) {
        succeeds("rm -rf run *.f32; " TRAIN
                 "run.dir=run data.train=noise data.val= data.size=2 data.mean=128 data.std=%d "
                 "data.classes=%d model.backbone.conv1=none model.backbone.bn1=none "
                 "model.backbone.relu1=none "
                 "model.backbone.pool1=none 'model.backbone.it=%s' model.cls_head.fc=scale",
                 cases[i].std, cases[i].outputs, cases[i].line);
        succeeds("runner test run noise hook.dump.enabled=yes" EXAMPLES);
        const floats logits = read_floats("logits.f32"), batch = read_floats("batch.f32");

        for (int at = 0; at < 6 * cases[i].outputs; at++) {
            const int sample = at / cases[i].outputs, output = at % cases[i].outputs;

            assert_near(logits.values[at],
                        learnt("fc", output) *
                            cases[i].expected(batch.values + 12 * sample, output),
                        1e-6 * (1 + fabsf(logits.values[at])));
        }
    }
}

Test(extras, lion_steps_by_its_rate_and_learns_with_clipping_and_accumulation)
{
    const char *job = TRAIN "train.optimizer=lion train.clip_norm=0.1 train.accumulate=2";

    succeeds("%s run.dir=start train.iters=1 train.lr=0 && %s run.dir=one train.iters=2", job, job);
    const floats before = read_tensor("start/last.safetensors", "conv1.weight");
    const floats after = read_tensor("one/last.safetensors", "conv1.weight");

    for (size_t i = 0; i < after.count; i++)
        assert_near(fabsf(after.values[i] - before.values[i]), 0.02, 1e-6);
    succeeds("%s run.dir=run train.iters=80 train.lr=0.005", job);
    cr_assert_geq(number(json_array_get(records("run/metrics.jsonl", "val"),
                                        json_array_size(records("run/metrics.jsonl", "val")) - 1),
                         "top1"),
                  0.9);
}

Test(extras, sam_changes_the_update_and_not_the_statistics)
{
    succeeds(TRAIN "train.iters=2 train.accumulate=2 run.dir=plain");
    succeeds(TRAIN "train.iters=2 train.accumulate=2 run.dir=sam hook.sam.rho=0.5");
    assert_near(change_in("bn1.running_mean", "sam/last", "plain/last"), 0, 0);
    assert_near(change_in("bn1.running_var", "sam/last", "plain/last"), 0, 0);
    cr_assert_gt(change_in("fc.weight", "sam/last", "plain/last"), 1e-3);
    succeeds(TRAIN "train.iters=2 train.lr=0 run.dir=still && " TRAIN
                   "train.iters=2 train.lr=0 run.dir=back hook.sam.rho=0.5");
    assert_near(difference("back", "still"), 0, 0);
}

Test(extras, unfreeze_works_from_the_head_down)
{
    const char *const weights[] = {"fc2.weight", "layer1.0.bn1.running_mean", "conv1.weight"};

    succeeds("runner train net.ini run.dir=start");
    succeeds("runner train net.ini" EXAMPLES
             "run.dir=run model.init=start/last.safetensors model.freeze=fc "
             "train.epochs=3 hook.checkpoint.keep=0 hook.unfreeze.enabled=yes");
    for (size_t epoch = 1; epoch <= 3; epoch++)
        for (size_t i = 0; i < COUNT(weights); i++)
            cr_assert_eq(change_in(weights[i], text("run/epoch_%zu", epoch), "start/last") > 0,
                         i < epoch, "%s in epoch %zu", weights[i], epoch);
    assert_near(change_in("fc.weight", "run/last", "start/last"), 0, 0);
}

Test(extras, a_model_file_brings_its_layer_its_link_and_its_threshold)
{
    int familiar = 0;

    write_photos("train", "abc", 8, 1);
    write_photos("val", "abc", 4, 2);
    succeeds(TRAIN "run.dir=run data.train=train data.val=val data.size=8 model.backbone.pool1=gem "
                   "train.loss=ordinal hook.energy.coverage=0.75");
    succeeds(
        "runner test run/config.ini --weights run/best.safetensors hook.dump.enabled=yes" EXAMPLES);
    const float *logits = read_floats("logits.f32").values;
    char *lines =
        text("%s", succeeds("mv run/model.safetensors . && rm -r run && "
                            "runner predict model.safetensors val/*/* --json --top 3" EXAMPLES)
                       .out);

    for (int i = 0; i < 12; i++, logits += 3) {
        const json_t *answer = parse_json(strsep(&lines, "\n")), *entry;
        const double past_a = 1 / (1 + exp(-logits[0])), past_b = 1 / (1 + exp(-logits[1]));
        const double scores[] = {1 - past_a, past_a * (1 - past_b), past_a * past_b};
        size_t place;

        cr_assert_eq(json_array_size(json_object_get(answer, "top")), 3);
        json_array_foreach(json_object_get(answer, "top"), place, entry)
            assert_near(number(entry, "score"), scores[*string(entry, "label") - 'a'], 1e-5);
        assert_near(number(answer, "energy"), log(softmax(logits, 3, 0, 1)) - logits[0], 1e-5);
        familiar += json_is_true(json_object_get(answer, "familiar"));
    }
    /* The threshold is the ninth sample's own energy, which another batch may round otherwise. */
    cr_assert(familiar == 8 || familiar == 9, "%d", familiar);
}
