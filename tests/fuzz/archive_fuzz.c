/* Any bytes, as a zip or tar archive or a compressed file. */
#include "file_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_file(&(struct read_options){.header = true, .quote = '"'}, "a.zip",
              (struct slice){(const char *)data, size});
    return 0;
}
