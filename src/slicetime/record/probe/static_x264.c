/* An x264 that is linked in statically. It has no symbol to replace, so it is known only by its
 * thread pool, and a call begins when a picture reaches the lookahead's queue. */
#include "probe.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENCODERS = 64 };
/* How far the lookahead's flag for the end of the input lies before its lists. */
enum { FLUSH_FLAG_BYTES = 32 };

/* They are never freed, so any thread may read one without a lock. */
static struct encoder *_Atomic encoders[MAX_ENCODERS];
static atomic_int slots_used;
static THREAD_LOCAL struct encoder *last_opened;
static THREAD_LOCAL bool awaits_room;

static struct encoder *new_encoder(void)
{
    struct encoder *encoder = is_recording() ? calloc(1, sizeof *encoder) : NULL;
    for (int slot = 0; encoder && slot < MAX_ENCODERS; slot++) {
        if (claim((void *_Atomic *)&encoders[slot], encoder)) {
            slots_used += slot >= slots_used;
            /* Other libraries have such pools too. Nothing is written until x264 names itself. */
            trace_open(&encoder->trace, true);
            encoder->is_static = true;
            encoder->mode = FRAME_THREADS;
            return last_opened = encoder;
        }
    }
    free(encoder);
    return NULL;
}

void forget_static(struct encoder *encoder)
{
    encoder->mode = CALLS_ONLY;
    for (int slot = 0; slot < MAX_ENCODERS; slot++)
        if (encoders[slot] == encoder)
            encoders[slot] = NULL;
}

/* The encoder that a new thread belongs to, given the one that this thread was opening. */
struct encoder *static_owner(struct encoder *opening, void *argument, const pthread_t *handle)
{
    struct pool *pool = find_pool(argument, handle);
    if (!pool) {
        bool is_next = opening && opening->lookahead && !opening->has_lookahead_thread;
        return is_next && find_lookahead(handle) == opening->lookahead ? opening : NULL;
    }
    if (!is_first_in_pool(argument, handle))
        return opening;
    if (opening && !opening->lookahead_helpers && !opening->lookahead)
        return opening;
    /* A pool of one is the x264 program's reader of input. */
    return pool->queued.capacity > 1 ? new_encoder() : NULL;
}

/* A job's argument begins with the public parameters, of which these come first. */
static void announce_size(struct encoder *encoder)
{
    struct job {
        void *function;
        const unsigned *parameters;
    } **jobs = encoder->workers->queued.jobs;
    const unsigned *parameters = jobs[0]->parameters;
    char text[FIELD_BYTES];
    if (parameters[THREADS] != (unsigned)encoder->worker_count)
        return;
    int used = snprintf(text, sizeof text, "resolution=%ux%u simd=%u csp=%u", parameters[WIDTH],
                        parameters[HEIGHT], parameters[SIMD], parameters[COLOUR_SPACE]);
    print_frame_rate(text + used, sizeof text - used, parameters);
    trace_settings(&encoder->trace, text);
}

static void unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    if (mutex == &encoder->workers->queued.mutex && !encoder->jobs_queued) {
        if (encoder->build)
            announce_size(encoder);
        else
            forget_static(encoder);
    }
    caller_role.unlocking(mutex);
    if (encoder->frames_joined > encoder->frames_returned)
        end_call(true, "");
}

/* A call that returns no frame has no visible end, so the application's waits come here too. */
static void sleeping(pthread_cond_t *condition)
{
    struct encoder *encoder = self.encoder;
    if (pool_holds(encoder->workers, condition) || pool_holds(encoder->lookahead_helpers, condition) ||
        pool_holds((struct pool *)encoder->lookahead, condition))
        caller_role.sleeping(condition);
}

static void locking(pthread_mutex_t *mutex)
{
    caller_role.locking(mutex);
}

static void waking(pthread_cond_t *condition)
{
    caller_role.waking(condition);
}

static const struct role static_caller_role = {
    .locking = locking, .unlocking = unlocking, .sleeping = sleeping, .waking = waking};

static void begin_static_call(struct encoder *encoder)
{
    bool flushing = *((volatile char *)encoder->lookahead - FLUSH_FLAG_BYTES) == 1;
    if (flushing && encoder->frames_returned == encoder->pictures)
        return;
    if (self.role)
        trace_event_at(&self.encoder->trace, last_event, self.encoder->frames_dispatched,
                       "encode_empty");
    char fields[FIELD_BYTES] = "";
    if (!flushing)
        snprintf(fields, sizeof fields, " pictures=%ld", ++encoder->pictures);
    report_application(encoder, flushing);
    begin_call(&static_caller_role, encoder, fields);
}

/* Every thread's waits and broadcasts come here, to see whether they begin a call. */
void watch_for_call(pthread_cond_t *condition)
{
    if (self.in_probe || (self.role && self.role != &static_caller_role))
        return;
    for (int slot = 0; slot < slots_used; slot++) {
        struct encoder *encoder = encoders[slot];
        struct lookahead *lists = encoder ? encoder->lookahead : NULL;
        if (!lists)
            continue;
        bool no_room = condition == &lists->input.emptied;
        if (no_room || condition == &lists->input.filled || condition == &lists->undecided.filled) {
            if (!awaits_room)
                begin_static_call(encoder);
            awaits_room = no_room;
        }
    }
}

/* x264 prints its build and its options into the stream's header. */
static void notice_header(const char *format, const char *text)
{
    static const char opening[] = "x264 - core ", options[] = " - options: ";
    if (strncmp(format, opening, sizeof opening - 1) || !strstr(text, options))
        return;
    struct encoder *encoder = self.role ? self.encoder : last_opened;
    if (!encoder || !encoder->is_static || encoder->build || encoder->mode == CALLS_ONLY)
        return;
    encoder->build = atoi(text + sizeof opening - 1);
    encoder->mode = strstr(text, " sliced_threads=1") ? SLICED_THREADS : FRAME_THREADS;
    write_settings(encoder, strstr(text, options) + sizeof options - 1);
}

/* Named apart from their symbols, which the C library's headers may define as macros. */
INTERPOSED int print_plainly(char *, const char *, ...) __asm__("sprintf");
int print_plainly(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsprintf(text, format, arguments);
    va_end(arguments);
    notice_header(format, text);
    return length;
}

#ifdef __GLIBC__
int __vsprintf_chk(char *, int, size_t, const char *, va_list);
INTERPOSED int print_checked(char *, int, size_t, const char *, ...) __asm__("__sprintf_chk");
int print_checked(char *text, int flag, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vsprintf_chk(text, flag, room, format, arguments);
    va_end(arguments);
    notice_header(format, text);
    return length;
}
#endif
