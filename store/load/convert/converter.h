/* Runs a converter: a program that turns a delivered file into one that can be read. */
#ifndef LOAD_CONVERT_CONVERTER_H
#define LOAD_CONVERT_CONVERTER_H

#include "api/store.h"
#include "storage/blob/source.h"

struct converter_run {
    const struct store_options *options;
    const char *name;
    struct blob_store *blobs;
    struct content input;
    struct write_buffer *output;
};

/* EBADMSG if the program is missing or fails, or passes its limit on time or on output. */
int converter_run(const struct converter_run *run);

#endif
