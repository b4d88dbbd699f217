/* Finding real functions by name, and watching the program do the same. */
#include "probe.h"

#include <dlfcn.h>
#include <string.h>

struct libc libc;

#if defined __GLIBC__ && (defined __x86_64__ || defined __aarch64__)
lookup *libc_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", NULL};
    static lookup *_Atomic found;
    for (const char *const *version = versions; !found && *version; version++)
        found = (lookup *)dlvsym(RTLD_NEXT, "dlsym", *version);
    return found;
}

static void *look_up_x264(void *library, const char *name)
{
    void *real = libc_dlsym()(library, name);
    void *stand_in = real ? x264_stand_in(name, real) : NULL;
    return stand_in ? stand_in : real;
}

/* A program looks a name up in each library that it loads, before it uses that library. */
__attribute__((used)) lookup *choose_lookup(void *library, const char *name)
{
    if (library != RTLD_NEXT && library != RTLD_DEFAULT)
        redirect_new_imports(library);
    bool is_x264 = library != RTLD_NEXT && is_x264_name(name) && libc_dlsym()(library, name);
    return is_x264 ? look_up_x264 : libc_dlsym();
}

/* What RTLD_NEXT means depends on who calls dlsym, so this must jump and not call. In C, that
 * would be up to the compiler. */
__asm__(".text\n.globl dlsym\n.type dlsym, %function\ndlsym:\n"
#ifdef __x86_64__
        "endbr64\npush %rdi\npush %rsi\npush %rax\n"
        "call choose_lookup\n"
        "pop %rdx\npop %rsi\npop %rdi\njmp *%rax\n"
#else
        "hint 34\nstp x29, x30, [sp, -32]!\nstp x0, x1, [sp, 16]\n"
        "bl choose_lookup\nmov x16, x0\n"
        "ldp x0, x1, [sp, 16]\nldp x29, x30, [sp], 32\nbr x16\n"
#endif
);
#else
lookup *libc_dlsym(void)
{
    return dlsym;
}
#endif

#ifndef __GLIBC__
#define dlvsym(library, name, version) NULL
#endif

/* AddressSanitizer otherwise refuses to start behind a preloaded library. */
INTERPOSED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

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

bool is_own(void *function)
{
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr(&libc, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

bool is_x264_name(const char *name)
{
    return !strncmp(name, "x264_encoder_", strlen("x264_encoder_"));
}

/* Looks in the library that holds `function`. If that only wraps it, in the next that has it. */
void *find_beside(const char *name, void *function)
{
    Dl_info holder;
    void *library = dladdr(function, &holder) ? dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? libc_dlsym()(library, name) : NULL;
    if (library)
        dlclose(library);
    found = found ? found : libc_dlsym()(RTLD_NEXT, name);
    dlerror();
    return found;
}
