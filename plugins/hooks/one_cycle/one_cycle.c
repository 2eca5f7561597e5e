/* Smith's one-cycle schedule, with the keys and the arithmetic of PyTorch's OneCycleLR. The rate
 * rises to train.lr and then falls to almost nothing, while the momentum does the opposite. */
#include <runner/config.h>
#include <runner/hook.h>

#include <math.h>
#include <string.h>

enum { COSINE, LINEAR };

typedef struct {
    double pct_start, div_factor, final_div_factor, base_momentum, max_momentum;
    int32_t anneal_strategy;
    bool cycle_momentum, three_phase;
    int64_t accumulate;
} one_cycle;

static const rn_option options[] = {
    RN_REAL(one_cycle, pct_start, "0.3", "The part of the run that rises.", .range = "[0, 1]"),
    RN_REAL(one_cycle, div_factor, "25", "The first rate is train.lr over this.",
            .range = "[1, inf)"),
    RN_REAL(one_cycle, final_div_factor, "1e4", "The last is the first over this.",
            .range = "(0, inf)"),
    RN_CHOICE(one_cycle, anneal_strategy, "cos", "Each phase's curve.", .choices = "cos, linear"),
    RN_BOOL(one_cycle, three_phase, "no", "Fall as fast as it rose, and then go on to the last."),
    RN_BOOL(one_cycle, cycle_momentum, "yes", "Set the momentum, or the first beta, too."),
    RN_REAL(one_cycle, base_momentum, "0.85", "The momentum at the peak.", .range = "[0, 1)"),
    RN_REAL(one_cycle, max_momentum, "0.95", "The momentum at both ends.", .range = "[0, 1)"),
    RN_OPTIONS_END,
};

static rn_status create(rn_hook *hook)
{
    one_cycle *self = rn_state(hook);
    const rn_config *config = rn_config_of(hook);
    const char *schedule = config->text(config, "train.schedule");
    const bool falls = strcmp(schedule, "step") == 0 ? *config->text(config, "train.steps") != '\0'
                                                     : strcmp(schedule, "constant") != 0;

    if (falls || config->number(config, "train.warmup", 0) > 0)
        return rn_refuse(hook, "it is a whole schedule, and another would multiply into it; set %s",
                         falls ? "train.schedule = constant" : "train.warmup = 0");
    if (self->three_phase && self->pct_start > 0.5)
        return rn_refuse(hook, "with three_phase, pct_start must be at most 0.5");
    self->accumulate = (int64_t)config->number(config, "train.accumulate", 0);
    return RN_OK;
}

/* Where one phase ends and the next begins. */
typedef struct corner {
    double update, rate, momentum;
} corner;

static void plan_step(rn_hook *hook, rn_step_plan *plan)
{
    const one_cycle *self = rn_state(hook);
    const double update = floor((double)plan->iter / (double)self->accumulate);
    const double updates = ceil((double)plan->iters / (double)self->accumulate);
    const corner start = {0, 1 / self->div_factor, self->max_momentum};
    const corner peak = {self->pct_start * updates - 1, 1, self->base_momentum};
    const corner back =
        self->three_phase ? (corner){2 * peak.update, start.rate, start.momentum} : peak;
    const corner end = {updates - 1, start.rate / self->final_div_factor, start.momentum};
    const corner from = update <= peak.update ? start : update <= back.update ? peak : back;
    const corner to = update <= peak.update ? peak : update <= back.update ? back : end;
    double way = update < to.update ? (update - from.update) / (to.update - from.update) : 1;

    if (self->anneal_strategy == COSINE)
        way = (1 - cos(M_PI * way)) / 2;
    plan->lr_factor *= (1 - way) * from.rate + way * to.rate;
    if (self->cycle_momentum)
        plan->momentum = (1 - way) * from.momentum + way * to.momentum;
}

RN_HOOK(one_cycle, .summary = "Raise the rate to train.lr, and lower it to almost nothing.",
        .options = options, .create = create, .plan_step = plan_step, .tasks = RN_ANY_TASK);
