/* A program of ABI 1.0 that makes every call of runner.h: program CONFIG PICTURE */
#include <runner/runner.h>

#include <stdio.h>

typedef struct {
    int64_t every;
} counter;

static const rn_option options[] = {
    RN_INT(counter, every, NULL, "Steps between messages."),
    RN_OPTIONS_END,
};

static rn_status after_train_iter(rn_hook *hook, const rn_step *step)
{
    if ((step->iter + 1) % ((const counter *)rn_state(hook))->every == 0)
        rn_log(hook, RN_INFO, "counted %d", (int)step->iter + 1);
    return RN_OK;
}

static void show(void *out, int32_t level, const char *text)
{
    if (level == RN_INFO)
        fprintf(out, "%s\n", text);
}

static rn_status train(const char *config)
{
    static const rn_hook_descriptor own =
        RN_OWN_HOOK(counter, .options = options, .after_train_iter = after_train_iter);

    return rn_train(&(rn_training){
        .size = sizeof(rn_training),
        .config = config,
        .overrides = (const char *[]){"run.dir=embedded", "hook.counter.every=5", NULL},
        .hooks = (const rn_hook_descriptor *[]){&own, NULL},
        .on_message = show,
        .context = stdout,
        .resume = 1,
    });
}

static rn_status classify(rn_classifier *model, const char *path)
{
    uint8_t grey[64] = {0};
    rn_prediction top[2];

    printf("classes %d\n", (int)rn_classifier_classes(model));
    RN_TRY(rn_classify_file(model, path, top, 2));
    printf("file %s %d %.6f\n", top[1].label, (int)top[1].index, top[1].score);
    RN_TRY(rn_classify_pixels(model, &(rn_pixels){grey, 1, 8, 8, 1}, top, 2));
    printf("pixels %s %d %.6f\n", top[1].label, (int)top[1].index, top[1].score);
    return RN_OK;
}

int main(int argc, char **argv)
{
    const char *const overrides[] = {"run.threads=1", NULL};
    rn_classifier *model = NULL;

    if (argc != 3)
        return RN_INVALID;
    printf("version %s\n", rn_version());
    const int failed = train(argv[1]) ||
                       rn_classifier_open("embedded/last.safetensors", overrides, &model) ||
                       classify(model, argv[2]);

    if (failed)
        fprintf(stderr, "%s\n", rn_last_error());
    rn_classifier_close(model);
    return failed;
}
