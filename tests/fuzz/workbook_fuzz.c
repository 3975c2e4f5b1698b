/*
 * A workbook's parts, with a NUL after each. They are zipped here, since a changed byte of a zip
 * archive would only fail its checksum.
 */
#include <archive.h>
#include <archive_entry.h>

#include "file_fuzz.h"

static la_ssize_t collect(struct archive *archive, void *out, const void *bytes, size_t size)
{
    (void)archive;
    buffer_add(out, bytes, size);
    return (la_ssize_t)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"xl/sheet.xml",
                                        "xl/strings.xml",
                                        "xl/styles.xml",
                                        "xl/workbook.xml",
                                        "xl/_rels/workbook.xml.rels",
                                        "_rels/.rels"};
    struct slice rest = {(const char *)data, size};
    struct archive *archive = archive_write_new();
    struct buffer zipped = {0};

    archive_write_set_format_zip(archive);
    archive_write_zip_set_compression_store(archive);
    archive_write_set_bytes_per_block(archive, 0);
    archive_write_open(archive, &zipped, NULL, collect, NULL);
    for (size_t i = 0; i < COUNT_OF(names) && rest.size; i++) {
        const struct slice part = slice_take_item(&rest, '\0');
        struct archive_entry *entry = archive_entry_new();

        archive_entry_set_pathname(entry, names[i]);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)part.size);
        archive_write_header(archive, entry);
        archive_write_data(archive, part.data, part.size);
        archive_entry_free(entry);
    }
    archive_write_free(archive);
    fuzz_file(&(struct read_options){.header = true}, "a.xlsx", buffer_slice(&zipped));
    buffer_release(&zipped);
    return 0;
}
