/* Parses one XML part of a workbook, as a stream and in bounded memory. */
#ifndef FORMAT_XLSX_PART_H
#define FORMAT_XLSX_PART_H

#include "format/archive.h"

/* Names come without their namespace prefixes. A handler's error ends the parse. Each may be NULL.
 */
struct part_handlers {
    int (*start)(void *context, const char *name, const char **attributes);
    int (*end)(void *context, const char *name);
    int (*text)(void *context, struct slice text);
};

/* It must not move once it is open. Start one as {0}. */
struct part {
    struct archive_reader archive;
    struct XML_ParserStruct *parser;
    size_t memory; /* that the parser holds */
    const struct part_handlers *handlers;
    void *context;
    int error;
    bool is_paused;
    bool is_read; /* the parser has been given all of it */
    bool is_done;
};

/* The workbook, and the size of the file that was delivered, which limits the size of a part. */
struct package {
    struct byte_input input;
    uint64_t delivered_size;
};

/* ENOENT if the workbook lacks the part. Close it after a failure too. */
int part_open(struct part *part, const struct package *package, const char *name,
              const struct part_handlers *handlers, void *context);
void part_close(struct part *part);

/* Parses a little more, or sets `is_done`. */
int part_advance(struct part *part);

/* For a handler: makes part_advance return now. The next call goes on from here. */
void part_pause(struct part *part);

/* Opens a part, parses all of it and closes it. */
int part_parse(const struct package *package, const char *name,
               const struct part_handlers *handlers, void *context);

/* The value of an attribute, whatever its prefix; "" if there is none. */
const char *part_attribute(const char **attributes, const char *name);

/* EBADMSG, saying that the workbook is damaged. */
int part_refuse(const char *cause);

#endif
