/* Defaults change between releases, and what was stored keeps the values that it was made with.
 * The files in configs/former list the keys concerned, with the values that they once had. */
#ifndef RUNNER_FORMER_H
#define RUNNER_FORMER_H

#include "core/config/config.h"

/* Gives a listed key its former value, if the user has not set it, and `stored` lacks the key or
 * has that value. `only`, unless NULL, narrows this to those options. With no `stored`, it only
 * looks the values up, for is_as_before. */
rn_status keep_former_values(config *, const tree *stored, const rn_option *only);

/* For a key that a stored run lacks: whether the setting leaves the run as it was. */
bool is_as_before(const setting *);

#endif
