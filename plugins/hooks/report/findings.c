#include "findings.h"

#include "misses.h"
#include "numbers.h"
#include "tags.h"

#include <stdlib.h>

static void add_verdicts(rn_hook *hook, void *context, const scored_rows *rows)
{
    findings *self = context;

    judge_rows(hook, rows, self->verdicts + self->verdict_count);
    self->verdict_count += rows->count;
}

rn_status findings_open(rn_hook *hook, findings *self, int32_t phase)
{
    if (hook->run->task != RN_SINGLE_LABEL)
        return open_sheet(hook, phase, &self->sheet);
    self->backlog = (backlog){.take = add_verdicts, .context = self};
    self->verdicts = calloc((size_t)hook->run->samples[phase] + 1, sizeof(verdict));
    return self->verdicts ? RN_OK : rn_fail(hook, "out of memory");
}

void findings_close(findings *self)
{
    close_backlog(&self->backlog);
    free(self->verdicts);
    close_sheet(&self->sheet);
}

void findings_clear(findings *self)
{
    self->verdict_count = self->backlog.count = 0;
    if (self->sheet.cells)
        clear_sheet(&self->sheet);
}

rn_status findings_add(rn_hook *hook, findings *self, const rn_step *step)
{
    if (!self->verdicts)
        return add_to_sheet(hook, step, &self->sheet);
    return add_to_backlog(hook, &self->backlog, step);
}

static json_t *summarize_sheet(const sheet *sheet)
{
    if (!sheet->is_finite)
        return json_pack("{sI}", "samples", (json_int_t)sheet->count);
    json_t *summary =
        sheet->run->task == RN_MULTI_LABEL ? summarize_tags(sheet) : summarize_numbers(sheet);

    add_misses(sheet, summary);
    return summary;
}

rn_status findings_sum_up(rn_hook *hook, findings *self, json_t **summary)
{
    RN_TRY(settle_backlog(hook, &self->backlog));
    uint64_t size = (uint64_t)self->verdict_count * sizeof(verdict);
    void *all = NULL;

    RN_TRY(self->verdicts ? rn_gather(hook, "data", self->verdicts, size, &all, &size)
                          : pool_sheet(hook, "data", &self->sheet));
    if (hook->run->leads)
        *summary = self->verdicts ? summarize(hook->run, all, (int64_t)(size / sizeof(verdict)))
                                  : summarize_sheet(&self->sheet);
    return RN_OK;
}

json_t *sum_up_held_out(rn_hook *hook, const void *answers)
{
    sheet sheet;

    if (hook->run->task == RN_SINGLE_LABEL)
        return summarize_held_out(hook->run, answers);
    json_t *summary = open_held_out_sheet(hook, answers, &sheet) == RN_OK && sheet.count
                          ? summarize_sheet(&sheet)
                          : NULL;

    close_sheet(&sheet);
    return summary;
}
