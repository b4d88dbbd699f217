/* Finding the real functions behind the ones that this library replaces. */
#include "probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

struct libc libc;

typedef void *lookup(void *, const char *);

#ifdef __GLIBC__
static lookup *libc_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.0",
                                           "GLIBC_2.4",  "GLIBC_2.27",  "GLIBC_2.3",  NULL};
    static lookup *_Atomic found;
    for (const char *const *version = versions; !found && *version; version++)
        found = (lookup *)dlvsym(RTLD_NEXT, "dlsym", *version);
    return found;
}

static void *own_version(const char *name, void *real)
{
    Dl_info here;
    void *library = real && dladdr(&libc, &here) ? dlopen(here.dli_fname, RTLD_LAZY) : NULL;
    void *own = library ? libc_dlsym()(library, name) : NULL;
    dlerror();
    return own ? own : real;
}

/* A program that asks a library for a function by name would otherwise pass this one by. */
INTERPOSED void *dlsym(void *library, const char *name)
{
    static const char prefix[] = "x264_encoder_";
    lookup *real = libc_dlsym();
    bool one_library = library != RTLD_NEXT && library != RTLD_DEFAULT;
    if (one_library && !strncmp(name, prefix, sizeof prefix - 1)) {
        void *function = real(library, name);
        return function ? own_version(name, function) : NULL;
    }
    /* A tail call, because what RTLD_NEXT means depends on who the caller is. */
    return real(library, name);
}
#else
#define libc_dlsym() dlsym
#define dlvsym(library, name, version) NULL
#endif

/* Where there are two versions, a plain lookup may give the obsolete one. */
static void *find_condition_function(const char *name)
{
    void *current = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return current ? current : libc_dlsym()(RTLD_NEXT, name);
}

/* False only while the lookup itself takes a lock, which is before there is a second thread. */
bool find_libc(void)
{
    static THREAD_LOCAL volatile bool looking;
    if (libc.cond_wait || looking)
        return libc.cond_wait != NULL;
    looking = true;
    libc.create = libc_dlsym()(RTLD_NEXT, "pthread_create");
    libc.mutex_init = libc_dlsym()(RTLD_NEXT, "pthread_mutex_init");
    libc.lock = libc_dlsym()(RTLD_NEXT, "pthread_mutex_lock");
    libc.unlock = libc_dlsym()(RTLD_NEXT, "pthread_mutex_unlock");
    libc.cond_broadcast = find_condition_function("pthread_cond_broadcast");
    libc.cond_wait = find_condition_function("pthread_cond_wait");
    looking = false;
    return true;
}

__attribute__((constructor)) static void find_libc_early(void)
{
    find_libc();
}

static bool is_own(void *function)
{
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr(&libc, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

static void *find_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *function = libc_dlsym()(library, name);
    dlclose(library);
    return function && !is_own(function) ? function : NULL;
}

/* Looks in the library that holds `function`, and in those that it needs. */
void *find_beside(const char *name, void *function)
{
    Dl_info holder;
    return dladdr(function, &holder) ? find_in(holder.dli_fname, name) : NULL;
}

struct nth_library {
    int remaining;
    char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct nth_library *nth = data;
    return nth->remaining-- == 0 && snprintf(nth->path, PATH_MAX, "%s", library->dlpi_name) >= 0;
}

/* The caller's own copy comes before any other, as two wheels may each bring a libx264. */
void *find_x264(const char *name, void *caller)
{
    void *function = libc_dlsym()(RTLD_NEXT, name);
    if (!function)
        function = find_beside(name, caller);
    /* One library per walk, since dlopen must not be called from inside one. */
    struct nth_library nth = {0};
    for (int n = 1; !function && dl_iterate_phdr(copy_nth_path, &nth); nth.remaining = n++)
        function = find_in(nth.path, name);
    return function;
}
