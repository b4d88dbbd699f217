/* Recognising x264's thread pool, which is private to it, from how it is set up. */
#include "probe.h"

struct pool_header {
    int exiting, thread_count;
    pthread_t *handles;
};

/* Older builds keep a function and its argument between the header and the lists. */
enum { MAX_HEADER_BYTES = sizeof(struct pool_header) + 2 * sizeof(void *) };

static THREAD_LOCAL pthread_mutex_t *last_mutexes[3];

void note_mutex(pthread_mutex_t *mutex)
{
    last_mutexes[0] = last_mutexes[1];
    last_mutexes[1] = last_mutexes[2];
    last_mutexes[2] = mutex;
}

/* The job lists of the pool that a new thread belongs to, or NULL if it is not in a pool. */
struct pool *find_pool(const void *thread_argument, const pthread_t *handle)
{
    uintptr_t lists = (uintptr_t)last_mutexes[0] - offsetof(struct job_list, mutex);
    uintptr_t header_bytes = lists - (uintptr_t)thread_argument;
    struct pool *pool = (struct pool *)lists;
    /* Addresses first: nothing is read until it is known to be part of one structure. */
    if (!last_mutexes[0] || header_bytes < sizeof(struct pool_header) ||
        header_bytes > MAX_HEADER_BYTES || last_mutexes[1] != &pool->queued.mutex ||
        last_mutexes[2] != &pool->finished.mutex)
        return NULL;

    const struct pool_header *header = thread_argument;
    int count = header->thread_count;
    bool is_pool = handle >= header->handles && handle < header->handles + count &&
                   pool->unused.capacity == count && pool->unused.size == count &&
                   pool->queued.capacity == count && pool->finished.capacity == count;
    return is_pool ? pool : NULL;
}

/* The three lists whose mutexes this thread set up last, if they are side by side. */
struct lookahead *newest_lists(void)
{
    uintptr_t start = (uintptr_t)last_mutexes[0] - offsetof(struct job_list, mutex);
    struct lookahead *lists = (struct lookahead *)start;
    bool found = last_mutexes[0] && last_mutexes[1] == &lists->undecided.mutex &&
                 last_mutexes[2] == &lists->output.mutex;
    return found ? lists : NULL;
}

/* Whether a pool's header, with its count of threads, comes before these lists. */
bool follow_pool_header(const struct lookahead *lists)
{
    return ((const struct pool_header *)lists)[-1].thread_count == lists->input.capacity;
}

/* The lookahead's lists follow its thread's handle, and are set up just before that starts. */
struct lookahead *find_lookahead(const pthread_t *handle)
{
    return (void *)newest_lists() == handle + 1 ? newest_lists() : NULL;
}

bool is_first_in_pool(const void *thread_argument, const pthread_t *handle)
{
    return handle == ((const struct pool_header *)thread_argument)->handles;
}

bool pool_holds(const struct pool *pool, const void *address)
{
    return pool && (uintptr_t)address - (uintptr_t)pool < sizeof *pool;
}
