/* Goes through the parts of a batch, and says how each is to be opened. */
#ifndef LOAD_BIND_PART_CURSOR_H
#define LOAD_BIND_PART_CURSOR_H

#include "format/part_list.h"
#include "load/bind/header_resolver.h"
#include "storage/table/part_readings.h"

/* It must not move once it is open. Start one as {0}. */
struct part_cursor {
    struct resolver_request whole;
    struct part_list list;
    struct part_readings readings; /* if the batch is being read again */
    bool is_known;

    size_t index; /* of the part in hand */
    size_t next;  /* the first part after it that is not blank */
    struct buffer path;
};

/*
 * `whole` is the request for all of the batch's bytes, and what it points to must outlive the
 * cursor. EBADMSG if there is no part. Release it after a failure too.
 */
int part_cursor_open(struct part_cursor *cursor, const struct resolver_request *whole);
void part_cursor_release(struct part_cursor *cursor);

/* Call it when the part in hand has been read, and before the first. */
int part_cursor_has_next(struct part_cursor *cursor, bool *has_next);

/* Gives the request for the next part. The resolver of the last must have been released. */
int part_cursor_next(struct part_cursor *cursor, struct resolver_request *request);

static inline const char *part_cursor_name(const struct part_cursor *cursor)
{
    return cursor->list.items[cursor->index].name;
}

/* Whether an input is an archive with several data files. False if it cannot be read. */
bool archive_has_parts(const struct schema *form, struct byte_input input);

#endif
