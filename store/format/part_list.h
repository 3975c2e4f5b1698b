/*
 * The files that make up one batch, in name order, each of which can be read by itself. Those of a
 * directory are read where they lie in its tar archive. Those of a delivered archive are first
 * unpacked into a scratch file, since they may be stored in any order.
 */
#ifndef FORMAT_PART_LIST_H
#define FORMAT_PART_LIST_H

#include "format/archived_file.h"

enum {
    PARTS_MAX = 20000
};

struct part_file {
    char *name; /* in UTF-8 */
    uint64_t offset;
    uint64_t size;
};

/* It must not move once it is open. Start one as {0}. */
struct part_list {
    struct part_file *items;
    size_t count;
    size_t capacity;

    struct byte_input whole;
    struct scratch_input spool;
    bool is_spooled;
    const struct part_file *open;
    uint64_t read; /* of the open part */
};

/* For an archive that tar_add_header made. Empty files are not listed, here or below. */
int part_list_open_tar(struct part_list *list, struct byte_input input);

/* `archive` has only its first two members set. */
int part_list_unpack(struct part_list *list, struct byte_input input, struct archived_file *archive,
                     int scratch_directory);
void part_list_release(struct part_list *list);

/* Starts to read one part, and ends the reading of any other. */
int part_list_read(struct part_list *list, size_t index, struct byte_input *input);

#endif
