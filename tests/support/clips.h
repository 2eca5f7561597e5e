/* A model of clips, and what it was shown. */
#ifndef TESTS_CLIPS_H
#define TESTS_CLIPS_H

#include "pictures.h"

/* Writes clips.ini, whose model takes clips of any shape unnormalised, and "weights" for it.
 * Runs start sooner without the video reader. */
void prepare_clip_model(bool reads_videos);

/* These add the batches to batch.f32, which is removed first. */
#define TRAIN_CLIPS "rm -rf *.f32 run; runner train clips.ini run.dir=run hook.dump.enabled=yes "
#define TEST_CLIPS \
    "rm -f *.f32; runner test clips.ini --weights weights --json hook.dump.enabled=yes "

/* FOLDER/N.png from 0, each noise of its own. */
void write_frames(const char *folder, int count, int height, int width, int seed);

#endif
