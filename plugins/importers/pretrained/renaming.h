/* Turns a library's tensors into ours, and back, by the rules of a family. */
#ifndef RUNNER_PRETRAINED_RENAMING_H
#define RUNNER_PRETRAINED_RENAMING_H

#include "family.h"

/* {"names": {ours: "theirs, ..."}, "unused": {theirs: shape}, "prefix": ...}, so that an export can
 * carry its own. A library leaves the prefix off the names of a model without a head. */
rn_status rules_of(call *, const family *, bool has_head, json_t **rules);
bool renames_any(const json_t *rules);

/* Changes the file's list of tensors. Those that it joins or widens are copied into the file's
 * memory. */
rn_status rename_to_ours(call *, const json_t *rules, safetensors *);
rn_status rename_to_theirs(call *, const json_t *rules, named_views ours, named_views *theirs);

#endif
