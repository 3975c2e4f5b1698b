/* The data files of a zip or tar archive in turn, each as a stream of its decompressed bytes. */
#ifndef FORMAT_ARCHIVED_FILE_H
#define FORMAT_ARCHIVED_FILE_H

#include <limits.h>

#include "format/archive.h"
#include "format/compression.h"

typedef bool data_name_fn(const void *context, const char *name);

/* It must not move once it is open. Start one as {0}. */
struct archived_file {
    data_name_fn *is_data_name; /* given a member's name without its directories */
    const void *context;
    bool expects_several;

    struct decompressor outer; /* of a tar archive */
    struct archive_reader archive;
    struct decompressor inner; /* of the data file */
    char name[NAME_MAX + 1];
};

/*
 * Set the first three members beforehand. If the input is no archive, `archive.kind` says so, and
 * the input is at its start again. An archive with no data file gives EBADMSG; unless several are
 * expected, a second does so at the end of the first. Close it after a failure too.
 */
int archived_file_open(struct archived_file *file, struct byte_input input);
void archived_file_close(struct archived_file *file);

/* Moves to the next data file. At the end `archive.name` is NULL. */
int archived_file_next(struct archived_file *file);

struct byte_input archived_file_bytes(struct archived_file *file);

#endif
