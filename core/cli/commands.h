/* The commands and their flags, from which come the help, the man page and completion. */
#ifndef RUNNER_COMMANDS_H
#define RUNNER_COMMANDS_H

#include "core/cli/cli.h"

typedef struct subcommand {
    const char *name;
    command_function *run;
    const char *operands; /* as in the usage line */
    size_t least_operands, most_operands;
    const char *flags; /* those that it takes */
    bool takes_overrides;
    const char *summary, *details;
    const char *examples; /* one a line; a test runs them all, in the table's order */
} subcommand;

/* commands.c: each table ends with a NULL name. A flag fills a field of command_line. */
extern const subcommand commands[];
extern const rn_option flags[];

const subcommand *command_named(const char *name); /* or NULL */
bool takes_flag(const subcommand *, const rn_option *flag);

/* arguments.c */
bool has_flag(const command_line *, const char *flag);
/* The first word after position `*at` that is neither a flag nor a flag's value; or NULL. */
const char *find_command_word(const command_line *, size_t *at);
rn_status read_arguments(const subcommand *, command_line *);

/* help.c */
void print_overview(FILE *);
void print_help(const subcommand *);

#endif
