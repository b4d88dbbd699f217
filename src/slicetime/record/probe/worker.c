/* A worker: a thread of the encoding pool. */
#include "probe.h"

#include <string.h>

/* Timing a frame's rows takes a system call each, so it is done once in this much CPU time. */
enum { ROW_TIMING_EVERY_US = 40000, MAX_ROWS = 280 };

static THREAD_LOCAL struct job {
    bool held, timing_rows, referenced;
    long frame;
    int rows;
    long long coding_us;
    pthread_cond_t *awaited;
} job;
static THREAD_LOCAL long long next_timing_us, row_ends_us[MAX_ROWS + 1];

static void start_job(long frame)
{
    job = (struct job){.held = true, .frame = frame};
    emit(frame, "slice_start", "");
    row_ends_us[0] = thread_cpu_us();
    job.timing_rows = self.encoder->mode == FRAME_THREADS && row_ends_us[0] >= next_timing_us;
}

/* Each row's CPU time is one digit in base 36, where `a` (ten) is the mean of the rows. */
static void stop_job(void)
{
    char fields[MAX_ROWS + 32] = "";
    long long total_us = job.timing_rows ? row_ends_us[job.rows] - row_ends_us[0] : 0;
    if (total_us > 0) {
        int used = snprintf(fields, sizeof fields, " rows=");
        for (int row = 0; row < job.rows; row++) {
            long long us = row_ends_us[row + 1] - row_ends_us[row];
            long long tenths = (10 * us * job.rows + total_us / 2) / total_us;
            fields[used++] = "0123456789abcdefghijklmnopqrstuvwxyz"[tenths < 35 ? tenths : 35];
        }
        next_timing_us = row_ends_us[0] + ROW_TIMING_EVERY_US;
    }
    if (job.coding_us)
        snprintf(fields, sizeof fields, " coding_cpu=%lld", job.coding_us);
    if (job.referenced && self.encoder->is_static)
        strcat(fields, " referenced=1");
    job.held = false;
    emit(job.frame, "slice_stop", fields);
}

/* x264 reuses a frame's memory, so the latest frame to announce rows there is the one meant. */
static void end_reference_wait(void)
{
    char fields[FIELD_BYTES] = "";
    for (long frame = job.frame - 1; frame >= 0 && job.frame - frame < MAX_THREADS; frame--) {
        if (self.encoder->row_conditions[frame % MAX_THREADS] == job.awaited) {
            snprintf(fields, sizeof fields, " awaited=%ld", frame);
            break;
        }
    }
    end_wait(job.frame, fields);
    job.awaited = NULL;
}

static void locking(pthread_mutex_t *mutex)
{
    if (job.held && mutex == &self.encoder->workers->finished.mutex)
        stop_job();
}

static void unlocking(pthread_mutex_t *mutex)
{
    struct encoder *encoder = self.encoder;
    struct job_list *queue = &encoder->workers->queued;
    if (job.awaited)
        end_reference_wait();
    end_wait(job.frame, "");
    /* Jobs leave the queue in the order they came, so counting them gives the frame. */
    if (mutex == &queue->mutex && encoder->jobs_taken + queue->size < encoder->jobs_queued) {
        long frame = encoder->jobs_taken++ / jobs_per_frame(encoder);
        encoder->row_conditions[frame % MAX_THREADS] = NULL;
        start_job(frame);
    }
}

static void sleeping(pthread_cond_t *condition)
{
    if (job.held && self.encoder->mode == SLICED_THREADS) {
        begin_wait(job.frame, "peer_wait?", "peer_wait.");
    } else if (job.held) {
        begin_wait(job.frame, "ref_wait?", "ref_wait.");
        job.awaited = condition;
    }
}

/* A reference frame wakes its waiters after each row. A slice wakes the caller once it is coded,
 * and then goes on to filter its rows. */
static void waking(pthread_cond_t *condition)
{
    if (job.held && self.encoder->mode == SLICED_THREADS && !job.coding_us)
        job.coding_us = thread_cpu_us() - row_ends_us[0];
    if (!job.held || self.encoder->mode != FRAME_THREADS)
        return;
    self.encoder->row_conditions[job.frame % MAX_THREADS] = condition;
    job.referenced = true;
    job.timing_rows &= job.rows < MAX_ROWS;
    if (job.timing_rows)
        row_ends_us[++job.rows] = thread_cpu_us();
}

static void ending(void)
{
    if (self.encoder->is_static)
        forget_static(self.encoder);
}

const struct role worker_role = {.locking = locking,
                                 .unlocking = unlocking,
                                 .sleeping = sleeping,
                                 .waking = waking,
                                 .ending = ending};
