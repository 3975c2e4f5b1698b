#include "format/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "base/memory.h"

enum {
    TAR_MAGIC_OFFSET = 257,
    TAR_RECORD_SIZE = 512,

    /* A zip archive ends with this record, and then a comment. */
    ZIP_END_SIZE = 22,
    ZIP_END_LIST_SIZE = 12, /* the offsets of its fields */
    ZIP_END_LIST_OFFSET = 16,
    ZIP_END_COMMENT_SIZE = 20,
    /* In zip64 these two come before it. */
    ZIP64_END_SIZE = 56,
    ZIP64_LOCATOR_SIZE = 20,
    ZIP64_LOCATOR_OFFSET = 8,
    BLOCK_SIZE = UINT16_MAX + ZIP_END_SIZE + ZIP64_LOCATOR_SIZE,
};

enum archive_kind archive_kind_of(struct slice start)
{
    if (slice_starts_with(start, "PK\x03\x04") || slice_starts_with(start, "PK\x05\x06"))
        return ARCHIVE_KIND_ZIP;
    /* No text has the NUL that ends the first member's mode. */
    if (start.size > TAR_MAGIC_OFFSET && memchr(start.data, '\0', TAR_MAGIC_OFFSET) &&
        slice_starts_with(slice_after(start, TAR_MAGIC_OFFSET), "ustar"))
        return ARCHIVE_KIND_TAR;
    return ARCHIVE_KIND_NONE;
}

static int note_bytes(void *context, struct slice bytes)
{
    struct archive_reader *reader = context;
    size_t size = bytes.size;

    while (size && !bytes.data[size - 1])
        size--;
    if (size)
        reader->zeros_start = reader->offset + size;
    reader->offset += bytes.size;
    return 0;
}

static bool can_skip(const struct archive_reader *reader)
{
    return reader->kind == ARCHIVE_KIND_TAR && reader->input.seek && reader->input.size;
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    struct archive_reader *reader = context;
    size_t got = 0;

    (void)archive;
    /* Where members can be skipped, a larger read would fetch bytes that may not be wanted. */
    const size_t room = can_skip(reader) ? TAR_RECORD_SIZE : BLOCK_SIZE;
    int error = reader->input.read(reader->input.context, reader->block, room, &got);
    if (error) {
        error_save(&reader->input_error, error);
        return ARCHIVE_FATAL;
    }
    note_bytes(reader, (struct slice){reader->block, got});
    *block = reader->block;
    return (la_ssize_t)got;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    struct archive_reader *reader = context;
    const uint64_t base = whence == SEEK_SET   ? 0
                          : whence == SEEK_CUR ? reader->offset
                                               : reader->input.size;

    (void)archive;
    reader->offset = min(base + (uint64_t)offset, reader->input.size);

    int error = reader->input.seek(reader->input.context, reader->offset);
    if (error)
        error_save(&reader->input_error, error);
    return error ? ARCHIVE_FATAL : (la_int64_t)reader->offset;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t size)
{
    const la_int64_t start = (la_int64_t)((struct archive_reader *)context)->offset;
    const la_int64_t end = seek(archive, context, size, SEEK_CUR);

    return end < 0 ? end : end - start;
}

static int refuse_damage(const struct archive_reader *reader, const char *cause)
{
    return error_set(EBADMSG, "the %s is cut short or damaged (%s); deliver the whole file again",
                     reader->label, slice_escape(slice_of(cause)).string);
}

static int report(const struct archive_reader *reader)
{
    const char *cause = archive_error_string(reader->archive);

    if (reader->input_error.code)
        return error_restore(&reader->input_error);
    if (archive_errno(reader->archive) == ENOMEM)
        return error_plain(ENOMEM);
    if (cause && strstr(cause, "Unsupported ZIP compression"))
        return error_set(EBADMSG,
                         "the %s cannot be read (%s); make it with the usual deflate method",
                         reader->label, slice_escape(slice_of(cause)).string);
    return refuse_damage(reader, !cause || strstr(cause, "Unrecognized archive")
                                     ? "it has no list of members"
                                     : cause);
}

static int refuse_surplus(const struct archive_reader *reader)
{
    return error_set(EBADMSG,
                     "the %s has more bytes after its end, which would be lost; deliver each "
                     "archive as a file of its own, and append nothing to it",
                     reader->label);
}

static uint64_t little_endian(const char *bytes, size_t size)
{
    uint64_t number = 0;

    memcpy(&number, bytes, size);
    return le64toh(number);
}

/* libarchive passes over bytes after a zip archive, and reads only the last of several. */
static int check_zip_end(struct archive_reader *reader)
{
    const uint64_t start = reader->input.size - min(reader->input.size, BLOCK_SIZE);
    size_t size = 0;

    int error = reader->input.seek(reader->input.context, reader->offset = start);
    if (!error)
        error = byte_input_fill(reader->input, reader->block, BLOCK_SIZE, &size);
    note_bytes(reader, (struct slice){reader->block, size});
    for (size_t at = size - min(size, ZIP_END_SIZE - 1); !error && at-- > 0;) {
        const char *end = reader->block + at;

        if (memcmp(end, "PK\x05\x06", 4) != 0)
            continue;

        const char *locator = end - min(at, ZIP64_LOCATOR_SIZE);
        const uint64_t claimed = memcmp(locator, "PK\x06\x07", 4) == 0
                                     ? little_endian(locator + ZIP64_LOCATOR_OFFSET, 8) +
                                           ZIP64_END_SIZE + ZIP64_LOCATOR_SIZE
                                     : little_endian(end + ZIP_END_LIST_OFFSET, 4) +
                                           little_endian(end + ZIP_END_LIST_SIZE, 4);
        const uint64_t whole =
            start + at + ZIP_END_SIZE + little_endian(end + ZIP_END_COMMENT_SIZE, 2);
        return claimed != start + at || reader->zeros_start > whole ? refuse_surplus(reader) : 0;
    }
    return error ? error : refuse_damage(reader, "it has no list of members");
}

int archive_reader_open(struct archive_reader *reader, enum archive_kind kind, const char *label,
                        struct byte_input input)
{
    *reader = (struct archive_reader){.kind = kind, .label = label, .input = input};
    if (kind == ARCHIVE_KIND_ZIP && (!input.seek || !input.size))
        return error_plain(ESPIPE);
    reader->archive = archive_read_new();
    reader->block = memory_new(BLOCK_SIZE);
    if (!reader->archive || !reader->block)
        return error_plain(ENOMEM);
    /* In the C locale libarchive gives no name that is not ASCII. */
    reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    /* The streaming zip reader would accept a file that is cut short. */
    if (kind == ARCHIVE_KIND_ZIP) {
        int error = check_zip_end(reader);

        if (error)
            return error;
        archive_read_support_format_zip_seekable(reader->archive);
        archive_read_set_seek_callback(reader->archive, seek);
        if (seek(reader->archive, reader, 0, SEEK_SET))
            return report(reader);
    } else {
        archive_read_support_format_tar(reader->archive);
    }
    return archive_read_open2(reader->archive, reader, NULL, read_block,
                              can_skip(reader) ? skip : NULL, NULL)
               ? report(reader)
               : 0;
}

void archive_reader_close(struct archive_reader *reader)
{
    archive_read_free(reader->archive);
    memory_free(reader->block);
    if (reader->utf8)
        freelocale(reader->utf8);
    *reader = (struct archive_reader){0};
}

/* libarchive accepts a tar archive that stops between two members. */
static int check_end(struct archive_reader *reader)
{
    const la_int64_t end_size =
        archive_filter_bytes(reader->archive, 0) - archive_read_header_position(reader->archive);

    if (reader->kind != ARCHIVE_KIND_TAR)
        return 0;
    if (end_size < TAR_RECORD_SIZE)
        return refuse_damage(reader, "it lacks its end mark");
    /* The checksum of a compressed one comes after that. */
    int error = byte_input_drain(reader->input, note_bytes, reader);
    return !error && reader->zeros_start > (uint64_t)archive_read_header_position(reader->archive)
               ? refuse_surplus(reader)
               : error;
}

static bool is_link(struct archive_entry *entry)
{
    return archive_entry_filetype(entry) == AE_IFLNK || archive_entry_hardlink(entry);
}

int archive_reader_next(struct archive_reader *reader)
{
    const locale_t outer = uselocale(reader->utf8);
    struct archive_entry *entry;
    int result;

    /* A warning here is about a name that is not UTF-8. */
    do
        result = archive_read_next_header(reader->archive, &entry);
    while ((result == ARCHIVE_OK || result == ARCHIVE_WARN) &&
           archive_entry_filetype(entry) != AE_IFREG && !is_link(entry));

    const bool has_member = result == ARCHIVE_OK || result == ARCHIVE_WARN;
    reader->name = has_member ? archive_entry_pathname(entry) : NULL;
    uselocale(outer);
    if (!has_member)
        return result == ARCHIVE_EOF ? check_end(reader) : report(reader);
    if (!reader->name)
        return refuse_damage(reader, "a member's name cannot be read");
    if (archive_entry_is_encrypted(entry))
        return error_set(EBADMSG,
                         "the %s is encrypted; deliver it with no password, or set convert",
                         reader->label);
    reader->size = (uint64_t)archive_entry_size(entry);
    reader->size_read = 0;
    reader->is_link = is_link(entry);
    return 0;
}

static int read_member(void *context, void *into, size_t room, size_t *got)
{
    struct archive_reader *reader = context;
    const la_ssize_t size = archive_read_data(reader->archive, into, room);

    /* A wrong checksum is only a warning to libarchive, but that too is below zero. */
    if (size < 0)
        return report(reader);
    *got = (size_t)size;
    reader->size_read += *got;
    if (reader->size_read > reader->size || (!*got && reader->size_read < reader->size))
        return refuse_damage(reader, "a member has another size than it claims");
    return 0;
}

struct byte_input archive_reader_member(struct archive_reader *reader)
{
    return (struct byte_input){read_member, reader};
}

uint64_t archive_reader_offset(const struct archive_reader *reader)
{
    return (uint64_t)archive_filter_bytes(reader->archive, 0);
}

/* `context` points to the buffer's address, which is NULL once nothing more is wanted. */
static la_ssize_t add_written(struct archive *archive, void *context, const void *bytes,
                              size_t size)
{
    struct buffer *wanted = *(struct buffer **)context;

    (void)archive;
    if (!wanted)
        return -1;
    buffer_add(wanted, bytes, size);
    return (la_ssize_t)size;
}

/* GNU's form has no limit on a name's length or a member's size, and takes names as bytes. */
int tar_add_header(struct buffer *out, const char *name, uint64_t size, uint64_t seconds)
{
    struct buffer *wanted = out;
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    bool is_written = archive && entry && !archive_write_set_format_gnutar(archive) &&
                      !archive_write_set_bytes_per_block(archive, 0) &&
                      !archive_write_open(archive, &wanted, NULL, add_written, NULL);

    if (is_written) {
        archive_entry_copy_pathname(entry, name);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)size);
        archive_entry_set_mtime(entry, (time_t)seconds, 0);
        is_written = archive_write_header(archive, entry) >= ARCHIVE_WARN;
    }
    /* Freeing it would write the member, as zeros. archive_write_fail prevents that, but leaks. */
    wanted = NULL;
    archive_write_free(archive);
    archive_entry_free(entry);
    return is_written ? buffer_status(out) : error_plain(ENOMEM);
}

void tar_add_padding(struct buffer *out, uint64_t size)
{
    buffer_add_repeated(out, '\0', (TAR_RECORD_SIZE - size % TAR_RECORD_SIZE) % TAR_RECORD_SIZE);
}

void tar_add_end(struct buffer *out)
{
    buffer_add_repeated(out, '\0', (size_t)2 * TAR_RECORD_SIZE);
}
