/* Start with family.h, for what a repository is matched with, and library.h, for how it is read. */
#include "export.h"
#include "model.h"
#include "published.h"
#include "weights.h"

static rn_status on_load_weights(const rn_importer_host *host, const rn_weights_request *request)
{
    call call = call_begin(host);

    return call_end(&call, import_weights(&call, request));
}

static rn_status on_define(const rn_importer_host *host, const rn_definition_request *request,
                           pool *pool, char **text)
{
    call call = call_begin(host);

    return call_end(&call, define_pretrained(&call, request, pool, text));
}

static rn_status on_open(const rn_importer_host *host, const char *name, bool is_start,
                         safetensors *file)
{
    call call = call_begin(host);

    return call_end(&call, open_as_model(&call, name, is_start, file));
}

static rn_status on_write(const rn_importer_host *host, const rn_export_request *request)
{
    call call = call_begin(host);

    return call_end(&call, export_to_library(&call, request));
}

RN_IMPORTER(pretrained, .summary = "Read the models of timm and transformers, and write for them.",
            .load_weights = on_load_weights, .define = on_define, .open = on_open,
            .write = on_write);
