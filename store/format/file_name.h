/* What a file's name says about its format. */
#ifndef FORMAT_FILE_NAME_H
#define FORMAT_FILE_NAME_H

#include "base/slice.h"
#include "format/options.h"

/* Whether the name has one of the format's usual suffixes, before any of compression. */
bool file_name_fits(struct slice name, enum file_format format);

/* The format that the options give, or else the name. */
enum file_format file_format_of(const struct read_options *options, struct slice name);

bool file_name_is_archive(struct slice name);

/* Like ".csv": a suffix that files of this format have. */
const char *file_format_suffix(enum file_format format);

#endif
