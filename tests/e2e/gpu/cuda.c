/* The cuda back end: as it is where there is no driver, and under the stand-in of tests/cuda. */
#include "../../../plugins/operations/axpby.h"
#include "gpu.h"

#include <runner/private/backend.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

SUITE(cuda);

Test(cuda, without_a_driver_it_says_so_and_nothing_runs)
{
    need_cuda();
    if (dlopen("libcuda.so.1", RTLD_LAZY))
        cr_skip_test("this machine has an NVIDIA driver");
    const json_t *entry = parse_json(succeeds("runner --plugins cuda --json").out);

    assert_same(string(entry, "status"), "unavailable");
    assert_has(string(entry, "reason"), "no NVIDIA driver");
    assert_has(succeeds("runner --plugins | grep 'cuda .*unavailable'").out, "no NVIDIA driver");
    assert_has(succeeds("runner --plugins cpu").out, "OpenBLAS");
    assert_has(succeeds("runner --plugins --markdown").out, "### backend.cuda");
    fails(1, "no NVIDIA driver", "runner train tiny.ini run.backend=cuda run.dir=run");
    cr_assert(!exists("run/last.safetensors"));
}

Test(cuda, each_lack_is_named)
{
    const struct {
        const char *machine, *options, *message;
        int status;
    } cases[] = {
        {"DRIVER=11080", "", "the NVIDIA driver is for CUDA 11.8, and this build needs", 1},
        {"GPUS=0", "", "the NVIDIA driver sees no GPU", 1},
        {"LACKS=cublas", "", "install NVIDIA's libcublasLt.so.", 1},
        {"MAJOR=7", "backend.cuda.precision=bfloat16", "stand-in 0 has no bfloat16", 2},
        {"MIB=100", "", "too large for memory", 2},
        {"BAD_ENGINES=1000", "", "cuDNN has no engine, among the deterministic ones, that runs", 1},
        {"FAULT=40", "", "failed: an illegal memory access", 1},
    };

    need_cuda();
    for (size_t i = 0; i < COUNT(cases); i++) {
        fails(cases[i].status, cases[i].message,
              "STAND_IN_%s runner train tiny.ini " ON_STAND_IN " run.dir=run%zu %s",
              cases[i].machine, i, cases[i].options);
        cr_assert(!exists(text("run%zu/last.safetensors", i)));
    }
}

/* Small slots make each large upload go round the ring. */
Test(cuda, it_conforms_in_float32)
{
    need_cuda();
    assert_has(succeeds("runner check-plugin " STAND_IN "/cuda.so backend.cuda.staging_mib=1 "
                        "backend.cuda.precision=float32")
                   .out,
               "ok    it matches the reference in batch norm across ranks");
}

Test(cuda, it_trains_as_the_processor_does)
{
    need_cuda();
    succeeds("runner train tiny.ini run.dir=cpu hook.gpu_normalize.enabled=yes");
    assert_has(succeeds("runner train tiny.ini run.dir=cuda hook.gpu_normalize.enabled=yes "
                        "backend.cuda.staging_mib=1" IN_FLOAT32)
                   .err,
               "stand-in 0");
    assert_has(succeeds("runner train tiny.ini run.dir=usual" ON_STAND_IN).err, ", tf32,");
    const double rounding =
        checkpoint_difference("usual/last.safetensors", "cpu/last.safetensors", true);

    assert_near(checkpoint_difference("cuda/last.safetensors", "cpu/last.safetensors", false), 0,
                1e-4);
    cr_assert(rounding > 1e-6 && rounding < 0.01, "TF32 is off by %g", rounding);
}

Test(cuda, a_run_stored_in_float32_resumes_in_it)
{
    const char *train = "runner train tiny.ini run.dir=a backend.cuda.staging_mib=8" ON_STAND_IN;

    need_cuda();
    succeeds("%s train.epochs=1 backend.cuda.precision=float32", train);
    assert_has(succeeds("%s train.epochs=2 --resume", train).err, ", float32,");
}

Test(cuda, a_gpu_without_tf32_takes_float32)
{
    need_cuda();
    assert_has(succeeds("STAND_IN_MAJOR=7 runner --plugins cuda --plugin-dir " STAND_IN).out,
               ", float32,");
}

enum { RANKS = 2, SUMMED = 10000, FIRST_BUCKET = 6000 };

typedef struct rank {
    int number;
    const int *pipe;
} rank;

static void tell_the_second(void *context, void *bytes, size_t count)
{
    const rank *self = context;

    if ((self->number ? read(self->pipe[0], bytes, count) : write(self->pipe[1], bytes, count)) < 0)
        abort();
}

static void give_up(const char *format, ...)
{
    (void)format;
    abort();
}

/* The sums must wait for the doubling before them, and the download for the sums. */
static bool sums_rightly(rank *self)
{
    const rn_backend_descriptor *plugin =
        dlsym(dlopen(BUILD_TREE "/tests/cuda/.libs/cuda.so", RTLD_NOW), "rn_plugin");
    rn_backend gpu = {.host = &(rn_backend_host){.explain = give_up},
                      .state = lasting(plugin->state_size),
                      .local_rank = self->number,
                      .local_ranks = RANKS};
    static float values[SUMMED];
    void *link;

    for (const rn_option *option = plugin->options; option->name; option++)
        if (option->type == RN_TYPE_INT) /* the staging memory, and the timeout */
            *(int64_t *)((char *)gpu.state + option->offset) = 100;
    plugin->open(&gpu);
    gpu.ops.link(&gpu, &(rn_peers){self->number, RANKS, tell_the_second, self}, &link);
    float *there = gpu.ops.allocate(&gpu, sizeof values);
    bool right = strstr(gpu.description, text("stand-in %d,", self->number));

    for (int i = 0; i < SUMMED; i++)
        values[i] = (float)(i * (self->number + 1));
    gpu.ops.upload(&gpu, there, values, sizeof values);
    for (int64_t i = 0; i < gpu.kernels.count; i++)
        if (strcmp(gpu.kernels.items[i]->operation, "axpby") == 0)
            gpu.kernels.items[i]->forward(&gpu, &(rn_axpby){SUMMED, 1, 1, {there}, {there}});
    gpu.ops.start_sum(&gpu, link, there, FIRST_BUCKET);
    gpu.ops.start_sum(&gpu, link, there + FIRST_BUCKET, SUMMED - FIRST_BUCKET);
    gpu.ops.finish_sums(&gpu);
    gpu.ops.download(&gpu, values, there, sizeof values);
    for (int i = 0; i < SUMMED; i++)
        right = right && values[i] == (float)(6 * i);
    gpu.ops.release(&gpu, there);
    plugin->close(&gpu);
    return right;
}

Test(cuda, each_rank_takes_its_gpu_and_sums_in_order)
{
    int ends[2], status;
    pid_t children[RANKS];

    need_cuda();
    cr_assert(pipe(ends) == 0);
    for (int number = 0; number < RANKS; number++)
        if ((children[number] = fork()) == 0) {
            alarm(200);
            _exit(!sums_rightly(&(rank){number, ends}));
        }
    for (int number = 0; number < RANKS; number++)
        cr_expect(waitpid(children[number], &status, 0) > 0 && status == 0, "rank %d", number);
}
