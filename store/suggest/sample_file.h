/* Reads a file of the local filesystem as a table with no definition yet would. */
#ifndef SUGGEST_SAMPLE_FILE_H
#define SUGGEST_SAMPLE_FILE_H

#include "format/file_reader.h"

/* It must not move while it is open. Start one as {0}. */
struct sample_file {
    int fd;
    uint64_t offset;
    uint64_t size;
    int scratch_directory;
    struct read_request request;
    struct file_reader file;
};

/* How the files are to be read. */
struct sample_form {
    struct read_options options;
    struct dialect fields; /* only its names: those of a file without a header */
    bool finds_all_names;
};

/* Close it after a failure too. */
int sample_file_open(struct sample_file *sample, const char *path, const struct sample_form *form);
void sample_file_close(struct sample_file *sample);

#endif
