/* The lines that check-plugin prints. */
#include "core/cli/plugin/check/check.h"

bool report(int *failures, const char *rule, const char *fault)
{
    printf("%-5s ", *fault ? "FAIL" : "ok");
    write_printable(stdout, rule);
    fputs(*fault ? ": " : "", stdout);
    write_printable(stdout, fault);
    putchar('\n');
    *failures += *fault != '\0';
    return !*fault;
}

void report_untried(const char *what, const char *why)
{
    printf("%-5s left untried: %s", "skip", what);
    write_printable(stdout, why);
    putchar('\n');
}

const char *fault_of(const outcome *outcome)
{
    const json_t *result = outcome->result;

    return !result                          ? outcome->death
           : *string_at(result, "error")    ? string_at(result, "error")
           : *string_at(result, "rule")     ? string_at(result, "rule")
           : *outcome->out || *outcome->err ? "it printed, where it should call rn_log or rn_fail"
                                            : "";
}

void report_outcome(checker *self, const char *rule, const outcome *outcome)
{
    report(&self->failures, rule, fault_of(outcome));
    json_object_update(self->reached, json_object_get(outcome->result, "points"));
}
