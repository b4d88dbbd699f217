/* The pthread functions, replaced so that each tells the thread's role what is happening. */
#include "probe.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

THREAD_LOCAL struct thread self;
static THREAD_LOCAL struct encoder *opening;

void take_role(const struct role *role, struct encoder *encoder)
{
    self = (struct thread){role, encoder, role ? (int)syscall(SYS_gettid) : 0, self.in_probe};
}

void watch_opening(struct encoder *encoder)
{
    opening = encoder;
}

/* Whether this thread is inside a shared x264's open function. */
bool is_opening(void)
{
    return opening && !opening->is_static;
}

/* x264 starts its workers first, then any lookahead helpers, and the lookahead thread last. */
static const struct role *role_of_new_thread(struct encoder *encoder, void *argument,
                                             const pthread_t *handle)
{
    struct pool *pool = find_pool(argument, handle);
    if (!encoder->has_unknown_thread && pool && (!encoder->workers || pool == encoder->workers)) {
        encoder->workers = pool;
        encoder->worker_count = pool->queued.capacity;
        return &worker_role;
    }
    if (pool) {
        encoder->lookahead_helpers = pool;
        return &helper_role;
    }
    if (encoder->workers && !encoder->has_lookahead_thread) {
        encoder->has_lookahead_thread = true;
        encoder->lookahead = find_lookahead(handle);
        return &lookahead_role;
    }
    encoder->has_unknown_thread = true;
    return NULL;
}

struct launch {
    void *(*function)(void *);
    void *argument;
    const struct role *role;
    struct encoder *encoder;
};

static void *run_in_role(void *data)
{
    struct launch launch = *(struct launch *)data;
    free(data);
    take_role(launch.role, launch.encoder);
    void *result = launch.function(launch.argument);
    if (launch.role->ending)
        launch.role->ending();
    take_role(NULL, NULL);
    return result;
}

INTERPOSED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                              void *(*function)(void *), void *argument)
{
    find_libc();
    if (!is_opening())
        opening = static_owner(opening, argument, handle);
    const struct role *role = opening ? role_of_new_thread(opening, argument, handle) : NULL;
    struct launch *launch = role ? malloc(sizeof *launch) : NULL;
    if (!launch)
        return libc.create(handle, attributes, function, argument);
    *launch = (struct launch){function, argument, role, opening};
    int error = libc.create(handle, attributes, run_in_role, launch);
    if (error)
        free(launch);
    return error;
}

INTERPOSED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    note_mutex(mutex);
    bool awaits_lists = opening && opening->is_static && !opening->lookahead;
    if (awaits_lists && newest_lists() && !follow_pool_header(newest_lists()))
        opening->lookahead = newest_lists();
    if (find_libc())
        return libc.mutex_init(mutex, attributes);
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return 0;
}

static bool is_watched(void)
{
    return self.role && !self.in_probe && self.encoder->mode != CALLS_ONLY;
}

INTERPOSED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (is_watched() && self.role->locking)
        self.role->locking(mutex);
    return find_libc() ? libc.lock(mutex) : 0;
}

INTERPOSED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (is_watched() && self.role->unlocking)
        self.role->unlocking(mutex);
    return find_libc() ? libc.unlock(mutex) : 0;
}

INTERPOSED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    find_libc();
    watch_for_call(condition);
    if (is_watched() && self.role->sleeping)
        self.role->sleeping(condition);
    int error = libc.cond_wait(condition, mutex);
    if (is_watched() && self.role->woken)
        self.role->woken();
    return error;
}

INTERPOSED int pthread_cond_broadcast(pthread_cond_t *condition)
{
    watch_for_call(condition);
    if (is_watched() && self.role->waking)
        self.role->waking(condition);
    return find_libc() ? libc.cond_broadcast(condition) : 0;
}
