/* runner check-data */
#include "core/cli/cli.h"

#include "core/base/machine.h"

enum { MOST_ROWS = 20, WIDEST_BAR = 40 };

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
    const size_t count = json_array_size(rows), listed = MIN(count, MOST_ROWS);
    json_t *first = json_array(), *value;
    const char *key;

    for (size_t i = 0; i < listed; i++) {
        json_array_append_new(first, json_object());
        json_object_foreach(json_array_get(rows, i), key, value)
            json_object_set_new(json_array_get(first, i), key, cell_for(value));
    }
    print_table(first);
    if (count > listed)
        printf("and %zu more, which --json lists\n", count - listed);
    if (count)
        putchar('\n');
    json_decref(first);
}

static void print_report(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    const json_t *imbalance = json_object_get(report, "imbalance");

    print_first_rows(json_object_get(report, "splits"));
    print_first_rows(json_object_get(report, "classes"));
    print_first_rows(json_object_get(report, "columns"));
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
    printf("Errors: %lld. Warnings: %lld.\n", integer_at(report, "errors"),
           integer_at(report, "warnings"));
}

static void draw_bar(const char *title, size_t done, size_t count)
{
    if (!title) {
        clear_progress();
        return;
    }
    char line[128], bar[WIDEST_BAR + 1] = "";
    const int used = snprintf(line, sizeof line, "%s %zu/%zu", title, done, count);
    const int width = MIN(WIDEST_BAR, terminal_columns() - used - 4);

    for (int i = 0; i < width; i++)
        bar[i] = (size_t)(i + 1) * count <= (size_t)width * done ? '#' : '.';
    snprintf(line + used, sizeof line - (size_t)used, " [%s]", bar);
    if (width > 0)
        show_message(NULL, RN_PROGRESS, line);
}

static rn_status check(command_line *line, config *config, rn_source *source, json_t *report)
{
    job job;
    const module *module;

    NEED(report);
    TRY(job_for_config_or_data(line, RN_JOB_PLAN, &job));
    TRY(config_load(config, &job.config));
    TRY(require_module(&config->registry, RN_KIND_AUDIT, "check_data", &module));
    const int threads = config->run.threads ? (int)config->run.threads : usable_processors();
    const rn_audit_request request = {module->table, config->run.seed, threads, draw_bar};

    *source = source_of(config);
    TRY(source->calls->audit(source, &request, report));
    line->json ? print_json(report) : print_report(report);
    fflush(stdout);
    return integer_at(report, "errors") ? fail("the data would spoil a run") : RN_OK;
}

rn_status command_check_data(command_line *line)
{
    config config = {0};
    rn_source source = {0};
    json_t *report = json_object();
    const rn_status status = check(line, &config, &source, report);

    source_close(&source);
    json_decref(report);
    config_free(&config);
    return status;
}
