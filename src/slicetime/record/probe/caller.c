/* The caller: the application's thread, while it is inside x264_encoder_encode. */
#include "probe.h"

#include <string.h>

static THREAD_LOCAL struct call {
    bool copied, collected_job, took_group;
    struct moment copied_at;
    long long decided_cpu_us;
    int jobs_queued, slices_joined;
} call;

static bool joining_slices(const struct encoder *encoder)
{
    return encoder->mode == SLICED_THREADS && call.jobs_queued == jobs_per_frame(encoder) &&
           call.slices_joined < call.jobs_queued;
}

static void caller_locking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    struct pool *pool = encoder->workers;
    long frame = encoder->frames_dispatched;
    if (!call.copied) {
        call.copied = true;
        emit(frame, "prolog_cp", "");
        if (encoder->mode == ONE_THREAD)
            call.copied_at = now();
    }
    if (!pool)
        return;
    if (encoder->lookahead && mutex == &encoder->lookahead->output.mutex) {
        /* After a keyframe, the lookahead works on while it holds this mutex. */
        if (encoder->output_is_held)
            begin_wait(frame, "lookahead_wait?", "lookahead_wait.");
    } else if (mutex == &pool->unused.mutex) {
        /* The unused list is also where a collected job is put back. */
        if (!call.collected_job && !call.jobs_queued) {
            char fields[FIELD_BYTES] = "";
            if (!encoder->has_lookahead_thread)
                print_helpers(fields, encoder);
            if (encoder->is_static)
                strcat(fields, call.took_group ? " grouped=1" : " grouped=0");
            emit(frame, "prolog_rc", fields);
        }
        call.collected_job = false;
    } else if (mutex == &pool->queued.mutex && !call.jobs_queued) {
        emit(encoder->frames_dispatched++, "thread_create", "");
    } else if (mutex == &pool->finished.mutex) {
        call.collected_job = true;
        if (encoder->mode == FRAME_THREADS)
            emit(encoder->frames_joined, "join?", "");
    } else if (joining_slices(encoder) && !call.slices_joined) {
        emit(encoder->frames_joined, "join?", "");
    }
}

static void caller_unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    struct pool *pool = encoder->workers;
    end_wait(encoder->frames_dispatched, "");
    if (!pool)
        return;
    if (mutex == &pool->queued.mutex) {
        call.jobs_queued++;
        encoder->jobs_queued++;
    } else if (mutex == &pool->finished.mutex && encoder->mode == FRAME_THREADS) {
        emit(encoder->frames_joined++, "join.", "");
    } else if (joining_slices(encoder) && ++call.slices_joined == call.jobs_queued) {
        /* Each slice is joined on its worker's own mutex. */
        emit(encoder->frames_joined++, "join.", "");
    }
}

static void caller_sleeping(pthread_cond_t *condition)
{
    struct encoder *encoder = self.encoder;
    if (call.jobs_queued)
        return;
    if (!pool_holds(encoder->workers, condition))
        begin_wait(encoder->frames_dispatched, "lookahead_wait?", "lookahead_wait.");
    else if (encoder->mode == SLICED_THREADS)
        begin_wait(encoder->frames_dispatched, "filter_wait?", "filter_wait.");
}

/* With one thread, the last broadcast of a call comes when the lookahead hands over a group. */
static void caller_waking(pthread_cond_t *condition)
{
    if (self.encoder->lookahead && condition == &self.encoder->lookahead->output.emptied)
        call.took_group = true;
    if (self.encoder->mode == ONE_THREAD)
        call.decided_cpu_us = thread_cpu_us() - call.copied_at.cpu_us;
}

const struct role caller_role = {.locking = caller_locking,
                                        .unlocking = caller_unlocking,
                                        .sleeping = caller_sleeping,
                                        .waking = caller_waking};

void begin_call(const struct role *role, struct encoder *encoder, const char *fields)
{
    char all[2 * FIELD_BYTES];
    snprintf(all, sizeof all, " process_cpu=%lld%s", read_clock_us(CLOCK_PROCESS_CPUTIME_ID), fields);
    take_role(role, encoder);
    call = (struct call){.copied = encoder->is_static};
    emit(encoder->frames_dispatched, "encode_start", all);
    if (call.copied)
        emit(encoder->frames_dispatched, "prolog_cp", "");
    encoder->encoding = true;
    if (encoder->mode == ONE_THREAD)
        call.copied_at = now();
}

void end_call(bool returned_frame, const char *fields)
{
    struct encoder *encoder = self.encoder;
    if (returned_frame && encoder->mode == ONE_THREAD) {
        /* Only now is it known that this call did more than fill the lookahead. */
        trace_event_at(&encoder->trace, call.copied_at, encoder->frames_returned, "start");
        char decided[FIELD_BYTES];
        snprintf(decided, sizeof decided, " lookahead_cpu=%lld", call.decided_cpu_us);
        emit(encoder->frames_returned, "stop", decided);
    }
    if (returned_frame)
        trace_event(&encoder->trace, encoder->frames_returned++, "encode_stop", fields);
    else
        emit(encoder->frames_dispatched, "encode_empty", "");
    if (encoder->mode == ONE_THREAD || encoder->mode == CALLS_ONLY)
        encoder->frames_dispatched = encoder->frames_returned;
    take_role(NULL, NULL);
}
