/* Writing lines to the pipe that `slicetime record` reads. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The recorder empties the pipe many times a second. If it is full for this long, it is gone. */
enum { PATIENCE_US = 2000000, MAX_HELD_BYTES = 1 << 20, LINE_BYTES = 512 };
/* A program that closes all its descriptors gets the low numbers again, and not this one. */
enum { HIGH_DESCRIPTOR = 700 };

static char pipe_path[PATH_MAX];
static struct stat pipe_identity;
static atomic_int pipe_fd = -1;
static atomic_bool given_up;
THREAD_LOCAL struct moment last_event;

/* Another preloaded library may take locks in here, and those must not count as x264's. */
long long read_clock_us(clockid_t clock)
{
    struct timespec time = {0};
    self.in_probe++;
    clock_gettime(clock, &time);
    self.in_probe--;
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

long long thread_cpu_us(void)
{
    return read_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

struct moment now(void)
{
    return (struct moment){read_clock_us(CLOCK_MONOTONIC), thread_cpu_us()};
}

/* Straight from the kernel, whatever another library makes of the clock. */
static long long real_time_us(void)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

__attribute__((constructor)) static void remember_pipe(void)
{
    const char *path = getenv("SLICETIME_PIPE");
    int saved_errno = errno;
    if (path && !stat(path, &pipe_identity))
        snprintf(pipe_path, sizeof pipe_path, "%s", path);
    errno = saved_errno;
}

bool is_recording(void)
{
    return *pipe_path && !given_up;
}

static bool is_the_pipe(int fd)
{
    struct stat found;
    return fd >= 0 && !fstat(fd, &found) && found.st_ino == pipe_identity.st_ino &&
           found.st_dev == pipe_identity.st_dev;
}

/* The program may close any descriptor and reuse its number, so each use checks it first. */
static int the_pipe(void)
{
    int known = pipe_fd;
    if (is_the_pipe(known))
        return known;
    /* Holding the read end too means that a write never raises SIGPIPE. */
    int low = open(pipe_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    int high = low < 0 ? -1 : fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high >= 0)
        close(low);
    return pipe_fd = high >= 0 ? high : low;
}

/* The recorder finds the mark, and knows that its trace is not whole. */
static void give_up(void)
{
    char mark[PATH_MAX + 8];
    snprintf(mark, sizeof mark, "%s.lost", pipe_path);
    if (!atomic_exchange(&given_up, true))
        mkdir(mark, 0700);
}

/* A write of at most PIPE_BUF bytes is never mixed with another process's. */
static void put_line(const char *line, size_t length)
{
    long long deadline_us = 0;
    while (!given_up) {
        int fd = the_pipe();
        if (write(fd, line, length) >= 0)
            return;
        deadline_us = deadline_us ? deadline_us : real_time_us() + PATIENCE_US;
        if (fd < 0 || real_time_us() > deadline_us)
            give_up();
        else
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 100);
    }
}

static void put_or_hold(struct trace *trace, const char *line)
{
    size_t length = strlen(line);
    if (!trace->held) {
        put_line(line, length);
    } else if (trace->held_bytes + length < MAX_HELD_BYTES) {
        memcpy(trace->held + trace->held_bytes, line, length);
        trace->held_bytes += length;
    }
}

struct saved {
    int error, cancel_state;
};

static struct saved enter(struct trace *trace)
{
    struct saved saved = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    self.in_probe++;
    libc.lock(&trace->mutex);
    return saved;
}

static void leave(struct trace *trace, struct saved saved)
{
    libc.unlock(&trace->mutex);
    self.in_probe--;
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error;
}

/* The id is random, since process ids repeat from one PID namespace to the next. */
void trace_open(struct trace *trace, bool held)
{
    unsigned long long random = real_time_us() * 1000 + getpid();
    syscall(SYS_getrandom, &random, sizeof random, 1 /* GRND_NONBLOCK */);
    *trace = (struct trace){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .id = 10000000000 + random % 90000000000,
        .held = held ? calloc(1, MAX_HELD_BYTES) : NULL,
    };
}

/* The first settings also let out the lines that were held. */
void trace_settings(struct trace *trace, const char *settings)
{
    char line[PIPE_BUF];
    int length = snprintf(line, sizeof line, "# slicetime enc=%lld %.4000s\n", trace->id, settings);
    struct saved saved = enter(trace);
    put_line(line, length);
    for (char *at = trace->held, *end; at && (end = strchr(at, '\n')); at = end + 1)
        put_line(at, end + 1 - at);
    free(trace->held);
    trace->held = NULL;
    leave(trace, saved);
}

void trace_command(const char *settings)
{
    char line[LINE_BYTES];
    int length = snprintf(line, sizeof line, "# slicetime enc=command %.400s\n", settings);
    if (is_recording())
        put_line(line, length);
}

static void put_record(struct trace *trace, struct moment at, long frame, const char *name,
                       const char *fields)
{
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "f=%ld t=%lld %s tid=%d enc=%lld cpu=%lld%s\n", frame, at.t_us,
             name, self.tid, trace->id, at.cpu_us, fields);
    put_or_hold(trace, line);
}

void trace_event(struct trace *trace, long frame, const char *name, const char *fields)
{
    last_event = now();
    struct saved saved = enter(trace);
    /* Another thread may have read the clock later and got here first. */
    if (last_event.t_us < trace->latest_us)
        last_event.t_us = trace->latest_us;
    trace->latest_us = last_event.t_us;
    put_record(trace, last_event, frame, name, fields);
    leave(trace, saved);
}

void trace_event_at(struct trace *trace, struct moment at, long frame, const char *name)
{
    struct saved saved = enter(trace);
    put_record(trace, at, frame, name, "");
    leave(trace, saved);
}
