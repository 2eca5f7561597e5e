/* runner config */
#include "core/cli/cli.h"

static rn_status print_config(command_line *line, config *config, network *network)
{
    job job;
    const int style = (line->key_chains ? DUMP_KEY_CHAINS : 0) | (line->explain ? DUMP_EXPLAIN : 0);
    const char *text;

    TRY(job_for_config_or_data(line, RN_JOB_PLAN, &job));
    TRY(config_load(config, &job.config));
    /* The data is not opened, so any number of classes will do to check the layers' lines. */
    TRY(network_define(network, config, 1, false));
    if (line->world_size)
        TRY(config_scale(config, line->world_size));
    TRY(config_dump(config, style, &text));
    fputs(text, stdout);
    return RN_OK;
}

rn_status command_config(command_line *line)
{
    config config = {0};
    network network = {0};
    const rn_status status = print_config(line, &config, &network);

    network_close(&network);
    config_free(&config);
    return status;
}
