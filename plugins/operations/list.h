/* Lists that the linker gathers, so that an entry is added by its own file and its build line. */
#ifndef RUNNER_OPERATIONS_LIST_H
#define RUNNER_OPERATIONS_LIST_H

/* Puts the address of `item` on the list with that name, which is a string. */
#define RN_ENLIST(list, item) \
    __attribute__((used, section(list))) static const __typeof__(item) *const item##_entry = &(item)

/* Declares `first` and `end`, the bounds of a list in this module, in the order of linking. */
#define RN_LIST_BOUNDS(list, type, first, end) \
    extern const type *const first[] __asm__("__start_" list) \
        __attribute__((visibility("hidden"))); \
    extern const type *const end[] __asm__("__stop_" list) __attribute__((visibility("hidden")))

#endif
