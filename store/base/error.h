/*
 * Errors. A function that can fail returns 0 or a positive errno value, and leaves a struct error
 * with the calling thread. Each layer may put its context in front of the message.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ERROR_MESSAGE_MAX = 1536
};

/* Who can put it right. The errno value decides the kind. */
enum error_kind {
    ERROR_NONE,
    ERROR_REQUEST, /* the caller asked for what cannot be done: EINVAL, ENOENT and so on */
    ERROR_INPUT,   /* EBADMSG: a user's file or definition is at fault */
    ERROR_DAMAGE,  /* EUCLEAN: the store's files are damaged */
    ERROR_SYSTEM,  /* the disk failed, or space, memory or descriptors ran out */
};

enum error_kind error_kind_of(int code);

/* Where in a user's text a fault is. Both count from 1, and are 0 if not known. */
struct error_place {
    uint64_t line;
    uint64_t column;
};

struct error {
    int code;
    enum error_kind kind;
    struct error_place place; /* if it has a line, the message starts with "line 7: " or the like */
    size_t cause_offset;      /* where the message goes on after that */
    char message[ERROR_MESSAGE_MAX];
};

void error_format_at(struct error_place place, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define error_format(...) error_format_at((struct error_place){0, 0}, __VA_ARGS__)

/* These set the message and yield the code. They are macros so that analysers see its value. */
#define error_set(code, ...) (error_format(__VA_ARGS__), (code))
#define error_at(line, column, ...)                                                                \
    (error_format_at((struct error_place){line, column}, __VA_ARGS__), EBADMSG)
#define error_at_line(line, ...) error_at(line, 0, __VA_ARGS__)

/*
 * Reports the system call that has just failed, as "<format>: <errno's text>". Never returns 0, nor
 * EBADMSG, by which ext4 and XFS mean a bad checksum on the disk.
 */
int error_system(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message to strerror's text for `code`. */
void error_set_default_message(int code);

/* Calls error_set_default_message and returns `code`. It is inline so that analysers see the return
 * value. */
static inline int error_plain(int code)
{
    error_set_default_message(code);
    return code;
}

/*
 * Puts text in front of the message, with no separator of its own, and returns `code`. The error
 * is then about something wider, so it has no place any more.
 */
int error_prefix(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prefixes a file's name, to give "a.csv line 7: ..." or "a.csv: ...". Returns `code`. */
int error_in_file(int code, const char *name);

/* The calling thread's last message; valid until its next error. */
const char *error_message(void);

/* For an error on its way to another thread, or kept while something else is tried. */
void error_save(struct error *saved, int code);
int error_restore(const struct error *saved);

/* The message without its place. */
static inline const char *error_cause(const struct error *error)
{
    return error->message + error->cause_offset;
}

#endif
