#include "format/file_name.h"

#include "format/compression.h"

/* Each list ends with NULL. */
static const char *const usual_suffixes[][4] = {
    [FORMAT_CSV] = {".csv", ".tsv"},
    [FORMAT_JSONL] = {".jsonl", ".ndjson", ".json"},
    [FORMAT_XLSX] = {".xlsx"},
    [FORMAT_FIXED] = {".dat", ".txt"},
};

static bool has_suffix(struct slice name, const char *const *suffixes)
{
    for (name = compression_strip_suffix(name); *suffixes; suffixes++)
        if (slice_ends_with_any_case(name, *suffixes))
            return true;
    return false;
}

bool file_name_fits(struct slice name, enum file_format format)
{
    return has_suffix(name, usual_suffixes[format]);
}

enum file_format file_format_of(const struct read_options *options, struct slice name)
{
    if (options->has_format)
        return options->format;
    if (file_name_fits(name, FORMAT_JSONL))
        return FORMAT_JSONL;
    return file_name_fits(name, FORMAT_XLSX) ? FORMAT_XLSX : FORMAT_CSV;
}

bool file_name_is_archive(struct slice name)
{
    return has_suffix(name, (const char *[]){".zip", ".tar", ".tgz", ".tbz2", ".txz", NULL});
}

const char *file_format_suffix(enum file_format format)
{
    return usual_suffixes[format][0];
}
