#include "format/xlsx/part.h"

#include <expat.h>
#include <malloc.h>

#include "base/memory.h"
#include "format/compression.h"

enum {
    CHUNK_SIZE = 32 << 10,
    /* Only deep nesting, a huge tag or very many different names could need more. */
    PARSER_MEMORY_MAX = 2 << 20,
};

/* The part whose parser is running: expat gives its allocator no context. */
static _Thread_local struct part *running;

static void *resize_for_parser(void *old, size_t size)
{
    const size_t others = running->memory - malloc_usable_size(old);

    if (size > PARSER_MEMORY_MAX - min(others, PARSER_MEMORY_MAX)) {
        running->error = part_refuse("its XML is nested too deep, or has a tag that is too long");
        return NULL;
    }

    void *pointer = memory_resize(old, size);
    if (pointer)
        running->memory = others + malloc_usable_size(pointer);
    return pointer;
}

static void *allocate_for_parser(size_t size)
{
    return resize_for_parser(NULL, size);
}

static void free_for_parser(void *pointer)
{
    running->memory -= malloc_usable_size(pointer);
    memory_free(pointer);
}

int part_refuse(const char *cause)
{
    return error_set(EBADMSG, "the workbook is damaged (%s); save and deliver it again", cause);
}

static const char *local_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == ':')
            return at + 1;
    return name;
}

const char *part_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(local_name(attributes[0]), name) == 0 && strncmp(attributes[0], "xmlns", 5) != 0)
            return attributes[1];
    return "";
}

static void note(struct part *part, int error)
{
    part->error = error;
    if (error)
        XML_StopParser(part->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct part *part = context;

    if (!part->error && part->handlers->start)
        note(part, part->handlers->start(part->context, local_name(name), attributes));
}

static void on_end(void *context, const char *name)
{
    struct part *part = context;

    if (!part->error && part->handlers->end)
        note(part, part->handlers->end(part->context, local_name(name)));
}

static void on_text(void *context, const char *text, int size)
{
    struct part *part = context;

    if (!part->error && part->handlers->text)
        note(part, part->handlers->text(part->context, (struct slice){text, (size_t)size}));
}

/* No workbook has one, and its entities could expand without limit. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name;
    (void)system;
    (void)public;
    (void)has_subset;
    note(context, part_refuse("it has a DOCTYPE"));
}

int part_open(struct part *part, const struct package *package, const char *name,
              const struct part_handlers *handlers, void *context)
{
    static const XML_Memory_Handling_Suite allocator = {allocate_for_parser, resize_for_parser,
                                                        free_for_parser};
    struct archive_reader *archive = &part->archive;

    *part = (struct part){.handlers = handlers, .context = context};

    int error = archive_reader_open(archive, ARCHIVE_KIND_ZIP, "workbook", package->input);
    while (!error && !(error = archive_reader_next(archive)) && archive->name &&
           !slice_equal_any_case(slice_of(archive->name), slice_of(name)))
        continue;
    if (!error)
        error = archive->name ? growth_check(package->delivered_size, archive->size)
                              : error_plain(ENOENT);
    if (error)
        return error;

    running = part;
    part->parser = XML_ParserCreate_MM(NULL, &allocator, NULL);
    running = NULL;
    if (!part->parser)
        return error_plain(ENOMEM);
    XML_SetUserData(part->parser, part);
    XML_SetElementHandler(part->parser, on_start, on_end);
    XML_SetCharacterDataHandler(part->parser, on_text);
    XML_SetStartDoctypeDeclHandler(part->parser, on_doctype);
    return 0;
}

void part_close(struct part *part)
{
    running = part;
    XML_ParserFree(part->parser);
    running = NULL;
    part->parser = NULL;
    archive_reader_close(&part->archive);
}

void part_pause(struct part *part)
{
    if (!part->is_paused)
        XML_StopParser(part->parser, XML_TRUE);
    part->is_paused = true;
}

int part_advance(struct part *part)
{
    const struct byte_input member = archive_reader_member(&part->archive);
    const bool resumes = part->is_paused;
    char chunk[CHUNK_SIZE];
    size_t size = 0;

    int error = part->error || resumes ? part->error
                                       : member.read(member.context, chunk, sizeof chunk, &size);
    if (error)
        return error;
    part->is_read |= !resumes && size == 0;
    part->is_paused = false;
    running = part;

    const enum XML_Status status = resumes
                                       ? XML_ResumeParser(part->parser)
                                       : XML_Parse(part->parser, chunk, (int)size, part->is_read);
    running = NULL;
    part->is_done = part->is_read && !part->is_paused;
    if (status != XML_STATUS_ERROR || part->error)
        return part->error;
    if (XML_GetErrorCode(part->parser) == XML_ERROR_NO_MEMORY)
        return error_plain(ENOMEM);
    return part_refuse(XML_ErrorString(XML_GetErrorCode(part->parser)));
}

int part_parse(const struct package *package, const char *name,
               const struct part_handlers *handlers, void *context)
{
    struct part part;

    int error = part_open(&part, package, name, handlers, context);
    while (!error && !part.is_done)
        error = part_advance(&part);
    part_close(&part);
    return error;
}
