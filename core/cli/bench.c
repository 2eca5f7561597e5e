/* runner bench: the functions that training calls, on one random batch. */
#include "core/cli/cli.h"

#include "core/base/machine.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { LEAST_STEPS = 3, USUAL_SECONDS = 3 };

typedef VECTOR(double) durations;

static rn_status make_batch(run *run, pool *pool, step *step)
{
    const batch_spec spec =
        share_of(&run->ranks.layout.data, standard_spec(&run->source, run->config.train.batch), 1);
    batch *batch = &step->batch;
    rn_random random = rn_random_for(run->info.seed, "bench", spec.first, 0);
    rn_tensor *input = &batch->input;

    step->public.first = spec.first;
    step->public.total = run->config.train.batch;
    batch->count = spec.count;
    *input = input_like(&run->source, spec);
    NEED((input->data = NEW(pool, tensor_bytes(input), char)) &&
         (batch->labels = NEW(pool, batch->count, int32_t)));
    for (int64_t i = 0, count = rn_elements(input); i < count; i++)
        if (input->dtype == RN_U8)
            ((uint8_t *)input->data)[i] = (uint8_t)rn_below(&random, 256);
        else
            ((float *)input->data)[i] = (float)rn_uniform(&random, -2, 2);
    for (int64_t i = 0; i < batch->count; i++)
        batch->labels[i] = (int32_t)rn_below(&random, run->source.classes.count);
    return RN_OK;
}

static rn_status start_step(const command_line *line, step *step)
{
    run *run = step->run;

    if (line->inference)
        TRY(network_forward(&run->network, &step->batch.input, (rn_pass){.is_settled = true},
                            &step->logits));
    else {
        TRY(compute_gradients(step));
        TRY(apply_update(run, run->config.train.lr));
        run->progress.at.iter++;
    }
    return RN_OK;
}

static rn_status take_step(const command_line *line, step *step)
{
    rn_backend *backend = &step->run->network.backend;

    TRY(start_step(line, step));
    return backend->ops.wait(backend);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool wants_more(const command_line *line, const run *run, size_t steps, double deadline)
{
    int32_t more = line->steps ? (int64_t)steps < line->steps
                               : steps < LEAST_STEPS || seconds_now() < deadline;

    rn_reduce(&run->ranks.layout.world, &more, 1, RN_I32, RN_MAX);
    return more;
}

/* As in training, the host runs ahead of a device, so each step counts as taking the mean time. */
static rn_status time_without_waiting(command_line *line, step *step, durations *times)
{
    rn_backend *backend = &step->run->network.backend;

    TRY(take_step(line, step)); /* a device may record the second step, to replay it */
    const double started = seconds_now();

    do {
        TRY(start_step(line, step));
        APPEND(&line->pool, *times, 0);
    } while (wants_more(line, step->run, times->count, started + USUAL_SECONDS));
    TRY(backend->ops.wait(backend));
    const double mean = (seconds_now() - started) / (double)times->count;

    EACH(time, *times)
        *time = mean;
    return RN_OK;
}

/* Timing each layer stalls a device, so there it takes `profiled` steps of its own. */
static rn_status time_steps(command_line *line, step *step, durations *times, size_t *profiled)
{
    network *network = &step->run->network;
    const bool on_host = network->backend.device == RN_HOST;
    int64_t bad_step;

    /* To touch the memory, start the threads and, in the second pass, prepare the weights. */
    for (int i = 0; i < 1 + line->inference; i++)
        TRY(take_step(line, step));
    network->calls->profile(&network->model, on_host);
    const double deadline = seconds_now() + USUAL_SECONDS;

    if (!on_host)
        TRY(time_without_waiting(line, step, times));
    else
        do {
            const double started = seconds_now();

            TRY(take_step(line, step));
            APPEND(&line->pool, *times, seconds_now() - started);
        } while (wants_more(line, step->run, times->count, deadline));
    network->calls->profile(&network->model, true);
    *profiled = on_host ? times->count : LEAST_STEPS;
    for (int i = 0; !on_host && i < LEAST_STEPS; i++)
        TRY(take_step(line, step));
    qsort(times->items, times->count, sizeof *times->items, ascending);
    TRY(network->calls->bad_step(&network->model, &bad_step));
    return bad_step ? fail("the loss became non-finite, so updates were skipped; lower train.lr")
                    : RN_OK;
}

static double tidy(double value)
{
    return round(value * 1000) / 1000;
}

static json_t *layer_rows(run *run, double steps, bool inference)
{
    json_t *rows = json_array();
    rn_layer_report layer;

    for (int64_t i = 0; run->network.calls->report(&run->network.model, i, &layer); i++) {
        const double flops = layer.forward_flops + (inference ? 0 : layer.backward_flops);
        const double seconds = (layer.forward_seconds + layer.backward_seconds) / steps;

        json_array_append_new(
            rows, json_pack("{ss ss sf sf sf}", "name", layer.name, "type", layer.type,
                            "forward_ms", tidy(1e3 * layer.forward_seconds / steps), "backward_ms",
                            tidy(1e3 * layer.backward_seconds / steps), "gflop_per_s",
                            seconds > 0 ? round(flops / seconds / 1e8) / 10 : 0));
    }
    return rows;
}

/* Every layer that can be, however sensitive. */
static rn_status make_int8(run *run, const rn_tensor *batch)
{
    const rn_tensor sample = rn_slice(batch, 0, 1);

    return run->network.calls->quantize(
        &run->network.model, &(rn_int8_request){&sample, 1, INFINITY}, &(rn_int8_result){0});
}

static rn_status bench(command_line *line, run *run)
{
    step step = step_for(run, RN_TRAIN);
    durations times = {0};
    struct rusage usage;
    size_t profiled;

    TRY(initialize_weights(&run->network));
    TRY(make_batch(run, &line->pool, &step));
    if (line->int8)
        TRY(make_int8(run, &step.batch.input));
    TRY(time_steps(line, &step, &times, &profiled));
    getrusage(RUSAGE_SELF, &usage);
    int64_t peak_kib = usage.ru_maxrss;

    rn_reduce(&run->ranks.layout.world, &peak_kib, 1, RN_I64, RN_MAX);
    if (!run->info.leads)
        return RN_OK;
    const double median = (times.items[times.count / 2] + times.items[(times.count - 1) / 2]) / 2;
    json_t *layers = layer_rows(run, (double)profiled, line->inference);
    json_t *result =
        json_pack("{sf sf sI sI sI ss}", "samples_per_s", tidy((double)step.public.total / median),
                  "step_ms", tidy(1e3 * median), "batch", (json_int_t)step.public.total, "steps",
                  (json_int_t)times.count, "peak_mib", (json_int_t)peak_kib / 1024, "backend",
                  run->network.backend.description);

    if (*run->network.backend.detours)
        json_object_set_new(result, "detours", json_string(run->network.backend.detours));
    if (line->json) {
        json_object_set(result, "layers", layers);
        print_json(result);
    } else {
        print_table(layers);
        putchar('\n');
        print_fields(result);
    }
    json_decref(layers);
    json_decref(result);
    return RN_OK;
}

rn_status command_bench(command_line *line)
{
    const job job = job_from(line, RN_JOB_BENCH);
    run *run;

    if (line->int8 && !line->inference)
        return refuse("--int8 goes with --inference");
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = bench(line, run);
    return end_run(run, status);
}
