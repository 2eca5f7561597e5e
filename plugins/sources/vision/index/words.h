/* What people call their splits, columns, folders and files. */
#ifndef VISION_WORDS_H
#define VISION_WORDS_H

#include <runner/private/audit.h>

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum { NO_SPLIT = -1 };

extern const char *const split_names[RN_SPLITS];

/* Whether `name` is in a list such as "filename, path", going by its letters alone, in any case. */
bool is_called(const char *name, const char *list);
/* The same for any one word of it, as `images` is of "trainImages_2". */
bool has_word(const char *name, const char *list);
/* Whether two names have the same letters, as 2023 and 2024 do, or day1 and day2. */
bool are_alike(const char *one, const char *other);

/* The split that "Validation" or "train_set" is; or NO_SPLIT. */
int32_t split_called(const char *name);
/* Likewise, if it is only mentioned, as in "seg_train" or "trainlist01.txt". */
int32_t split_mentioned(const char *name);

/* How surely a column with this heading holds the paths, or the labels; 0 if it says nothing. */
int rank_as_path(const char *heading);
int rank_as_label(const char *heading);
/* Whether it holds free text, or what a labelling tool records of its own work. */
bool is_remark(const char *heading);

bool is_number(const char *text); /* of digits alone */
/* 1 for "1", "1.0" or "TRUE", 0 for their opposites, and -1 for anything else. */
int truth_of(const char *cell);
/* The same, but "yes", "no", a check mark and a cross, which is a tick, will do too. */
int mark_of_tag(const char *cell);
bool is_cross(const char *cell);
bool are_whole_numbers(const char *text); /* several, such as "1 5 7" */

bool has_extension_in(const char *path, const char *list);
/* Archive tools, file systems and servers leave these beside real files. */
bool is_litter(const char *name);
/* Whether a folder of this name would hold lists, and not samples. */
bool is_for_lists(const char *name);
/* Whether it says only what kind of file is inside, as "images" does, and so is no class. */
bool is_container(const char *name);
/* The name of the folder that a path's last part is in; empty if it has none. */
void name_folder_of(const char *path, char name[NAME_MAX + 1]);

#endif
