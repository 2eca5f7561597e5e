/* A stand-in for a GPU, under which the cuda back end's own code runs on the host.
 *
 * Streams put off their work until something waits for it, so a missing wait gives a wrong result.
 * A call that breaks a documented rule ends the process. These variables describe the machine:
 *   STAND_IN_DRIVER, STAND_IN_GPUS, STAND_IN_MIB   its CUDA version, GPUs and memory
 *   STAND_IN_MAJOR                                 its compute capability
 *   STAND_IN_FAULT                                 the number of the kernel launch that faults
 *   STAND_IN_LACKS                                 a library that is not installed */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include "plugins/backends/cuda/kernels.h"
#include "plugins/backends/cuda/libraries.h"
#include "plugins/operations/batch_norm.h"
#include "plugins/operations/conv.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a copy of the arguments until the stream gets to the work. */
void enqueue(cudaStream_t, void (*work)(const void *), const void *arguments, size_t size);
cudaError_t launched(void);
void *zeroed(size_t bytes);

/* NVIDIA's own cuDNN, which plans without a GPU but runs nothing. */
extern libraries real;

#endif
