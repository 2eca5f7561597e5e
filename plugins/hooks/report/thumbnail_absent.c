/* Takes the place of thumbnail.c in a build without its libraries. */
#include "thumbnail.h"

json_t *thumbnail(const rn_pixels *pixels)
{
    (void)pixels;
    return json_pack("{ss}", "absent", "This runner was built without stb and Nettle.");
}
