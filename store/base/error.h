/*
 * Errors. A function that can fail returns 0 or a positive errno value, and leaves a message for
 * people with the calling thread. Each layer may put its context in front of that message.
 *
 * Two codes have a meaning of their own: EBADMSG says that the user's input is at fault, and
 * EUCLEAN that the store's files are damaged.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

enum {
    ERROR_MESSAGE_MAX = 1536
};

/* A saved error, to pass to another thread or to keep while something else is tried. */
struct error {
    int code;
    char message[ERROR_MESSAGE_MAX];
};

void error_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and yields `code`. A macro, so that analysers see which value comes back. */
#define error_set(code, ...) (error_format(__VA_ARGS__), (code))

/* Reports the system call that has just failed, as "<format>: <errno's text>". Never returns 0. */
int error_system(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message to strerror's text for `code`. */
void error_name(int code);

/* Calls error_name and returns `code`. It is inline so that analysers see the return value. */
static inline int error_plain(int code)
{
    error_name(code);
    return code;
}

/* Puts text in front of the message, with no separator of its own. Returns `code`. */
int error_prefix(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The calling thread's last message; valid until its next error. */
const char *error_message(void);

void error_save(struct error *saved, int code);
int error_restore(const struct error *saved);

#endif
