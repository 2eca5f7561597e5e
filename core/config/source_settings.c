#include "core/config/source_settings.h"

const rn_option source_options[] = {
    RN_PATH(source_settings, root, "",
            "The folder that holds a list's files. Unset, they are sought from the list's own."),
    RN_TEXT(source_settings, encoding, "",
            "A list's encoding, such as windows-1252. Unset, UTF-8, or UTF-16 if it is so marked."),
    RN_TEXT(source_settings, path_column, "",
            "The column of a list that names the files: its heading, or its number from 1."),
    RN_TEXT(source_settings, label_column, "",
            "The column of labels, likewise; or `folder`, for the folder that each file is in."),
    RN_TEXT(source_settings, split_column, "",
            "The column that says train, val or test, likewise; or `none`."),
    RN_TEXTS(source_settings, time_columns, "",
             "The two columns that say where in its video a clip starts and ends; or `none`."),
    RN_TEXT(source_settings, group_column, "",
            "A column, such as a patient's id. Holdout keeps rows that agree in it on one side."),
    RN_TEXT(source_settings, group_pattern, "",
            "A regular expression. Holdout keeps paths in which it finds the same on one side."),
    RN_BOOL(source_settings, split_copies, "no",
            "Let holdout put copies of a file, or clips of one video, on both sides."),
    RN_CHOICE(source_settings, layout, "auto",
              "Literal takes each subfolder of train and val for a class, and each row for a whole "
              "file.",
              .choices = "auto, literal"),
    RN_BOOL(source_settings, verbatim_labels, "no",
            "Take each label of train and val for a class, byte for byte, even NA, a;b or 0.5."),
    RN_OPTIONS_END,
};
