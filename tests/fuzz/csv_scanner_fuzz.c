/*
 * Both scanners give the records that libcsv does, and the same refusals; so do forks.
 * The first byte chooses the syntax; the rest is records.
 */
#include "../unit/csv_transcript.h"
#include "format/csv/syntax.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1)
        return 0;

    struct slice names[] = {slice_of("id"), slice_of("v"), slice_of("w")};
    const struct dialect dialect = {
        .delimiter = CSV_DELIMITERS[data[0] & 3],
        .spaced = data[0] & 4,
        .names = names,
        .name_count = COUNT_OF(names),
    };
    const struct trial trial = {
        .options.escape = data[0] & 8 ? '\\' : 0,
        .options.skip_footer = data[0] >> 6,
        .quote = data[0] & 16 ? '\'' : '"',
        .quoteless = data[0] & 32,
        .continues = &dialect,
        .detailed = true,
    };
    struct slice file = {(const char *)data + 1, size - 1};
    struct buffer wanted = {0};
    struct buffer got = {0};

    cpu_limit_level(CPU_GENERAL);
    transcribe_outcome(&trial, file, &wanted);
    for (enum cpu_level speed = CPU_PORTABLE; speed <= CPU_AVX2; speed++) {
        cpu_limit_level(speed);
        transcribe_outcome(&trial, file, &got);
        if (!slice_equal(buffer_slice(&got), buffer_slice(&wanted)) ||
            !forks_read_alike(trial, file))
            abort();
    }
    buffer_release(&wanted);
    buffer_release(&got);
    return 0;
}
