#include "words.h"

#include "core/base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_WORD = 32 };

const char *const split_names[RN_SPLITS] = {"train", "val", "test"};

static const char *const split_words[RN_SPLITS] = {
    "train, training, trainval",
    "val, valid, validation, validate, dev, publictest",
    "test, testing, privatetest",
};

/* False if there are too many, or some that are not ASCII. */
static bool copy_letters(const char *text, size_t length, char letters[LONGEST_WORD])
{
    size_t count = 0;

    for (size_t i = 0; i < length; i++) {
        if (count == LONGEST_WORD - 1 || !isascii(text[i]))
            return false;
        if (isalpha((uint8_t)text[i]))
            letters[count++] = (char)tolower((uint8_t)text[i]);
    }
    letters[count] = '\0';
    return true;
}

/* A word ends at anything but a letter, or where a capital follows a small one. */
static bool next_word(const char **rest, char word[LONGEST_WORD])
{
    const char *start = *rest, *end;

    while (*start && !isalpha((uint8_t)*start))
        start++;
    if (!*start)
        return false;
    for (end = start + 1;
         isalpha((uint8_t)*end) && !(isupper((uint8_t)*end) && islower((uint8_t)end[-1]));)
        end++;
    *rest = end;
    if (!copy_letters(start, (size_t)(end - start), word))
        *word = '\0';
    return true;
}

bool is_called(const char *name, const char *list)
{
    char letters[LONGEST_WORD];

    return copy_letters(name, strlen(name), letters) && position_in(list, letters) >= 0;
}

bool has_word(const char *name, const char *list)
{
    for (char word[LONGEST_WORD]; next_word(&name, word);)
        if (position_in(list, word) >= 0)
            return true;
    return false;
}

static const char *next_letter(const char *text)
{
    while (*text && isascii(*text) && !isalpha((uint8_t)*text))
        text++;
    return text;
}

bool are_alike(const char *one, const char *other)
{
    for (;; one++, other++) {
        one = next_letter(one);
        other = next_letter(other);
        if (*one != *other || !*one)
            return *one == *other;
    }
}

int32_t split_called(const char *name)
{
    static const char *const endings[] = {"dataset", "set", "list", "data", "split"};
    char letters[LONGEST_WORD];

    if (!copy_letters(name, strlen(name), letters))
        return NO_SPLIT;
    for (size_t i = 0; i < COUNT(endings); i++)
        if (has_suffix(letters, endings[i]))
            letters[strlen(letters) - strlen(endings[i])] = '\0';
    for (int32_t split = 0; split < RN_SPLITS; split++)
        if (position_in(split_words[split], letters) >= 0)
            return split;
    return NO_SPLIT;
}

int32_t split_mentioned(const char *name)
{
    int32_t found = NO_SPLIT;

    for (char word[LONGEST_WORD]; next_word(&name, word);) {
        const int32_t split = split_called(word);

        if (split != NO_SPLIT && found != NO_SPLIT && split != found)
            return NO_SPLIT;
        found = MAX(found, split);
    }
    return found;
}

int rank_as_path(const char *heading)
{
    if (has_word(heading, "mask, masks, thumbnail, thumb, class, label"))
        return 0;
    if (is_called(heading, "path, paths, filepath, filepaths, imagepath, videopath, imgpath"))
        return 4;
    if (is_called(heading, "file, files, filename, filenames, fname, imagename, videoname"))
        return 3;
    if (has_word(heading, "path, file, filename, image, images, imageid, img, picture, photo, "
                          "video, clip, youtube"))
        return 2;
    return has_word(heading, "id, name");
}

int rank_as_label(const char *heading)
{
    if (is_called(heading, "label, labels"))
        return 3;
    if (is_called(heading, "class, classes, classname, classlabel, labelname, category, "
                           "categoryname, target, klasse, kategorie, classe, clase, etiqueta"))
        return 2;
    return is_called(heading, "classid, classindex, classidx, labelid, labelindex, labelidx, "
                              "categoryid, tag, tags, predictionstring, diagnosis, dx, breed, "
                              "species, action, emotion");
}

bool is_remark(const char *heading)
{
    return is_called(heading, "note, notes, remark, remarks, comment, comments, caption, text, "
                              "prompt, description, url, annotationid, annotator, createdat, "
                              "updatedat, leadtime");
}

bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

int truth_of(const char *cell)
{
    const int position = position_in("0, 1, 0.0, 1.0, false, true, falsch, wahr, faux, vrai", cell);

    return same(cell, "0,0") ? 0 : same(cell, "1,0") ? 1 : position < 0 ? -1 : position % 2;
}

bool is_cross(const char *cell)
{
    return position_in("x, ×", cell) >= 0;
}

int mark_of_tag(const char *cell)
{
    const int position = position_in("no, yes, n, y, nein, ja, non, oui", cell);
    char *end;
    const double value = strtod(cell, &end); /* NumPy writes 1.000e+00 */

    if (is_cross(cell) || position_in("✓, ✔, ✔\ufe0f, ✅, ☑, ☑\ufe0f, √", cell) >= 0)
        return 1;
    if (end > cell && !*end && (value == 0 || value == 1))
        return (int)value;
    return position < 0 ? truth_of(cell) : position % 2;
}

bool are_whole_numbers(const char *text)
{
    return strchr(text, ' ') && !text[strspn(text, "0123456789 ")];
}

bool has_extension_in(const char *path, const char *list)
{
    const char *dot = strrchr(path, '.');

    return dot && position_in(list, dot + 1) >= 0;
}

bool is_litter(const char *name)
{
    return position_in("__MACOSX, @eaDir, Thumbs.db, desktop.ini, lost+found, $RECYCLE.BIN",
                       name) >= 0 ||
           same(name, "System Volume Information");
}

bool is_for_lists(const char *name)
{
    return has_word(name, "meta, metadata, annotation, annotations, list, lists, testlist, split, "
                          "splits, labels, csv, sets");
}

bool is_container(const char *name)
{
    return is_for_lists(name) ||
           has_word(name, "images, image, imgs, img, pictures, photos, videos, clips, frames, "
                          "rawframes, jpg, jpeg, png, data, files, part, unknown, unlabeled");
}

void name_folder_of(const char *path, char name[NAME_MAX + 1])
{
    const char *end = path + strlen(path), *start;

    while (end > path && end[-1] == '/')
        end--;
    while (end > path && *--end != '/')
        ;
    for (start = end; start > path && start[-1] != '/';)
        start--;
    snprintf(name, NAME_MAX + 1, "%.*s", (int)(end - start), start);
}
