// A hook in C++20. Designators must keep the descriptor's order, and no exception may escape.
#include <runner/hook.h>

#include <cmath>
#include <exception>
#include <numeric>
#include <vector>

namespace
{

struct weight_norm {
    bool buffers;
};

const rn_option options[] = {
    RN_BOOL(weight_norm, buffers, "no", "Count batch-norm statistics too."),
    RN_OPTIONS_END,
};

rn_status after_train_epoch(rn_hook *hook, const rn_step *)
try {
    const auto &self = *static_cast<const weight_norm *>(rn_state(hook));
    double squares = 0;

    for (int64_t i = 0; const rn_weight *weight = rn_weight_at(hook, i); i++) {
        if (weight->is_copy || (weight->is_buffer && !self.buffers))
            continue;
        std::vector<float> values(rn_elements(weight->value));

        RN_TRY(rn_read(hook, weight->value, values.data()));
        squares = std::inner_product(values.begin(), values.end(), values.begin(), squares);
    }
    const rn_tensor sum = rn_vector(&squares, RN_F64, 1);

    RN_TRY(rn_sum_over(hook, "world", &sum));
    return rn_publish(hook, RN_TRAIN_EPOCH, "weight_norm", std::sqrt(squares));
} catch (const std::exception &error) {
    return rn_fail(hook, "%s", error.what());
}

} // namespace

RN_HOOK(weight_norm, .summary = "Log the norm of the weights after each epoch.", .options = options,
        .after_train_epoch = after_train_epoch);
