/* A preload library that watches x264 from outside and writes a slicetime trace. */
#pragma once
#define _GNU_SOURCE

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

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

/* The lookahead's lists of pictures, which are laid out like a pool's. */
struct lookahead {
    struct job_list input, undecided, output;
};

/* The lookahead helpers' CPU time so far. Guarded by the mutex of their finished list. */
struct helpers {
    long long total_us, slowest_us, slowest_band_us;
    int bands;
};

struct trace {
    pthread_mutex_t mutex;
    long long id, latest_us;
    /* Lines wait here until the encoder is known to be x264. */
    char *held;
    size_t held_bytes;
};

enum { MAX_THREADS = 128, FIELD_BYTES = 160, LIBAV_PARTS = 5 };

struct libav_times {
    long long before_us[LIBAV_PARTS], due_us;
    bool flushed;
};

/* x264's public parameters begin with these, as 32-bit words. */
enum parameter { SIMD, THREADS, WIDTH = 7, HEIGHT, COLOUR_SPACE };

enum mode { CALLS_ONLY, ONE_THREAD, FRAME_THREADS, SLICED_THREADS };

struct encoder {
    struct encoder *next;
    void *handle, *open;
    int build, pid, worker_count;
    bool is_static;
    struct trace trace;

    _Atomic enum mode mode;
    struct pool *workers, *lookahead_helpers;
    struct lookahead *_Atomic lookahead;
    bool has_lookahead_thread, has_unknown_thread;

    struct helpers helpers;
    struct libav_times libav;
    /* The condition on which each recent frame announces its finished rows. */
    pthread_cond_t *_Atomic row_conditions[MAX_THREADS];

    atomic_bool encoding, output_is_held;
    atomic_long frames_dispatched;
    long pictures, repeats, frames_joined, frames_returned;
    unsigned width, height;
    uint64_t last_picture;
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
    void (*waking)(pthread_cond_t *);
    void (*ending)(void);
};

struct thread {
    const struct role *role;
    struct encoder *encoder;
    int tid, in_probe;
};

extern THREAD_LOCAL struct thread self;

/* symbols.c */
extern struct libc {
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*mutex_init)(pthread_mutex_t *, const pthread_mutexattr_t *);
    int (*lock)(pthread_mutex_t *);
    int (*unlock)(pthread_mutex_t *);
    int (*cond_broadcast)(pthread_cond_t *);
    int (*cond_wait)(pthread_cond_t *, pthread_mutex_t *);
} libc;
typedef void *lookup(void *, const char *);
lookup *libc_dlsym(void);
bool find_libc(void);
bool is_own(void *function);
bool is_x264_name(const char *name);
void *find_beside(const char *name, void *function);

/* imports.c */
void redirect_new_imports(void *loaded_by);
bool claim(void *_Atomic *slot, void *value);

/* api.c and libav.c */
void *x264_stand_in(const char *name, void *real);
void *libav_stand_in(const char *name, void *real);
void report_application(struct encoder *, bool flushing);

/* pictures.c */
struct picture;
int64_t pts_of(const struct picture *);
const char *type_of(const struct picture *);
void count_picture(struct encoder *, const struct picture *);

/* static_x264.c */
struct encoder *static_owner(struct encoder *opening, void *argument, const pthread_t *handle);
void watch_for_call(pthread_cond_t *);
void forget_static(struct encoder *);

/* threads.c */
void take_role(const struct role *, struct encoder *);
void watch_opening(struct encoder *);
bool is_opening(void);

/* pool.c */
void note_mutex(pthread_mutex_t *);
struct pool *find_pool(const void *thread_argument, const pthread_t *handle);
bool is_first_in_pool(const void *thread_argument, const pthread_t *handle);
struct lookahead *newest_lists(void);
bool follow_pool_header(const struct lookahead *);
struct lookahead *find_lookahead(const pthread_t *handle);
bool pool_holds(const struct pool *, const void *address);

/* roles.c */
void emit(long frame, const char *name, const char *fields);
void begin_wait(long frame, const char *begin, const char *end);
void end_wait(long frame, const char *fields);
int jobs_per_frame(const struct encoder *);

/* caller.c, worker.c and lookahead.c */
extern const struct role caller_role, worker_role, lookahead_role, helper_role;
void begin_call(const struct role *, struct encoder *, const char *fields);
void end_call(bool returned_frame, const char *fields);
void print_helpers(char *fields, const struct encoder *);

/* frame_rate.c */
void print_frame_rate(char *text, size_t room, const unsigned *parameters);

/* settings.c */
void write_settings(struct encoder *, const char *options);

/* trace.c */
extern THREAD_LOCAL struct moment last_event;
bool is_recording(void);
void trace_open(struct trace *, bool held);
void trace_settings(struct trace *, const char *settings);
void trace_command(const char *settings);
void trace_event(struct trace *, long frame, const char *name, const char *fields);
void trace_event_at(struct trace *, struct moment, long frame, const char *name);
struct moment now(void);
long long thread_cpu_us(void);
long long read_clock_us(clockid_t);
