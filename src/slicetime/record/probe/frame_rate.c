/* Finding the frame rate among x264's parameters, where its place differs by build. */
#include "probe.h"

enum { FIRST_PLACE = 150, LAST_PLACE = 280 };

/* Six small values come before it. Two flags follow, without which two pointers could pass for it. */
static bool is_frame_rate(const unsigned *at)
{
    bool flags = (at[-6] | at[-5] | at[-4] | at[-2] | at[-1] | at[4] | at[5]) <= 1 && at[-3] < 32;
    return flags && at[0] > 1 && at[1] && at[0] / at[1] <= 1000 && at[2] && at[3] >= at[2];
}

/* Nothing, unless it is unmistakable. */
void print_frame_rate(char *text, size_t room, const unsigned *parameters)
{
    const unsigned *found = NULL;
    int matches = 0;
    for (const unsigned *at = parameters + FIRST_PLACE; at < parameters + LAST_PLACE; at++) {
        if (is_frame_rate(at)) {
            found = at;
            matches++;
        }
    }
    if (matches == 1)
        snprintf(text, room, " fps=%u/%u timebase=%u/%u", found[0], found[1], found[2], found[3]);
}
