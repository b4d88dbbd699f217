/* Writing lines to the pipe that `slicetime record` reads. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The recorder empties the pipe many times a second. If it is full for this long, it is gone. */
enum { PATIENCE_MS = 2000, ENCODERS_PER_PROCESS = 10000 };

static long long read_clock_us(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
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

long long process_cpu_us(void)
{
    return read_clock_us(CLOCK_PROCESS_CPUTIME_ID);
}

bool trace_open(struct trace *trace)
{
    static atomic_uint count;
    const char *path = getenv("SLICETIME_PIPE");
    /* Holding the read end too means that a write never raises SIGPIPE. */
    *trace = (struct trace){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .fd = path ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1,
        .id = (long long)getpid() * ENCODERS_PER_PROCESS + count++ % ENCODERS_PER_PROCESS,
    };
    return trace->fd >= 0;
}

void trace_close(struct trace *trace)
{
    if (trace->fd >= 0)
        close(trace->fd);
    trace->fd = -1;
}

/* A write of at most PIPE_BUF bytes is never mixed with another process's. */
static void put_line(struct trace *trace, const char *line)
{
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (trace->fd >= 0 && write(trace->fd, line, strlen(line)) < 0) {
        struct pollfd room = {.fd = trace->fd, .events = POLLOUT};
        if (errno != EAGAIN || poll(&room, 1, PATIENCE_MS) == 0) {
            fputs("slicetime: tracing stopped, as nothing reads the trace\n", stderr);
            trace_close(trace);
        }
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void trace_settings(struct trace *trace, const char *settings)
{
    char line[PIPE_BUF];
    snprintf(line, sizeof line, "# slicetime enc=%lld %.4000s\n", trace->id, settings);
    libc.lock(&trace->mutex);
    put_line(trace, line);
    libc.unlock(&trace->mutex);
}

static void put_record(struct trace *trace, struct moment at, long frame, const char *name,
                       const char *fields)
{
    char line[512];
    snprintf(line, sizeof line, "f=%ld t=%lld %s tid=%d enc=%lld cpu=%lld%s\n", frame, at.t_us,
             name, self.tid, trace->id, at.cpu_us, fields);
    put_line(trace, line);
}

void trace_event(struct trace *trace, long frame, const char *name, const char *fields)
{
    /* The clock is read under the lock, so that times never run backwards in the trace. */
    libc.lock(&trace->mutex);
    put_record(trace, now(), frame, name, fields);
    libc.unlock(&trace->mutex);
}

void trace_event_at(struct trace *trace, struct moment at, long frame, const char *name)
{
    libc.lock(&trace->mutex);
    put_record(trace, at, frame, name, "");
    libc.unlock(&trace->mutex);
}
