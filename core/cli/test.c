/* runner test */
#include "core/cli/cli.h"

enum { WIDEST_MATRIX = 20 };

/* A sparse table of label, predicted and count, as one row for each class. */
static void print_matrix(const json_t *cells, rn_texts classes)
{
    json_t *rows = json_array(), *by_label = json_object(), *cell;
    size_t i;

    EACH(label, classes) {
        json_t *row = json_pack("{ss}", "label \\ predicted", *label);

        EACH(predicted, classes)
            json_object_set_new(row, *predicted, json_integer(0));
        json_object_set(by_label, *label, row);
        json_array_append_new(rows, row);
    }
    json_array_foreach(cells, i, cell)
        json_object_set(json_object_get(by_label, string_at(cell, "label")),
                        string_at(cell, "predicted"), json_object_get(cell, "count"));
    print_table(rows);
    json_decref(rows);
    json_decref(by_label);
}

static void print_results(const run *run, json_t *scores)
{
    const char *name;
    json_t *table;

    print_fields(scores);
    json_object_foreach(run->scalars.tables, name, table) {
        putchar('\n');
        if (json_object_get(json_array_get(table, 0), "predicted") &&
            run->source.classes.count <= WIDEST_MATRIX)
            print_matrix(table, run->source.classes);
        else
            print_table(table);
    }
}

static rn_status show_scores(const command_line *line, const run *run)
{
    json_t *scores = scalars_as_json(&run->scalars, RN_TEST, 0);
    const bool scored = json_object_size(scores) > 0;
    const bool is_meaningless = json_is_null(json_object_get(scores, "loss"));

    clear_progress();
    if (scored && line->json) {
        json_object_update_missing(scores, run->scalars.tables);
        print_json(scores);
    } else if (scored)
        print_results(run, scores);
    json_decref(scores);
    if (is_meaningless)
        return fail("the model's answers are not finite, so these scores mean nothing; look at "
                    "data.mean, data.std and the weights");
    return scored ? RN_OK : refuse("no hook gave a score: is the metrics hook switched off?");
}

static rn_status choose_job(command_line *line, job *job)
{
    static const char *const hooks[] = {"hook.metrics.enabled=yes", "hook.logger.enabled=yes"};
    const char *first = line->operands.items[0];

    if (line->report)
        TRY(override_path(line, "hook.report.file", line->report));
    if (line->operands.count > 1)
        TRY(override_path(line, "data.test", line->operands.items[1]));
    *job = job_from(line, RN_JOB_TEST);
    if (line->weights)
        return RN_OK;
    if (has_suffix(first, ".ini"))
        return refuse("`runner test CONFIG` needs --weights FILE; or run `runner test MODEL DATA`");
    TRY(job_for_model(line, RN_JOB_TEST, (rn_texts){hooks, COUNT(hooks)}, job));
    job->has_own_data = line->operands.count > 1;
    return RN_OK;
}

rn_status command_test(command_line *line)
{
    job job;
    run *run;

    TRY(choose_job(line, &job));
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = run_test(run);
    const rn_status printed = status == RN_OK && run->info.leads ? show_scores(line, run) : RN_OK;

    status = end_run(run, status);
    return status == RN_OK ? printed : status;
}
