/* A definition with a copybook or positions, then a NUL, then a file to read under it. */
#include "file_fuzz.h"
#include "schema/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    struct schema *schema;

    const int error = size ? schema_parse(&schema, slice_take_item(&rest, '\0')) : EBADMSG;
    if (error && error != EBADMSG)
        abort();
    if (error)
        return 0;
    /* Each short line is padded to the whole layout, so a large one makes a run slow. */
    if (schema->reading.format == FORMAT_FIXED && schema->reading.layout_count < 64 &&
        schema->reading.layout[schema->reading.layout_count - 1].offset < 4096)
        fuzz_file(&schema->reading, "a.dat", rest);
    schema_destroy(schema);
    return 0;
}
