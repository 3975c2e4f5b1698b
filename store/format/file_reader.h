/* The way in to the formats: settles which one a file has, unpacks it, and opens its reader. */
#ifndef FORMAT_FILE_READER_H
#define FORMAT_FILE_READER_H

#include "format/archived_file.h"
#include "format/file_name.h"
#include "format/xlsx/reader.h"

/* How the table's definition and the file's name bear on its format. */
struct file_naming {
    struct slice name;
    bool opens_archives; /* also bzip2 and xz */
    bool is_converted;   /* the bytes are a converter's output, so the name may mislead */
    data_name_fn *is_data_name;
    const void *context;
};

/* It must not move once it is open. Start one as {0}. */
struct file_reader {
    struct reader *reader;

    struct read_options options; /* the table's, with the format settled */
    struct read_request request;
    struct archived_file archived;
    struct xlsx_source workbook;
    struct dialect all_names;
};

/*
 * A JSON reader takes its fields from the first records. If it, or this, then gives ERESTART, close
 * it and open it again with `finds_all_names`, which reads the file twice.
 *
 * What the arguments point to must outlive it. Close it after a failure too.
 */
int file_reader_open(struct file_reader *file, const struct read_request *request,
                     const struct file_naming *naming, bool finds_all_names);
void file_reader_close(struct file_reader *file);

/*
 * How many of the leading raw bytes are whole records that can be read by themselves, given that
 * `raw` starts at a record. `dialect` is NULL when `raw` is the start of a file.
 */
size_t file_whole_records(const struct dialect *dialect, const struct read_options *options,
                          struct slice name, struct slice raw);

/* Adds the raw bytes that must stand before appended records to make them a file of their own. */
int file_add_head(const struct dialect *dialect, const struct read_options *options,
                  struct buffer *out);

#endif
