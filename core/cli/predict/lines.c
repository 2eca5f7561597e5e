#include "core/cli/predict/lines.h"

#include <poll.h>
#include <unistd.h>

/* It waits in poll, since the other program may have made the pipe non-blocking. */
static rn_status refill(line_reader *self, bool may_wait)
{
    while (self->at == self->size && !self->has_ended) {
        const int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, may_wait ? -1 : 0);

        if (ready == 0)
            break;
        const ssize_t got = ready < 0 ? -1 : read(STDIN_FILENO, self->bytes, sizeof self->bytes);

        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return fail_errno("read", "standard input");
        self->at = 0;
        self->size = got > 0 ? (size_t)got : 0;
        self->has_ended = got == 0;
    }
    return RN_OK;
}

static void finish_line(input_line *begun, input_line *line)
{
    const size_t most = sizeof begun->text - 1;

    if (begun->length && begun->length <= most && begun->text[begun->length - 1] == '\r')
        begun->length--;
    begun->text[begun->length < most ? begun->length : most] = '\0';
    *line = *begun;
    begun->length = 0;
}

rn_status read_line(line_reader *self, bool may_wait, input_line *line, bool *found)
{
    input_line *begun = &self->begun;

    for (*found = false; !*found;) {
        TRY(refill(self, may_wait));
        if (self->at == self->size) {
            *found = self->has_ended && begun->length;
            break;
        }
        const char byte = self->bytes[self->at++];

        *found = byte == '\n';
        if (!*found && begun->length++ < sizeof begun->text)
            begun->text[begun->length - 1] = byte;
    }
    if (*found)
        finish_line(begun, line);
    return RN_OK;
}
