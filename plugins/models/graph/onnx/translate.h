#ifndef RUNNER_ONNX_TRANSLATE_H
#define RUNNER_ONNX_TRANSLATE_H

#include <runner/private/model.h>

rn_status write_onnx(rn_model *, const rn_onnx_request *, FILE *);

#endif
