/*
 * Notices a footer that the definition does not mention. Its short lines are rejected, and padding
 * them, as is advised for other short rows, would load them as keys. So the rejects of short rows
 * wait here until it is known whether they end the file.
 */
#ifndef LOAD_READ_FOOTER_H
#define LOAD_READ_FOOTER_H

#include "load/clean/count.h"

typedef int reject_fn(void *context, const struct reject *reject);

/* Start one as {0}. */
struct footer_watch {
    struct buffer waiting; /* packed rejects */
    size_t count;
    uint64_t size; /* set by footer_watch_finish: how many records the footer seems to have */
};

void footer_watch_release(struct footer_watch *watch);

/* Passes rejects on to `keep`, now or later, in the order that they come in. */
int footer_watch_add(struct footer_watch *watch, const struct reject *reject, reject_fn *keep,
                     void *context);

/* `skip_footer` is the option's present value. */
int footer_watch_finish(struct footer_watch *watch, const struct row_count *count,
                        uint64_t skip_footer, reject_fn *keep, void *context);

/* Whether text starts with a word such as Total. */
bool footer_starts_as_total(struct slice text);

#endif
