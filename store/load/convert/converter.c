#include "load/convert/converter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/disk.h"
#include "base/spawn.h"
#include "format/compression.h"

enum {
    LEAST_SECONDS = 60,
    BYTES_PER_SECOND = 1 << 20, /* each so many of the input add a second to that */
    PIPE_SIZE = 1 << 20,
    COMPLAINT_SIZE = 240, /* how much of the end of its standard error is shown */
    TICK_MILLISECONDS = 20,
    TICKS_TO_DIE = 50,
};

struct process {
    const struct converter_run *run;
    pid_t id;
    struct pollfd pipes[2]; /* from its standard output and error; closed at their ends */
    struct buffer piece;
    struct buffer complaint;
};

struct input_file {
    int fd;
    uint64_t size;
};

static int add_to_file(void *context, struct slice bytes)
{
    struct input_file *file = context;

    file->size += bytes.size;
    return disk_write(file->fd, bytes.data, bytes.size, file->size - bytes.size);
}

/* It gets a copy, which it can seek in, and through which it cannot change the only original. */
static int copy_input(const struct converter_run *run, struct input_file *file)
{
    struct content_reader reader;
    const struct byte_input input =
        content_reader_init(&reader, run->blobs->db, run->blobs, run->input);

    int err = disk_open_scratch(run->blobs->directory, &file->fd);
    if (!err)
        err = byte_input_drain(input, add_to_file, file);
    content_reader_release(&reader);
    return err;
}

static int open_pipe(struct pollfd *reading, int *writing)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system("cannot make a pipe for the converter");
    *reading = (struct pollfd){ends[0], POLLIN};
    *writing = ends[1];
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    return 0;
}

static int start(struct process *process, int input)
{
    const struct converter_run *run = process->run;
    char path[PATH_MAX + NAME_MAX + 2];
    struct spawn_request request = {path, .streams = {input, -1, -1}};

    snprintf(path, sizeof path, "%s/%s", run->options->converters, run->name);
    int err = open_pipe(&process->pipes[0], &request.streams[1]);
    if (!err)
        err = open_pipe(&process->pipes[1], &request.streams[2]);

    const int failure = err ? 0 : spawn_program(&request, &process->id);
    disk_close(&request.streams[1]);
    disk_close(&request.streams[2]);
    if (!failure)
        return err;
    error_plain(failure);
    return error_set(EBADMSG,
                     "cannot be run: %s; put an executable of that name in the converters folder",
                     error_message());
}

static int read_pipe(struct process *process, struct pollfd *pipe)
{
    const struct converter_run *run = process->run;
    struct buffer *complaint = &process->complaint;
    char *piece = buffer_reserve(&process->piece, PIPE_SIZE);

    if (!piece)
        return error_plain(ENOMEM);

    const ssize_t size = read(pipe->fd, piece, PIPE_SIZE);
    if (size < 0)
        return errno == EINTR ? 0 : error_system("cannot read from the converter");
    if (size == 0)
        disk_close(&pipe->fd);
    if (pipe != process->pipes) {
        buffer_add(complaint, piece, (size_t)size);
        buffer_drop(complaint, complaint->size - min(complaint->size, COMPLAINT_SIZE));
        return 0;
    }
    if (growth_is_too_large(run->input.to - run->input.from, run->output->size + (size_t)size))
        return error_set(EBADMSG, "wrote more than 1 GiB and 1,000 times the file's size, and was "
                                  "killed; if that is right, deliver its output instead");
    return write_buffer_add(run->output, (struct slice){piece, (size_t)size});
}

/* It is not reaped, so that the number of its process group cannot be given to another yet. */
static bool has_ended(const struct process *process)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)process->id, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

/*
 * The output is whole once the program has ended and nothing can write to that pipe any more. A
 * daemon that it leaves behind may keep its standard error.
 */
static int collect(struct process *process)
{
    const struct converter_run *run = process->run;
    const uint64_t seconds =
        run->options->converter_timeout
            ? run->options->converter_timeout
            : LEAST_SECONDS + (run->input.to - run->input.from) / BYTES_PER_SECOND;
    const uint64_t deadline = clock_steady() + seconds * CLOCK_SECOND;

    for (bool is_last = false; !is_last;) {
        const bool has_output = process->pipes[0].fd >= 0;

        is_last = !has_output && has_ended(process);
        if (!is_last && clock_steady() > deadline)
            return error_set(EBADMSG,
                             "took more than %" PRIu64 " s, and was killed; if it needs longer, "
                             "set the mount option converter_timeout",
                             seconds);
        if (poll(process->pipes, 2, has_output ? TICK_MILLISECONDS : !is_last) <= 0)
            continue;
        for (size_t i = 0; i < 2; i++) {
            const int err = process->pipes[i].revents ? read_pipe(process, &process->pipes[i]) : 0;

            if (err)
                return err;
        }
    }
    return 0;
}

/* Kills what is left of it. One that is stuck in the kernel is not waited for. Returns its status.
 */
static int stop(const struct process *process)
{
    int status = -1;

    kill(-process->id, SIGKILL);
    kill(process->id, SIGKILL);
    for (int tick = 0; waitpid(process->id, &status, WNOHANG) == 0 && tick < TICKS_TO_DIE; tick++)
        poll(NULL, 0, TICK_MILLISECONDS);
    return status;
}

static int judge(const struct process *process, int status)
{
    struct slice complaint = buffer_slice(&process->complaint);
    struct buffer shown = {0};

    if (status == 0)
        return 0;
    while (complaint.size && strchr("\r\n ", complaint.data[complaint.size - 1]))
        complaint.size--;
    buffer_add_escaped(&shown, complaint);
    error_format("%s %d%s%s", WIFEXITED(status) ? "exited with status" : "was killed by signal",
                 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), shown.size ? ": " : "",
                 buffer_string(&shown));
    buffer_release(&shown);
    return EBADMSG;
}

static int convert(const struct converter_run *run)
{
    struct process process = {run, .pipes = {{.fd = -1}, {.fd = -1}}};
    struct input_file input = {.fd = -1};

    int err = copy_input(run, &input);
    if (!err)
        err = start(&process, input.fd);
    if (!err) {
        err = collect(&process);

        const int status = stop(&process);
        err = err ? err : judge(&process, status);
    }
    disk_close_scratch(&input.fd, input.size);
    disk_close(&process.pipes[0].fd);
    disk_close(&process.pipes[1].fd);
    buffer_release(&process.piece);
    buffer_release(&process.complaint);
    return err;
}

int converter_run(const struct converter_run *run)
{
    int err =
        run->options->converters
            ? convert(run)
            : error_set(EBADMSG, "cannot be run, since no folder of converters is set; mount with "
                                 "-o converters=DIR, or load with --converters DIR");

    return err == EBADMSG ? error_prefix(err, "the converter \"%s\" ",
                                         slice_escape(slice_of(run->name)).string)
                          : err;
}
