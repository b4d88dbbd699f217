/* Reading the pictures that go into a shared x264 and come out. */
#include "probe.h"

#include <stdlib.h>
#include <string.h>

/* How x264's picture begins. What follows `pts` is so since long before OLDEST_BUILD. */
struct picture {
    int type, unused[3];
    int64_t pts, dts;
    void *parameters;
    int colour_space, plane_count, strides[4];
    const unsigned char *planes[4];
};

enum { OLDEST_BUILD = 148, SAMPLED_ROWS = 12 };

int64_t pts_of(const struct picture *picture)
{
    return picture->pts;
}

const char *type_of(const struct picture *picture)
{
    static const char *const names[] = {"IDR", "I", "P", "Bref", "B"};
    return picture->type >= 1 && picture->type <= 5 ? names[picture->type - 1] : "unknown";
}

/* A repeat equals the picture before it in a few rows, all of which x264 is about to read. */
void count_picture(struct encoder *encoder, const struct picture *picture)
{
    encoder->pictures++;
    if (encoder->build < OLDEST_BUILD || !picture->planes[0] ||
        (unsigned)abs(picture->strides[0]) < encoder->width || !encoder->height)
        return;
    uint64_t digest = 1, word;
    for (int sample = 0; sample < SAMPLED_ROWS; sample++) {
        ptrdiff_t row = encoder->height * (2 * sample + 1) / (2 * SAMPLED_ROWS);
        const unsigned char *pixels = picture->planes[0] + row * picture->strides[0];
        for (unsigned x = 0; x + sizeof word <= encoder->width; x += sizeof word) {
            memcpy(&word, pixels + x, sizeof word);
            digest = (digest ^ word ^ digest >> 32) * 0x9E3779B97F4A7C15;
        }
    }
    encoder->repeats += digest == encoder->last_picture;
    encoder->last_picture = digest;
}
