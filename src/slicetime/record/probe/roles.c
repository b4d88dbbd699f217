/* What a lock, an unlock or a sleep means, on each kind of thread. */
#include "probe.h"

static void emit(long frame, const char *name)
{
    trace_event(&self.encoder->trace, frame, name, "");
}

/* A thread may wake many times in one wait, which is over when it lets go of the mutex. */
static THREAD_LOCAL const char *end_of_wait;

static void begin_wait(long frame, const char *begin, const char *end)
{
    if (!end_of_wait)
        emit(frame, begin);
    end_of_wait = end;
}

static void end_wait(long frame)
{
    if (end_of_wait)
        emit(frame, end_of_wait);
    end_of_wait = NULL;
}

static int jobs_per_frame(const struct encoder *encoder)
{
    return encoder->mode == SLICED_THREADS ? encoder->workers->queued.capacity : 1;
}

/* The caller: the application's thread, while it is inside x264_encoder_encode. */

static THREAD_LOCAL struct call {
    bool copied, collected_job;
    struct moment copied_at;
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
        emit(frame, "prolog_cp");
        if (encoder->mode == ONE_THREAD)
            call.copied_at = now();
    }
    if (!pool)
        return;
    if (mutex == &pool->unused.mutex) {
        /* The unused list is also where a collected job is put back. */
        if (!call.collected_job && !call.jobs_queued)
            emit(frame, "prolog_rc");
        call.collected_job = false;
    } else if (mutex == &pool->queued.mutex && !call.jobs_queued) {
        emit(encoder->frames_dispatched++, "thread_create");
    } else if (mutex == &pool->finished.mutex) {
        call.collected_job = true;
        if (encoder->mode == FRAME_THREADS)
            emit(encoder->frames_joined, "join?");
    } else if (joining_slices(encoder) && !call.slices_joined) {
        emit(encoder->frames_joined, "join?");
    }
}

static void caller_unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    struct pool *pool = encoder->workers;
    end_wait(encoder->frames_dispatched);
    if (!pool)
        return;
    if (mutex == &pool->queued.mutex) {
        call.jobs_queued++;
        encoder->jobs_queued++;
    } else if (mutex == &pool->finished.mutex && encoder->mode == FRAME_THREADS) {
        emit(encoder->frames_joined++, "join.");
    } else if (joining_slices(encoder) && ++call.slices_joined == call.jobs_queued) {
        /* Each slice is joined on its worker's own mutex. */
        emit(encoder->frames_joined++, "join.");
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

static const struct role caller_role = {
    .locking = caller_locking, .unlocking = caller_unlocking, .sleeping = caller_sleeping};

void begin_call(struct encoder *encoder, const char *fields)
{
    take_role(&caller_role, encoder);
    call = (struct call){0};
    trace_event(&encoder->trace, encoder->frames_dispatched, "encode_start", fields);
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
        emit(encoder->frames_returned, "stop");
    }
    if (returned_frame)
        trace_event(&encoder->trace, encoder->frames_returned++, "encode_stop", fields);
    else
        emit(encoder->frames_dispatched, "encode_empty");
    if (encoder->mode == ONE_THREAD || encoder->mode == CALLS_ONLY)
        encoder->frames_dispatched = encoder->frames_returned;
    take_role(NULL, NULL);
}

/* A worker: a thread of the encoding pool. */

static THREAD_LOCAL struct job {
    bool held;
    long frame;
} job;

static void worker_locking(pthread_mutex_t *mutex)
{
    if (job.held && mutex == &self.encoder->workers->finished.mutex) {
        job.held = false;
        emit(job.frame, "slice_stop");
    }
}

static void worker_unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    struct job_list *queue = &encoder->workers->queued;
    end_wait(job.frame);
    /* Jobs leave the queue in the order they came, so counting them gives the frame. */
    if (mutex == &queue->mutex && encoder->jobs_taken + queue->size < encoder->jobs_queued) {
        job = (struct job){true, encoder->jobs_taken++ / jobs_per_frame(encoder)};
        emit(job.frame, "slice_start");
    }
}

static void worker_sleeping(pthread_cond_t *condition)
{
    (void)condition;
    if (job.held && self.encoder->mode == SLICED_THREADS)
        begin_wait(job.frame, "peer_wait?", "peer_wait.");
    else if (job.held)
        begin_wait(job.frame, "ref_wait?", "ref_wait.");
}

const struct role worker_role = {
    .locking = worker_locking, .unlocking = worker_unlocking, .sleeping = worker_sleeping};

/* The lookahead thread: busy unless it is asleep for want of input or of room for output. */

static THREAD_LOCAL bool looking_ahead;

static void lookahead_busy(void)
{
    if (!looking_ahead && self.encoder->encoding) {
        looking_ahead = true;
        emit(self.encoder->frames_dispatched, "lookahead_start");
    }
}

static void lookahead_idle(void)
{
    if (looking_ahead)
        emit(self.encoder->frames_dispatched, "lookahead_stop");
    looking_ahead = false;
}

static void lookahead_locking(pthread_mutex_t *mutex)
{
    (void)mutex;
    lookahead_busy();
}

static void lookahead_sleeping(pthread_cond_t *condition)
{
    if (!pool_holds(self.encoder->lookahead_helpers, condition))
        lookahead_idle();
}

const struct role lookahead_role = {.locking = lookahead_locking,
                                    .sleeping = lookahead_sleeping,
                                    .woken = lookahead_busy,
                                    .ending = lookahead_idle};
