#include "core/cli/audit/audit.h"

#include <stdlib.h>

enum { MOST_ROWS = 20 };

/* A list of two numbers is a range. */
static json_t *cell_for(json_t *value)
{
    const double least = json_number_value(json_array_get(value, 0));
    const double most = json_number_value(json_array_get(value, 1));

    if (!json_is_array(value))
        return json_incref(value);
    return least == most ? json_sprintf("%g", most) : json_sprintf("%g to %g", least, most);
}

static void print_first_rows(const json_t *rows)
{
    const size_t count = json_array_size(rows), shown = MIN(count, MOST_ROWS);
    json_t *first = json_array(), *value;
    const char *key;

    for (size_t i = 0; i < shown; i++) {
        json_array_append_new(first, json_object());
        json_object_foreach(json_array_get(rows, i), key, value)
            json_object_set_new(json_array_get(first, i), key, cell_for(value));
    }
    print_table(first);
    if (count > shown)
        printf("and %zu more, which --json lists\n", count - shown);
    if (count)
        putchar('\n');
    json_decref(first);
}

static void print_report(const json_t *report, const json_t *findings)
{
    const json_t *imbalance = json_object_get(report, "imbalance");

    print_first_rows(json_object_get(report, "splits"));
    print_first_rows(json_object_get(report, "classes"));
    if (json_is_number(imbalance))
        printf("Largest to smallest training class: %g to 1\n\n", json_number_value(imbalance));
    if (json_array_size(json_object_get(report, "mean"))) {
        fputs("[data]\nmean = ", stdout);
        print_value(json_object_get(report, "mean"));
        fputs("\nstd = ", stdout);
        print_value(json_object_get(report, "std"));
        fputs("\n\n", stdout);
    }
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        printf("%s: %s\n", string_at(finding, "severity"), string_at(finding, "summary"));
        print_first_rows(json_object_get(finding, "items"));
    }
}

static rn_status conclude(const audit *self, json_t *report, bool as_json)
{
    json_int_t errors = 0, warnings = 0;

    for (size_t i = 0; i < json_array_size(self->findings); i++)
        ++*(same(string_at(json_array_get(self->findings, i), "severity"), "error") ? &errors
                                                                                    : &warnings);
    NEED(json_object_update_new(report, json_pack("{sO sI sI}", "findings", self->findings,
                                                  "errors", errors, "warnings", warnings)) == 0);
    if (as_json)
        print_json(report);
    else {
        print_report(report, self->findings);
        printf("Errors: %lld. Warnings: %lld.\n", errors, warnings);
    }
    fflush(stdout);
    return errors ? fail("the data would spoil a run") : RN_OK;
}

static rn_status check(audit *self, const command_line *line, json_t *report)
{
    const job job = job_from(line, RN_JOB_PLAN);

    NEED(self->findings && report);
    TRY(config_load(&self->config, &job.config));
    TRY(open_splits(self));
    TRY(survey(self));
    TRY(describe_data(self, report));
    TRY(find_copies(self));
    return conclude(self, report, line->json);
}

rn_status command_check_data(command_line *line)
{
    audit self = {.pool = &self.config.pool, .findings = json_array()};
    json_t *report = json_object();
    const rn_status status = check(&self, line, report);

    EACH(sample, self.samples)
        free(sample->fault);
    for (int split = 0; split < SPLITS; split++)
        dataset_close(&self.splits[split]);
    json_decref(report);
    json_decref(self.findings);
    config_free(&self.config);
    return status;
}
