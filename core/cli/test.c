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
    json_object_foreach(run->tables, name, table) {
        putchar('\n');
        if (json_object_get(json_array_get(table, 0), "predicted") &&
            run->classes.count <= WIDEST_MATRIX)
            print_matrix(table, run->classes);
        else
            print_table(table);
    }
}

static rn_status test(const command_line *line, run *run)
{
    TRY(run_test(run));
    if (!run->info.leads)
        return RN_OK;
    json_t *scores = scalars_as_json(&run->scalars, RN_TEST, 0);

    clear_progress();
    const bool scored = json_object_size(scores) > 0;

    if (scored && line->json) {
        json_object_update_missing(scores, run->tables);
        print_json(scores);
    } else if (scored)
        print_results(run, scores);
    json_decref(scores);
    return scored ? RN_OK : refuse("no hook gave a score: is the metrics hook switched off?");
}

rn_status command_test(command_line *line)
{
    const job job = job_from(line, RN_JOB_TEST);
    run *run;

    if (!line->weights)
        return refuse("`runner test` needs --weights FILE");
    rn_status status = run_open(&run, &job);

    if (status == RN_OK)
        status = test(line, run);
    return end_run(run, status);
}
