/* What the caller, the workers and the lookahead have in common. */
#include "probe.h"

void emit(long frame, const char *name, const char *fields)
{
    trace_event(&self.encoder->trace, frame, name, fields);
}

/* A thread may wake many times in one wait, which is over when it lets go of the mutex. */
static THREAD_LOCAL const char *end_of_wait;

void begin_wait(long frame, const char *begin, const char *end)
{
    if (!end_of_wait)
        emit(frame, begin, "");
    end_of_wait = end;
}

void end_wait(long frame, const char *fields)
{
    if (end_of_wait)
        emit(frame, end_of_wait, fields);
    end_of_wait = NULL;
}

int jobs_per_frame(const struct encoder *encoder)
{
    return encoder->mode == SLICED_THREADS ? encoder->worker_count : 1;
}
