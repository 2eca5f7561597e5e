#include "check_data.h"

#include <stdlib.h>
#include <string.h>

static rn_status list_samples(audit *self)
{
    const rn_audit_split *splits = self->data->splits;
    size_t total = 0;

    for (int split = RN_SPLITS; split-- > 0;) {
        total += (size_t)splits[split].count;
        self->first_split = splits[split].is_open ? split : self->first_split;
    }
    if (!(self->end = self->samples = NEW(self, total, sample)))
        return rn_fail(self, "out of memory");
    for (int split = 0; split < RN_SPLITS; split++)
        for (int64_t i = 0; i < splits[split].count; i++)
            *self->end++ = (sample){.split = split, .label = splits[split].labels[i], .index = i};
    return RN_OK;
}

static json_int_t count_findings(const audit *self, const char *severity)
{
    json_int_t count = 0;
    const json_t *finding;
    size_t i;

    json_array_foreach(self->findings, i, finding)
        count += strcmp(json_string_value(json_object_get(finding, "severity")), severity) == 0;
    return count;
}

static rn_status judge(audit *self, json_t *report)
{
    RN_TRY(list_samples(self));
    RN_TRY(survey(self));
    RN_TRY(describe_data(self, report));
    RN_TRY(find_copies(self));
    json_t *verdict =
        json_pack("{sO sI sI}", "findings", self->findings, "errors", count_findings(self, "error"),
                  "warnings", count_findings(self, "warning"));

    return json_object_update_new(report, verdict) == 0 ? RN_OK : rn_fail(self, "out of memory");
}

static rn_status examine(rn_audit *data, json_t *report)
{
    audit *self = data->host->allocate(data, 1, sizeof *self);

    if (!self)
        return rn_fail(data, "out of memory");
    self->data = data;
    self->host = data->host;
    self->findings = json_array();
    const rn_status status = judge(self, report);

    for (const sample *sample = self->samples; sample < self->end; sample++)
        free(sample->fault);
    json_decref(self->findings);
    return status;
}

RN_AUDIT(check_data, .summary = "Find what would spoil a run, for `runner check-data`.",
         .examine = examine);
