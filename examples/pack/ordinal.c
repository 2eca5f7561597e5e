/* A loss with a link of its own, for classes that are grades in rising order. The sigmoid of logit
 * c is the chance that a sample which reaches grade c goes on to the next. The last logit is
 * unused. */
#include <runner/loss.h>
#include <runner/onnx.h>

/* log(exp(a) + exp(b)), so that log_add(0, x) is the softplus of x. */
static double log_add(double a, double b)
{
    return a == b ? a + log(2) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void log_scores(rn_instance *loss, const float *logits, double *log_scores)
{
    const int64_t last = loss->run->classes - 1;
    double reaches = 0;

    for (int64_t c = 0; c < last; c++) {
        log_scores[c] = reaches - log_add(0, logits[c]);
        reaches -= log_add(0, -logits[c]);
    }
    log_scores[last] = reaches;
}

static void logits_for(rn_instance *loss, const double *log_scores, float *logits)
{
    const int64_t last = loss->run->classes - 1;
    double passes = log_scores[last];

    logits[last] = 0;
    for (int64_t c = last; c-- > 0; passes = log_add(passes, log_scores[c]))
        logits[c] = (float)(passes - log_scores[c]);
}

/* The cross entropy of those scores, which is a yes-or-no question at each grade. */
static rn_status measure(rn_instance *loss, rn_loss_call *call)
{
    const int64_t last = call->classes - 1;
    double passes = call->class_weights[last] * call->targets[last];

    (void)loss;
    for (int64_t c = last; c-- > 0;) {
        const double stops = call->class_weights[c] * call->targets[c], logit = call->logits[c];

        call->value += stops * log_add(0, logit) + passes * log_add(0, -logit);
        call->gradient[c] = (float)((stops + passes) / (1 + exp(-logit)) - passes);
        passes += stops;
    }
    return RN_OK;
}

static const char *to_onnx(rn_instance *loss, rn_onnx *onnx)
{
    const char *zero = rn_onnx_integers(onnx, 1, (int64_t[]){0});
    const char *one = rn_onnx_integers(onnx, 1, (int64_t[]){1});
    const char *last = rn_onnx_integers(onnx, 1, (int64_t[]){loss->run->classes - 1});
    const char *logits = RN_ONNX(onnx, "Slice", {onnx->inputs[0], zero, last, one});
    /* These are minus the logarithms of the chances. */
    const char *stops = RN_ONNX(onnx, "Softplus", {logits});
    const char *passes = RN_ONNX(onnx, "Softplus", {RN_ONNX(onnx, "Neg", {logits})});

    stops = RN_ONNX(onnx, "Pad", {stops, rn_onnx_integers(onnx, 4, (int64_t[]){0, 0, 0, 1})});
    passes = RN_ONNX(onnx, "Pad", {passes, rn_onnx_integers(onnx, 4, (int64_t[]){0, 1, 0, 0})});
    const char *reaches = RN_ONNX(onnx, "CumSum", {passes, RN_ONNX(onnx, "Squeeze", {one})});

    return RN_ONNX(onnx, "Exp", {RN_ONNX(onnx, "Neg", {RN_ONNX(onnx, "Add", {reaches, stops})})});
}

RN_LOSS(ordinal, 0, .summary = "For classes that are grades, in the order of data.classes.",
        .measure = measure, .log_scores = log_scores, .logits_for = logits_for, .to_onnx = to_onnx);
