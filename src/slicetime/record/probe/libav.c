/* Stand-ins for FFmpeg's libraries, which time what a thread does between its calls to x264.
 * Before FFmpeg 7, one thread does it all, and nothing outside the process can tell it apart. */
#include "probe.h"

#include <string.h>

enum part { DECODE, VIDEO_FILTERS, AUDIO, READ, WRITE, PARTS, UNTIMED = PARTS };
enum { REPORT_EVERY_US = 500000, MEDIA_AUDIO = 1 };
_Static_assert((int)PARTS == LIBAV_PARTS, "an encoder keeps a total for each part");

/* How these structures have begun since FFmpeg 3. */
struct codec {
    void *class;
    int log_level_offset, media;
};
struct filter {
    void *class;
    const char *const *name;
};
struct graph {
    void *class;
    struct filter **filters;
    unsigned count;
};

static THREAD_LOCAL long long spent_us[PARTS];
static THREAD_LOCAL bool timing;
/* On any thread, as FFmpeg 6.1 and later decode on their own. */
static atomic_long pictures_decoded;

static enum part decoding(const struct codec *codec)
{
    return codec->media == MEDIA_AUDIO ? AUDIO : DECODE;
}

static enum part encoding(const struct codec *codec)
{
    return codec->media == MEDIA_AUDIO ? AUDIO : UNTIMED;
}

/* Sources and sinks are `buffer` and `buffersink`, and for audio `abuffer` and `abuffersink`. */
static enum part filtering(const struct filter *filter)
{
    return **filter->name == 'a' ? AUDIO : VIDEO_FILTERS;
}

static enum part running_graph(const struct graph *graph)
{
    bool audio = false, video = false;
    for (unsigned n = 0; n < graph->count; n++) {
        audio |= !strcmp(*graph->filters[n]->name, "abuffersink");
        video |= !strcmp(*graph->filters[n]->name, "buffersink");
    }
    return audio == video ? UNTIMED : audio ? AUDIO : VIDEO_FILTERS;
}

/* None of them has more than three arguments, and all of those are pointers or integers. */
typedef int libav_function(void *, void *, intptr_t);

static int timed(libav_function *real, enum part part, void *first, void *second, intptr_t third)
{
    if (timing || part == UNTIMED)
        return real(first, second, third);
    long long start_us = read_clock_us(CLOCK_MONOTONIC);
    timing = true;
    int result = real(first, second, third);
    timing = false;
    spent_us[part] += read_clock_us(CLOCK_MONOTONIC) - start_us;
    return result;
}

#define FUNCTIONS(X)                                                                               \
    X(avcodec_send_packet, decoding(first))                                                        \
    X(avcodec_receive_frame, decoding(first))                                                      \
    X(avcodec_send_frame, encoding(first))                                                         \
    X(avcodec_receive_packet, encoding(first))                                                     \
    X(av_buffersrc_add_frame_flags, filtering(first))                                              \
    X(av_buffersrc_write_frame, filtering(first))                                                  \
    X(av_buffersink_get_frame_flags, filtering(first))                                             \
    X(av_buffersink_get_frame, filtering(first))                                                   \
    X(avfilter_graph_request_oldest, running_graph(first))                                         \
    X(av_read_frame, READ)                                                                         \
    X(av_interleaved_write_frame, WRITE)                                                           \
    X(av_write_frame, WRITE)

#define DEFINE(name, part)                                                                         \
    static void *_Atomic real_##name;                                                              \
    static int timed_##name(void *first, void *second, intptr_t third)                             \
    {                                                                                              \
        int own = first ? part : UNTIMED;                                                          \
        int result = timed(real_##name, own, first, second, third);                                \
        if (!result && own == DECODE && !strcmp(#name, "avcodec_receive_frame"))                   \
            pictures_decoded++;                                                                    \
        return result;                                                                             \
    }
FUNCTIONS(DEFINE)

/* With a NULL `real`, it only tells whether there is one. A second copy of FFmpeg gets none. */
void *libav_stand_in(const char *wanted, void *real)
{
#define MATCH(name, part)                                                                          \
    if (!strcmp(wanted, #name))                                                                    \
        return !real || claim(&real_##name, real) ? timed_##name : NULL;
    FUNCTIONS(MATCH)
    return NULL;
}

/* The totals since the encoder's first call, now and then and when it flushes. */
void report_application(struct encoder *encoder, bool flushing)
{
    struct libav_times *times = &encoder->libav;
    if (!encoder->encoding)
        memcpy(times->before_us, spent_us, sizeof spent_us);
    bool is_due = last_event.t_us >= times->due_us || flushing;
    bool is_timed = memcmp(times->before_us, spent_us, sizeof spent_us);
    if (!is_due || times->flushed || encoder->trace.held || !encoder->encoding)
        return;
    static const char *const names[] = {"decode", "video_filters", "audio", "read", "write"};
    char text[3 * FIELD_BYTES];
    int used = snprintf(text, sizeof text, "app_pictures=%ld app_repeats=%ld app_decoded=%ld",
                        encoder->pictures, encoder->repeats, (long)pictures_decoded);
    if (is_timed)
        used += snprintf(text + used, sizeof text - used, " app_until_us=%lld",
                         read_clock_us(CLOCK_MONOTONIC));
    for (int part = 0; is_timed && part < PARTS; part++)
        used += snprintf(text + used, sizeof text - used, " app_%s_us=%lld", names[part],
                         spent_us[part] - times->before_us[part]);
    if (is_timed || !encoder->is_static)
        trace_settings(&encoder->trace, text);
    times->due_us = last_event.t_us + REPORT_EVERY_US;
    times->flushed = flushing;
}
