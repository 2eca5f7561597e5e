/* A stand-in for a GPU, under which the cuda back end's own code runs on the host.
 *
 * Streams put off their work until something waits for it, so a missing wait gives a wrong result.
 * A call that breaks a documented rule ends the process. Variables named STAND_IN_... describe the
 * machine:
 *   DRIVER, CUDNN    the versions of CUDA and cuDNN
 *   GPUS, FIRST_GPU  how many GPUs the process sees, and the host's number for the first of them
 *   MIB, MAJOR       their memory and compute capability
 *   LACKS            a library that is not installed
 * and what goes wrong on it:
 *   FAULT            the number of the kernel launch that faults
 *   BAD_ENGINES      so many of cuDNN's engines for each graph finalize, and then fail to run
 *   NO_ALGORITHM     cuBLASLt has none: 1 with an epilogue, 2 at all
 *   NO_CAPTURE       cuDNN fails while a stream is captured
 *   BROKEN_SUM       the number of NCCL's sum that never ends, and then reports an error
 *   STUCK_SUM        likewise, with no error
 * These are for measuring:
 *   COUNTS           a file that gets a line of JSON for each step, as counts.c describes
 *   DRY              counts without computing, so that a full-sized model takes a moment */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include "plugins/backends/cuda/kernels.h"
#include "plugins/backends/cuda/libraries.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { NAN_BYTE = 0xff };

/* runtime.c */
int64_t setting(const char *name, int64_t usual);
void *zeroed(size_t bytes);
bool is_dry(void);
/* In a dry run, only small arrays are really written. */
bool is_worth_writing(size_t bytes);
int gpu_of_host(void);

/* streams.c. Both keep a copy of the arguments until the stream gets to the work. A gate is asked
 * again and again, and holds its stream back until it passes. */
cudaError_t launch(cudaStream_t, void (*work)(const void *), const void *arguments, size_t size);
void add_gate(cudaStream_t, bool (*passes)(void *), const void *arguments, size_t size);
bool is_captured(cudaStream_t);
void spoil_capture(cudaStream_t);
cudaError_t fault(void);
/* The driver's thread lasts as long as the process. It shares the streams and NCCL's state. */
void start_driver(void);
void lock_device(void);
void unlock_device(void);
void run_while_possible(cudaStream_t);

/* nccl.c: does what other ranks are waiting for. False if there are none. */
bool serve_peers(void);

/* counts.c */
typedef struct counts {
    double launches, calls, waits, sums, bytes;
} counts;

extern counts counted;
void end_step(cudaStream_t);

/* A bfloat16 is the upper half of a float. Ties go up here, as libraries may round either way. */
static inline float read_value(const void *array, int64_t i, bool narrow)
{
    const uint32_t bits = narrow ? (uint32_t)((const uint16_t *)array)[i] << 16 : 0;
    float value;

    memcpy(&value, narrow ? (const void *)&bits : (const float *)array + i, sizeof value);
    return value;
}

static inline void write_value(void *array, int64_t i, bool narrow, float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    if (narrow)
        ((uint16_t *)array)[i] = (uint16_t)((bits >> 16) + (!isnan(value) && (bits & 0x8000)));
    else
        ((float *)array)[i] = value;
}

/* NVIDIA's own cuDNN, which plans without a GPU but runs nothing. */
extern libraries real;
void load_stub_of_driver(void);

#endif
