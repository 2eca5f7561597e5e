#include "claim.h"

#include "page_file.h"
#include "suspects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A page that a power cut has left short, or empty, is still a report. */
static rn_status check_is_report(rn_hook *hook, const char *file)
{
    char *text = read_text(file);
    const bool is_report = text && (!*text || strstr(text, "<title>Training report</title>"));
    struct stat status;

    free(text);
    return is_report || lstat(file, &status) != 0
               ? RN_OK
               : rn_refuse(hook, "%s exists, and is not a report; move it, or choose another name",
                           file);
}

rn_status claim_page_of_run(rn_hook *hook, path *page)
{
    const rn_folder *folder = rn_run_folder(hook);
    char name[NAME_MAX + 1];

    snprintf(name, sizeof name, "%s.html" PARTIAL_SUFFIX, hook->name);
    RN_TRY(folder->reserve(hook, name));
    *strrchr(name, '.') = '\0';
    RN_TRY(folder->reserve(hook, name));
    RN_TRY(folder->reserve(hook, SUSPECTS_FILE PARTIAL_SUFFIX));
    RN_TRY(folder->reserve(hook, SUSPECTS_FILE));
    *page = path_to(hook, name);
    RN_TRY(check_is_report(hook, page->text));
    return folder->mention(hook, "report", name);
}

static bool is_of_training(const char *file)
{
    json_t *data = read_page(file);
    const char *state = json_string_value(json_object_get(json_object_get(data, "run"), "state"));
    const bool is = state && strcmp(state, "tested") != 0;

    json_decref(data);
    return is;
}

rn_status claim_page_of_test(rn_hook *hook, const char *file, path *page)
{
    snprintf(page->text, sizeof page->text, "%s" PARTIAL_SUFFIX, file);
    RN_TRY(check_is_report(hook, page->text));
    snprintf(page->text, sizeof page->text, "%s", file);
    return is_of_training(file)
               ? rn_refuse(hook, "%s is a training run's report; choose another name", file)
               : check_is_report(hook, file);
}
