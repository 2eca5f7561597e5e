/* The commands and their flags, from which come the help, the man page and completion. */
#ifndef RUNNER_COMMANDS_H
#define RUNNER_COMMANDS_H

#include "core/cli/cli.h"

typedef struct command {
    const char *name;
    command_function *run;
    const char *operands; /* as in the usage line */
    size_t least_operands, most_operands;
    const char *flags; /* those that it takes */
    bool takes_overrides;
    const char *summary, *details;
    const char *examples; /* one a line; a test runs them all, in the table's order */
} command;

/* commands.c: each table ends with a NULL name. A flag fills a field of command_line. Its
 * name may go on to name its value, as in "sort=DIR", which also tells it from a namesake. */
extern const command commands[];
extern const rn_option flags[];

const command *command_named(const char *name); /* or NULL */
bool takes_flag(const command *, const rn_option *flag);

/* arguments.c */
bool has_flag(const command_line *, const char *flag);
/* The first word after position `*at` that is neither a flag nor a flag's value; or NULL. */
const char *find_command_word(const command_line *, size_t *at);
rn_status read_arguments(const command *, command_line *);

/* help.c */
void print_overview(FILE *);
void print_help(const command *);

#endif
