/* Tells the user what is about to be downloaded, and under which licence. */
#ifndef HUGGINGFACE_NOTICE_H
#define HUGGINGFACE_NOTICE_H

#include "server.h"

/* It asks for the repository's model card, and does without one. */
void announce_download(server *, const listener *, const remote_file *);

#endif
