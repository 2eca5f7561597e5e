/* The `runner` program: the only part of the project that prints or exits. */
#ifndef RUNNER_CLI_H
#define RUNNER_CLI_H

#include "core/run/step.h"

typedef struct command_line {
    pool pool;
    name_list words; /* all of it, as typed */
    name_list operands, overrides, plugin_dirs, backgrounds;
    const char *weights, *resume_from, *kind, *report, *explain_dir, *sort_dir, *data;
    int64_t world_size, top, steps;
    double min_score, window, stride, max_loss;
    bool json, csv, markdown, resume, tta, features, explain, key_chains, inference, copy;
    bool events, vtt, whole, int8;
} command_line;

typedef rn_status command_function(command_line *);

command_function command_train, command_test, command_predict, command_inspect, command_config,
    command_plan, command_bench, command_check_data, command_export, command_plugins,
    command_new_plugin, command_check_plugin;

/* arguments.c */
/* Adds an override, after the user's. */
rn_status override_path(command_line *, const char *key, const char *path);
/* A job for the config that is the first operand. */
job job_from(const command_line *, int32_t kind);
/* A job for the model that is the first operand, with these overrides beneath the user's. */
rn_status job_for_model(command_line *, int32_t kind, rn_texts defaults, job *);

/* recipe.c: as job_from, but a folder or a list becomes data.train of the recipe that suits it. */
rn_status job_for_config_or_data(command_line *, int32_t kind, job *);

/* console.c: messages go to standard error. */
void show_message(void *unused, int32_t level, const char *text);
void clear_progress(void);
/* Finishes and closes a run. Only the leading rank keeps the reason for a failure, to print. */
rn_status end_run(run *, rn_status);
int terminal_columns(void);

/* output.c: results go to standard output. */
const char *string_at(const json_t *object, const char *key); /* "" if there is none */
json_int_t integer_at(const json_t *object, const char *key);
void print_json(const json_t *);
void print_value(const json_t *);
int width_of(const char *text); /* in terminal columns */
/* An array of objects; the first one's keys are the columns. */
void print_table(const json_t *rows);
void print_markdown_table(const json_t *rows);
/* An object, one key a line. */
void print_fields(const json_t *);

/* summary.c: what a training run ends with. */
void print_resume_command(const command_line *, const run *);
rn_status sum_up(run *);

/* address_space.c: before any thread starts or any plugin loads. */
void spare_address_space(void);

/* schedule.c: a row for each epoch, and for people a row for each run of like epochs. */
json_t *epoch_rows(const run *);
json_t *phase_rows(const json_t *epochs);

/* signals.c */
void report_crashes(void);
/* Catches the usual signals at once, and those of run.signals when the config is known. */
const atomic_int *catch_interrupts(void);
rn_status choose_interrupts(rn_texts names);

#endif
