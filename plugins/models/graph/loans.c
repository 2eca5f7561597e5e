#include "loans.h"

rn_status borrow(loans *self, void *there, size_t bytes, loan_terms terms, void *pointer)
{
    if (there && terms != TO_SPOIL && self->device->backend->device == RN_HOST) {
        rn_set_pointer(pointer, terms == TO_ADD_TO ? memset(there, 0, bytes) : there);
        return RN_OK;
    }
    void *here = NEW(&self->memory, bytes, char);

    NEED(here);
    rn_set_pointer(pointer, here);
    if (!there || !bytes)
        return RN_OK;
    if (terms != TO_READ && terms != TO_SPOIL)
        APPEND(&self->memory, self->to_return, (loan){there, here, bytes});
    return terms == TO_WRITE || terms == TO_ADD_TO
               ? RN_OK
               : BACKEND(self->device, download, here, there, bytes);
}

rn_status end_loans(loans *self, rn_status status)
{
    EACH(loan, self->to_return)
        if (status == RN_OK)
            BACKEND(self->device, upload, loan->there, loan->here, loan->bytes);
    pool_free(&self->memory);
    return status;
}
