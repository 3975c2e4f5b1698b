/*
 * Any bytes, under any options, are read or refused, and in the same way however they arrive.
 * The first two bytes choose the options; the rest is the file.
 */
#include <stdio.h>

#include "../unit/csv_transcript.h"
#include "format/csv/boundary.h"
#include "format/csv/head.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct trial choose_trial(uint8_t form, uint8_t table)
{
    static const char *const encodings[] = {"", "", "", "", "UTF-16", "CP1252", "CP932", "IBM037"};
    static struct slice names[] = {{"id", 2}, {"v", 1}};
    static const struct dialect known = {.delimiter = ',', .names = names, .name_count = 2};
    struct trial trial = {
        .options.escape = form & 8 ? '\\' : 0,
        .options.skip_lines = form & 16 ? 2 : 0,
        .options.skip_footer = form & 32 ? 2 : 0,
        .options.trailer = form & 64 ? "TRL,{rows}" : NULL,
        .quoteless = form & 128,
        .keys = {table & 1 ? "id" : NULL},
        .columns = {"v", "w"},
        .headerless = table & 2,
        .fallback = table & 4 ? &known : NULL,
        .continues = table & 8 ? &known : NULL,
        .detailed = true,
    };

    snprintf(trial.options.encoding, ENCODING_NAME_MAX, "%s", encodings[form & 7]);
    return trial;
}

/* What the start of the file settles must survive storing, and serve for what is appended. */
static void use_dialect(const struct trial *trial, struct slice file)
{
    struct trial_run run;
    struct dialect dialect;
    struct buffer bytes = {0};

    if (trial_start(&run, trial, file))
        return;
    serial_pack(&bytes, SERIAL_POSITIONAL, &dialect_type, csv_reader_dialect(run.reader));
    if (dialect_unpack(&dialect, SERIAL_POSITIONAL, buffer_slice(&bytes)) ||
        csv_whole_records(NULL, &run.options, file) > file.size ||
        csv_whole_records(&dialect, &run.options, file) > file.size)
        abort();

    int error = csv_add_head(&dialect, &run.options, &bytes);
    if (error && error != EBADMSG)
        abort();
    dialect_release(&dialect);
    csv_reader_destroy(run.reader);
    buffer_release(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    struct trial trial = choose_trial(data[0], data[1]);
    struct slice file = {(const char *)data + 2, size - 2};
    struct buffer whole = {0};
    struct buffer pieces = {0};

    use_dialect(&trial, file);
    int error = transcribe(&trial, file, &whole);
    if (error && error != EBADMSG)
        abort();

    /* How much of a damaged archive comes out before the damage shows depends on the reads. */
    trial.later_reads = 1 + (data[1] >> 4);
    bool comparable = compression_of(file) == COMPRESSION_NONE;
    int second_error = transcribe(&trial, file, &pieces);
    if ((comparable && second_error != error) ||
        ((comparable || (!error && !second_error)) &&
         !slice_equal(buffer_slice(&whole), buffer_slice(&pieces))))
        abort();
    buffer_release(&whole);
    buffer_release(&pieces);
    return 0;
}
