#include "suggest/sample_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"

static int read_bytes(void *context, void *into, size_t room, size_t *got)
{
    struct sample_file *sample = context;

    *got = min(room, sample->size - sample->offset);
    sample->offset += *got;
    return disk_read(sample->fd, into, *got, sample->offset - *got);
}

static int seek(void *context, uint64_t offset)
{
    struct sample_file *sample = context;

    sample->offset = min(offset, sample->size);
    return 0;
}

static struct header_score knows_no_name(void *context, const struct slice *fields, size_t count)
{
    (void)context;
    (void)fields;
    (void)count;
    return (struct header_score){0};
}

static bool is_data_name(const void *context, const char *name)
{
    bool fits = false;

    (void)context;
    for (enum file_format format = FORMAT_CSV; format <= FORMAT_FIXED; format++)
        fits |= file_name_fits(slice_of(name), format);
    return fits && name[0] != '.' && name[0] != '_';
}

int sample_file_open(struct sample_file *sample, const char *path, const struct sample_form *form)
{
    const char *scratch = getenv("TMPDIR");
    struct stat status;

    sample->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    sample->scratch_directory = -1;
    if (sample->fd < 0 || fstat(sample->fd, &status) < 0)
        return error_system("cannot read it");
    if (!S_ISREG(status.st_mode))
        return error_set(EINVAL, "it is read several times, so it must be a regular file");
    sample->size = (uint64_t)status.st_size;

    int err = disk_open(AT_FDCWD, scratch ? scratch : "/tmp", O_RDONLY | O_DIRECTORY,
                        &sample->scratch_directory);
    sample->request = (struct read_request){
        .input = {read_bytes, sample, seek, sample->size},
        .options = &form->options,
        .score_line = knows_no_name,
        .ignores_other_names = true,
        .names = form->fields.names,
        .name_count = form->fields.name_count,
        .scratch_directory = sample->scratch_directory,
    };
    if (!err)
        err = file_reader_open(
            &sample->file, &sample->request,
            &(struct file_naming){slice_of(path), true, .is_data_name = is_data_name},
            form->finds_all_names);
    return err || sample->file.reader->dialect->name_count
               ? err
               : error_set(EBADMSG, "it has nothing in it");
}

void sample_file_close(struct sample_file *sample)
{
    file_reader_close(&sample->file);
    disk_close(&sample->fd);
    disk_close(&sample->scratch_directory);
}
