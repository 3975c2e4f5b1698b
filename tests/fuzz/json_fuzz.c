/* Any bytes, as JSON lines or a JSON array. */
#include "file_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_file(&(struct read_options){0}, "a.json", (struct slice){(const char *)data, size});
    return 0;
}
