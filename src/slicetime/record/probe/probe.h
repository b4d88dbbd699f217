/* A preload library that watches libx264 from outside and writes a slicetime trace. */
#pragma once
#define _GNU_SOURCE

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define INTERPOSED __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* One of a thread pool's three job lists. It is trusted only once pool.c has checked it. */
struct job_list {
    void *jobs;
    int capacity, size;
    pthread_mutex_t mutex;
    pthread_cond_t filled, emptied;
};

struct pool {
    struct job_list unused, queued, finished;
};

struct trace {
    pthread_mutex_t mutex;
    int fd;
    long long id;
};

enum mode { CALLS_ONLY, ONE_THREAD, FRAME_THREADS, SLICED_THREADS };

struct encoder {
    struct encoder *next;
    void *handle;
    int (*encode)(void *, void *, int *, void *, void *);
    void (*close)(void *);
    struct trace trace;

    _Atomic enum mode mode;
    struct pool *workers, *lookahead_helpers;
    bool has_lookahead_thread, has_unknown_thread;

    atomic_bool encoding;
    atomic_long frames_dispatched;
    long frames_joined, frames_returned;
    /* Guarded by the mutex of the queued list. */
    long jobs_queued, jobs_taken;
};

struct moment {
    long long t_us, cpu_us;
};

/* What this thread is to an encoder. A hook does nothing on a thread without a role. */
struct role {
    void (*locking)(pthread_mutex_t *);
    void (*unlocking)(pthread_mutex_t *);
    void (*sleeping)(pthread_cond_t *);
    void (*woken)(void);
    void (*ending)(void);
};

struct thread {
    const struct role *role;
    struct encoder *encoder;
    int tid;
};

extern THREAD_LOCAL struct thread self;

/* symbols.c */
extern struct libc {
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*mutex_init)(pthread_mutex_t *, const pthread_mutexattr_t *);
    int (*lock)(pthread_mutex_t *);
    int (*unlock)(pthread_mutex_t *);
    int (*cond_wait)(pthread_cond_t *, pthread_mutex_t *);
} libc;
bool find_libc(void);
void *find_x264(const char *name, void *caller);
void *find_beside(const char *name, void *function);

/* threads.c */
void take_role(const struct role *, struct encoder *);
void watch_opening(struct encoder *);

/* pool.c */
void note_mutex(pthread_mutex_t *);
struct pool *find_pool(const void *thread_argument, const pthread_t *handle);
bool pool_holds(const struct pool *, const void *address);

/* roles.c */
extern const struct role worker_role, lookahead_role;
void begin_call(struct encoder *, const char *fields);
void end_call(bool returned_frame, const char *fields);

/* trace.c */
bool trace_open(struct trace *);
void trace_close(struct trace *);
void trace_settings(struct trace *, const char *settings);
void trace_event(struct trace *, long frame, const char *name, const char *fields);
void trace_event_at(struct trace *, struct moment, long frame, const char *name);
struct moment now(void);
long long process_cpu_us(void);

/* machine.c */
void print_machine(FILE *);
long cpu_quota_percent(const char *memberships, const char *mount);
