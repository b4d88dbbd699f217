/* A script hides the exit status of its encodes, and one that fails at its start is over before the
 * recorder looks. So a process that is asked for x264 tells of its own failure. */
#include "probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only glibc gives a constructor the arguments, and an exit handler the status. */
#ifdef __GLIBC__

static bool asks_for_x264(int count, char **words)
{
    const char *program = program_invocation_short_name;
    if (strncmp(program, "ffmpeg", 6))
        return !strncmp(program, "x264", 4);
    for (int at = 1; at < count; at++)
        if (!strcmp(words[at], "libx264") || !strcmp(words[at], "libx264rgb"))
            return true;
    return false;
}

static void tell_of_failure(int status, void *unused)
{
    char settings[96];
    (void)unused;
    status &= 0xff;
    if (!status)
        return;
    snprintf(settings, sizeof settings, "failed_us=%lld pid=%d status=%d",
             read_clock_us(CLOCK_MONOTONIC), getpid(), status);
    trace_command(settings);
}

__attribute__((constructor)) static void watch_the_exit(int count, char **words)
{
    if (getenv("SLICETIME_PIPE") && asks_for_x264(count, words))
        on_exit(tell_of_failure, NULL);
}

#endif
