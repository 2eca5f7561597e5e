#include "weights.h"

static void pass_on(void *host, int32_t level, const char *text)
{
    ((const rn_importer_host *)host)->tell(host, level, text);
}

static call begin(const rn_importer_host *host)
{
    share_reasons(host->reason_buffer);
    return (call){.host = host, .listener = {pass_on, (void *)host}};
}

static rn_status end(call *call, rn_status status)
{
    pool_free(&call->memory);
    return status;
}

static rn_status load_weights(const rn_importer_host *host, const rn_weights_request *request)
{
    call call = begin(host);

    return end(&call, import_weights(&call, request));
}

RN_IMPORTER(pretrained, .summary = "Load the weights that other programs have written.",
            .load_weights = load_weights);
