#include "core/cli/commands.h"

#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

static rn_status refuse_command(pool *pool, const char *typed)
{
    name_list names = {0};

    for (const command *command = commands; command->name; command++)
        APPEND(pool, names, command->name);
    explain("unknown command '%s'", typed);
    suggest(typed, names.items, names.count);
    return RN_INVALID;
}

static rn_status dispatch(command_line *line)
{
    bool wants_help = has_flag(line, "--help") || has_flag(line, "-h");
    size_t at = 0;
    const char *name;

    while ((name = find_command_word(line, &at)) && same(name, "help"))
        wants_help = true;
    const command *command = name ? command_named(name) : NULL;

    if (name && !command)
        return refuse_command(&line->pool, name);
    if (wants_help)
        command ? print_help(command) : print_overview(stdout);
    else if (has_flag(line, "--version"))
        printf("runner %s (plugin ABI %u.%u)\n", RN_PLUGIN_VERSION, RN_ABI_MAJOR, RN_ABI_MINOR);
    else if (command) {
        TRY(read_arguments(command, line));
        return command->run(line);
    } else if (line->words.count == 2)
        return refuse_command(&line->pool, line->words.items[1]);
    else {
        print_overview(stderr);
        return refuse("no command was given");
    }
    return RN_OK;
}

/* Else the next file to be opened would take the number, and receive what is printed. */
static void fill_closed_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(RN_FAILED);
}

int main(int argc, const char **argv)
{
    command_line line = {.words = {argv, (size_t)argc, (size_t)argc}};

    fill_closed_descriptors();
    setlocale(LC_CTYPE, "C.UTF-8");
    /* By default an idle OpenMP thread spins for many milliseconds, on a core that the loader or
     * another process needs. These are read when a back end loads GCC's or LLVM's runtime. */
    if (!getenv("OMP_WAIT_POLICY")) {
        setenv("GOMP_SPINCOUNT", "4000", 0);
        setenv("KMP_BLOCKTIME", "1", 0);
    }
    spare_address_space();
    report_crashes();
    rn_status status = dispatch(&line);

    clear_progress();
    if (status == RN_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail_errno("write", "the results");
    if (status != RN_OK && status != RN_INTERRUPTED)
        show_message(NULL, RN_ERROR, reason());
    pool_free(&line.pool);
    return status;
}
