/* Every operation as plain loops over host memory: the definition that faster kernels answer to. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <runner/private/backend.h>

extern const rn_backend_ops reference_ops;

/* The bookkeeping in rn_health that back ends in host memory share. The first takes the sum of the
 * rows' losses. The second takes this rank's share of the gradient's squared norm; if the update is
 * to go ahead, it gives the factor that clips the gradient. */
void reference_record_loss(const rn_cross_entropy *, double sum);
bool reference_judge_gradient(const rn_update *, double squares, double *clip);

#endif
