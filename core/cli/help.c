/* The man page and bash completion are read from this text (see packaging/shell), so keep its
 * shape: a heading ends in a colon, and two blanks or more part a term from its meaning. */
#include "core/cli/commands.h"

enum { PAGE_WIDTH = 80, COMMAND_COLUMN = 16, TERM_COLUMN = 22 };

/* The cursor is at column `indent` already. */
static void print_wrapped(FILE *out, int indent, const char *text)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " ");

        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

static void print_term(FILE *out, int column, const char *term, const char *meaning)
{
    fprintf(out, "  %-*s", column - 2, term);
    print_wrapped(out, column, meaning);
}

static void print_examples(FILE *out, const char *lines)
{
    fputs("\nExamples:\n  ", out);
    for (; *lines; lines++)
        fprintf(out, *lines == '\n' ? "%c  " : "%c", *lines);
    fputc('\n', out);
}

void print_overview(FILE *out)
{
    fputs("Usage: runner COMMAND ... [options] [section.key=value ...]\n\n"
          "Train, test and run image and video classifiers from an INI file.\n\nCommands:\n",
          out);
    for (const command *command = commands; command->name; command++)
        print_term(out, COMMAND_COLUMN, command->name, command->summary);
    print_term(out, COMMAND_COLUMN, "help", "Show this, or with a command's name, how to use it.");
    print_term(out, COMMAND_COLUMN, "--version", "Show the version, and that of the plugin ABI.");

    fputs("\nArguments:\n", out);
    print_term(out, TERM_COLUMN, "CONFIG",
               "An INI file. runner://NAME.ini is a shipped one, and PACK://NAME.ini a pack's.");
    print_term(out, TERM_COLUMN, "MODEL",
               "A run folder, its model.safetensors, a checkpoint, or an export of weights.");
    print_term(out, TERM_COLUMN, "section.key=value",
               "Overrides a key. `runner --plugins --markdown` lists them.");
    print_term(out, TERM_COLUMN, "--", "What follows is neither an option nor an override.");

    fputs("\nExit status:\n", out);
    print_term(out, 6, "0", "Done.");
    print_term(out, 6, "1", "Failed while running.");
    print_term(out, 6, "2", "A bad command line or config.");
    print_term(out, 6, "75", "Stopped by a signal, with a checkpoint saved.");
    print_examples(out, "runner train runner://fashion_mnist.ini\nrunner help train");
}

static void print_flag(const rn_option *flag)
{
    const int length = (int)strcspn(flag->name, "=");
    char term[TERM_COLUMN];

    snprintf(term, sizeof term, "--%.*s %s", length, flag->name,
             flag->name[length]            ? flag->name + length + 1
             : flag->type == RN_TYPE_BOOL  ? ""
             : flag->type == RN_TYPE_INT   ? "N"
             : flag->type == RN_TYPE_PATHS ? "DIR"
                                           : "FILE");
    print_term(stdout, TERM_COLUMN, term, flag->help);
}

void print_help(const command *command)
{
    printf("Usage: runner %s %s%s%s\n\n%s\n\n", command->name, command->operands,
           *command->flags ? " [options]" : "",
           command->takes_overrides ? " [section.key=value ...]" : "", command->summary);
    print_wrapped(stdout, 0, command->details);
    puts("\nOptions:");
    for (const rn_option *flag = flags; flag->name; flag++)
        if (takes_flag(command, flag))
            print_flag(flag);
    print_term(stdout, TERM_COLUMN, "-h, --help", "Show this help.");
    print_examples(stdout, command->examples);
}
