#include "format/archived_file.h"

#include <stdio.h>

static const char *base_name(const char *path)
{
    const char *name = path;

    /* Some Windows programs write backslashes. */
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

/* Where Hadoop and Spark leave the output of attempts that failed, and the like. */
static bool is_in_hidden_directory(const char *path)
{
    for (struct slice rest = {path, (size_t)(base_name(path) - path)}; rest.size;) {
        const struct slice name = slice_take_item(&rest, '/');

        if (slice_equal(name, slice_of("_temporary")) ||
            (name.size > 1 && name.data[0] == '.' && name.data[1] != '.'))
            return true;
    }
    return false;
}

/* Moves to the next data file, or past the last member. `passed` gets the name of one that is not.
 */
static int find_data_file(struct archived_file *file, struct escaped *passed)
{
    struct archive_reader *archive = &file->archive;

    for (;;) {
        int error = archive_reader_next(archive);

        if (error || !archive->name)
            return error;
        /* A tar archive has to be read through, so every member counts. */
        const bool is_data = file->is_data_name(file->context, base_name(archive->name)) &&
                             !is_in_hidden_directory(archive->name);
        if (is_data && archive->is_link)
            return error_set(EBADMSG,
                             "the archive has only a link for \"%s\"; pack the file itself, as tar "
                             "--dereference --hard-dereference does",
                             slice_escape(slice_of(archive->name)).string);
        if (file->inner.archive_size && (is_data || archive->kind == ARCHIVE_KIND_TAR))
            error = growth_check(file->inner.archive_size, archive->size);
        if (error || is_data)
            return error;
        *passed = slice_escape(slice_of(archive->name));
    }
}

static int read_data_file(void *context, void *into, size_t room, size_t *got)
{
    struct archived_file *file = context;
    const struct byte_input member = archive_reader_member(&file->archive);

    int error = member.read(member.context, into, room, got);
    if (file->expects_several)
        return error;
    if (!error && !*got)
        error = find_data_file(file, &(struct escaped){0});
    if (error || *got || !file->archive.name)
        return error;
    return error_set(EBADMSG,
                     "an archive within a directory has several data files, such as \"%s\" and "
                     "\"%s\"; unpack it there",
                     slice_escape(slice_of(file->name)).string,
                     slice_escape(slice_of(base_name(file->archive.name))).string);
}

static int start_data_file(struct archived_file *file)
{
    const uint64_t size = file->inner.archive_size;

    snprintf(file->name, sizeof file->name, "%s", base_name(file->archive.name));
    decompressor_release(&file->inner);

    const int error =
        decompressor_init(&file->inner, (struct byte_input){read_data_file, file},
                          compression_strip_suffix(slice_of(file->name)).size < strlen(file->name)
                              ? COMPRESSIONS_ALL
                              : COMPRESSIONS_NONE);
    file->inner.archive_size = size;
    return error;
}

static int find_kind(struct archived_file *file, struct byte_input input, enum archive_kind *kind)
{
    char start[ARCHIVE_START_SIZE];
    size_t size = 0;

    int error = decompressor_init(&file->outer, input, COMPRESSIONS_ALL);
    if (!error)
        error = byte_input_fill(decompressor_output(&file->outer), start, sizeof start, &size);
    *kind = archive_kind_of((struct slice){start, size});
    if (*kind == ARCHIVE_KIND_ZIP && file->outer.compression != COMPRESSION_NONE)
        *kind = ARCHIVE_KIND_NONE;
    decompressor_release(&file->outer);

    /* The file's own reader finds a fault again, and can say where it is. */
    return error && error != EBADMSG ? error : input.seek(input.context, 0);
}

int archived_file_open(struct archived_file *file, struct byte_input input)
{
    const uint64_t size = input.size;
    struct escaped passed = {0};
    enum archive_kind kind;

    int error = find_kind(file, input, &kind);
    if (error || kind == ARCHIVE_KIND_NONE)
        return error;
    if (!size)
        return error_plain(ESPIPE);
    if (kind == ARCHIVE_KIND_TAR) {
        error = decompressor_init(&file->outer, input, COMPRESSIONS_ALL);
        input = decompressor_output(&file->outer);
    }
    file->inner.archive_size = size;
    if (!error)
        error = archive_reader_open(
            &file->archive, kind, kind == ARCHIVE_KIND_ZIP ? "zip archive" : "tar archive", input);
    if (!error)
        error = find_data_file(file, &passed);
    if (error)
        return error;
    if (!file->archive.name && !passed.string[0])
        return error_set(EBADMSG,
                         "the archive has no data file, and no other; deliver one that has");
    if (!file->archive.name)
        return error_set(EBADMSG,
                         "the archive has no data file; add a pattern for \"%s\" to the files "
                         "option if that is one, or set format = 'xlsx' if this is a workbook",
                         passed.string);

    return start_data_file(file);
}

int archived_file_next(struct archived_file *file)
{
    const int error = find_data_file(file, &(struct escaped){0});

    return error || !file->archive.name ? error : start_data_file(file);
}

void archived_file_close(struct archived_file *file)
{
    decompressor_release(&file->inner);
    archive_reader_close(&file->archive);
    decompressor_release(&file->outer);
}

struct byte_input archived_file_bytes(struct archived_file *file)
{
    return decompressor_output(&file->inner);
}
