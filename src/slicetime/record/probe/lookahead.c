/* The lookahead thread, and the helpers that share its cost estimates. */
#include "probe.h"

/* The thread is busy unless it is asleep for want of input or of room for output. */
static THREAD_LOCAL bool busy;
static THREAD_LOCAL long long handed_over_at_cpu_us;

static void become_busy(void)
{
    if (!busy && self.encoder->encoding) {
        busy = true;
        emit(self.encoder->frames_dispatched, "lookahead_start", "");
    }
}

static void become_idle(void)
{
    if (busy)
        emit(self.encoder->frames_dispatched, "lookahead_stop", "");
    busy = false;
}

void print_helpers(char *fields, const struct encoder *encoder)
{
    if (encoder->lookahead_helpers)
        snprintf(fields, FIELD_BYTES / 2, " helpers_cpu=%lld slowest_cpu=%lld",
                 encoder->helpers.total_us, encoder->helpers.slowest_us);
}

static THREAD_LOCAL bool holds_output;

/* A decided group moves to the output while both its list and the output's are locked. */
static void locking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    become_busy();
    if (!encoder->lookahead)
        return;
    if (mutex == &encoder->lookahead->output.mutex) {
        holds_output = true;
    } else if (mutex == &encoder->lookahead->undecided.mutex && holds_output) {
        handed_over_at_cpu_us = thread_cpu_us() + encoder->helpers.total_us;
        encoder->output_is_held = true;
    }
}

static void unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    if (!encoder->lookahead || mutex != &encoder->lookahead->output.mutex)
        return;
    if (encoder->output_is_held) {
        char fields[FIELD_BYTES];
        long long held_us = thread_cpu_us() + encoder->helpers.total_us - handed_over_at_cpu_us;
        print_helpers(fields + snprintf(fields, FIELD_BYTES / 2, " held_cpu=%lld", held_us), encoder);
        emit(encoder->frames_dispatched, "lookahead_group", fields);
    }
    holds_output = encoder->output_is_held = false;
}

static void sleeping(pthread_cond_t *condition)
{
    if (!pool_holds(self.encoder->lookahead_helpers, condition))
        become_idle();
}

const struct role lookahead_role = {.locking = locking,
                                    .unlocking = unlocking,
                                    .sleeping = sleeping,
                                    .woken = become_busy,
                                    .ending = become_idle};

/* An estimate is cut into a band for each helper, and takes as long as its slowest band. */
static void helper_unlocking(pthread_mutex_t *mutex)
{
    static THREAD_LOCAL long long counted_us;
    struct pool *pool = self.encoder->lookahead_helpers;
    struct helpers *helpers = &self.encoder->helpers;
    if (mutex != &pool->finished.mutex)
        return;
    long long band_us = thread_cpu_us() - counted_us;
    counted_us += band_us;
    helpers->total_us += band_us;
    if (band_us > helpers->slowest_band_us)
        helpers->slowest_band_us = band_us;
    if (++helpers->bands == pool->finished.capacity) {
        helpers->slowest_us += helpers->slowest_band_us;
        helpers->bands = helpers->slowest_band_us = 0;
    }
}

const struct role helper_role = {.unlocking = helper_unlocking};
