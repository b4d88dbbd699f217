/* x264's three public functions, replaced so that each encoder gets a trace. */
#include "probe.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

/* How x264's picture begins, in every build. */
struct picture {
    int type, unused[3];
    int64_t pts;
};

/* Many times the size of x264's parameters, whose layout is never needed. */
enum { PARAMETER_BYTES = 1 << 16 };

static struct encoder *encoders;
static pthread_mutex_t encoders_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct encoder *find_encoder(void *handle, bool remove)
{
    libc.lock(&encoders_mutex);
    struct encoder **link = &encoders;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct encoder *found = *link;
    if (found && remove)
        *link = found->next;
    libc.unlock(&encoders_mutex);
    return found;
}

static void add_encoder(struct encoder *encoder)
{
    libc.lock(&encoders_mutex);
    encoder->next = encoders;
    encoders = encoder;
    libc.unlock(&encoders_mutex);
}

/* The resolution and then key=value pairs, or NULL. The caller frees it. */
static char *options_in_effect(struct encoder *encoder)
{
    void (*get_parameters)(void *, void *) =
        find_beside("x264_encoder_parameters", encoder->encode);
    char *(*to_text)(void *, int) = find_beside("x264_param2string", encoder->encode);
    void *parameters = calloc(1, PARAMETER_BYTES);
    char *options = NULL;
    if (get_parameters && to_text && parameters) {
        get_parameters(encoder->handle, parameters);
        options = to_text(parameters, true);
    }
    free(parameters);
    return options;
}

static enum mode mode_of(const struct encoder *encoder, const char *options)
{
    const char *threads = options ? strstr(options, " threads=") : NULL;
    int pool_size = encoder->workers ? encoder->workers->queued.capacity : 1;
    if (!threads || encoder->has_unknown_thread || atoi(strchr(threads, '=') + 1) != pool_size)
        return CALLS_ONLY;
    if (!encoder->workers)
        return ONE_THREAD;
    return strstr(options, " sliced_threads=1") ? SLICED_THREADS : FRAME_THREADS;
}

static void write_settings(struct encoder *encoder, int build, const char *options)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    fprintf(out, "build=%d pid=%d", build, getpid());
    print_affinity(out);
    if (encoder->mode == CALLS_ONLY)
        fputs(" probe=calls note=\"only this x264's calls could be followed\"", out);
    else
        fprintf(out, " probe=threads lookahead_thread=%d", encoder->has_lookahead_thread);
    if (encoder->mode == ONE_THREAD)
        fputs(" note=\"with one thread, a slice includes the lookahead and rate control\"", out);
    if (options)
        fprintf(out, " resolution=%s", options);
    fclose(out);
    trace_settings(&encoder->trace, text);
    free(text);
}

static void *open_encoder(const char *name, int build, void *parameters, void *caller)
{
    void *(*real_open)(void *) = find_x264(name, caller);
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!real_open || !encoder || !trace_open(&encoder->trace)) {
        free(encoder);
        return real_open ? real_open(parameters) : NULL;
    }
    encoder->encode = find_beside("x264_encoder_encode", real_open);
    encoder->close = find_beside("x264_encoder_close", real_open);
    watch_opening(encoder);
    encoder->handle = real_open(parameters);
    watch_opening(NULL);
    if (!encoder->handle) {
        /* Not freed: a failed x264 leaves its threads running, and they point to it. */
        trace_close(&encoder->trace);
        return NULL;
    }
    char *options = options_in_effect(encoder);
    encoder->mode = mode_of(encoder, options);
    write_settings(encoder, build, options);
    free(options);
    add_encoder(encoder);
    return encoder->handle;
}

/* The build number is part of the function's name, so there is one for each of 120 to 199. */
#define OPEN(build)                                                                                \
    INTERPOSED void *x264_encoder_open_##build(void *parameters)                                   \
    {                                                                                              \
        return open_encoder(__func__, build, parameters, CALLER);                                  \
    }
#define OPEN_TEN(tens)                                                                             \
    OPEN(tens##0) OPEN(tens##1) OPEN(tens##2) OPEN(tens##3) OPEN(tens##4)                          \
    OPEN(tens##5) OPEN(tens##6) OPEN(tens##7) OPEN(tens##8) OPEN(tens##9)
OPEN_TEN(12) OPEN_TEN(13) OPEN_TEN(14) OPEN_TEN(15)
OPEN_TEN(16) OPEN_TEN(17) OPEN_TEN(18) OPEN_TEN(19)

static const char *type_name(int type)
{
    static const char *const names[] = {"IDR", "I", "P", "Bref", "B"};
    return type >= 1 && type <= 5 ? names[type - 1] : "unknown";
}

INTERPOSED int x264_encoder_encode(void *handle, void *units, int *unit_count, struct picture *in,
                                   struct picture *out)
{
    struct encoder *encoder = find_encoder(handle, false);
    if (!encoder) {
        int (*encode)(void *, void *, int *, void *, void *) = find_x264(__func__, CALLER);
        return encode(handle, units, unit_count, in, out);
    }
    char fields[96];
    int used = snprintf(fields, sizeof fields, " process_cpu=%lld", process_cpu_us());
    if (in)
        snprintf(fields + used, sizeof fields - used, " pts=%lld", (long long)in->pts);
    begin_call(encoder, fields);

    int bytes = encoder->encode(handle, units, unit_count, in, out);

    if (bytes > 0)
        snprintf(fields, sizeof fields, " pts=%lld type=%s bytes=%d", (long long)out->pts,
                 type_name(out->type), bytes);
    end_call(bytes > 0, fields);
    return bytes;
}

INTERPOSED void x264_encoder_close(void *handle)
{
    struct encoder *encoder = find_encoder(handle, true);
    if (!encoder) {
        void (*real_close)(void *) = find_x264(__func__, CALLER);
        real_close(handle);
        return;
    }
    encoder->encoding = false;
    encoder->close(handle);
    trace_close(&encoder->trace);
    free(encoder);
}
