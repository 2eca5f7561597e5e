/* runner plan */
#include "core/cli/cli.h"

#include <math.h>

static json_t *hook_rows(const run *run)
{
    json_t *rows = json_array();

    EACH(hook, run->hooks.all)
        json_array_append_new(rows, json_pack("{ss ss si}", "name", hook->handle.name, "type",
                                              hook->calls->name, "priority", hook->priority));
    return rows;
}

static json_t *layer_rows(run *run, json_int_t *parameters)
{
    json_t *rows = json_array();
    rn_layer_report layer;

    for (int64_t i = 0; run->network.calls->report(&run->network.model, i, &layer); i++) {
        *parameters += layer.parameters;
        json_array_append_new(rows, json_pack("{ss ss ss sI}", "name", layer.name, "type",
                                              layer.type, "output", shape_of(&layer.output).text,
                                              "parameters", (json_int_t)layer.parameters));
    }
    return rows;
}

static json_t *mebibytes(double bytes)
{
    return json_real(round(bytes / MIB * 10) / 10);
}

static void show(run *run, bool as_json)
{
    const rn_footprint *bytes = &run->network.footprint;
    json_int_t parameters = 0;
    json_t *layers = layer_rows(run, &parameters), *epochs = epoch_rows(run), *part;
    json_t *plan = json_pack(
        "{so so s{sI so so so so} so}", "hooks", hook_rows(run), "layers", layers, "memory",
        "parameters", parameters, "weights_mib", mebibytes(bytes->weights), "training_state_mib",
        mebibytes(bytes->training_state), "activations_mib", mebibytes(bytes->activations),
        "total_mib", mebibytes(bytes->weights + bytes->training_state + bytes->activations),
        "epochs", as_json ? json_incref(epochs) : phase_rows(epochs));
    const char *title, *gap = "";

    if (as_json)
        print_json(plan);
    else
        json_object_foreach(plan, title, part) {
            printf("%s%s:\n", gap, title);
            json_is_array(part) ? print_table(part) : print_fields(part);
            gap = "\n";
        }
    json_decref(epochs);
    json_decref(plan);
}

rn_status command_plan(command_line *line)
{
    job job;
    run *run;

    TRY(job_for_config_or_data(line, RN_JOB_PLAN, &job));
    const rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        show(run, line->json);
    run_close(run);
    return status;
}
