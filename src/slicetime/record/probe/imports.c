/* Pointing a loaded program's imports at the stand-ins.
 *
 * This library exports none of x264's names. If it did, a program that tests for x264 would find
 * one that is not there, and one with two copies would be given the wrong one. */
#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if UINTPTR_MAX == UINT64_MAX
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

struct object {
    char path[PATH_MAX];
    uintptr_t base;
    const ElfW(Phdr) *segments;
    int segment_count;
    const ElfW(Dyn) *dynamic;
    /* The library that the program has just opened, and that probably brought this object. */
    void *loaded_by;
};

bool claim(void *_Atomic *slot, void *value)
{
    void *found = NULL;
    return atomic_compare_exchange_strong(slot, &found, value) || found == value;
}

static uintptr_t entry(const struct object *object, int tag)
{
    for (const ElfW(Dyn) *at = object->dynamic; at && at->d_tag != DT_NULL; at++)
        if (at->d_tag == tag)
            return at->d_un.d_val;
    return 0;
}

/* Some loaders add the base to these addresses, and some leave it out. */
static const void *table(const struct object *object, int tag)
{
    uintptr_t address = entry(object, tag);
    return (const void *)(address && address < object->base ? object->base + address : address);
}

static bool needs(const struct object *object, const char *library)
{
    const char *names = table(object, DT_STRTAB);
    for (const ElfW(Dyn) *at = object->dynamic; names && at->d_tag != DT_NULL; at++) {
        if (at->d_tag == DT_NEEDED && strstr(names + at->d_un.d_val, library))
            return true;
    }
    return false;
}

/* What an import stands for. NULL if that is unsure, and then it is left alone. */
static void *function_behind(const struct object *object, void *bound, const char *name)
{
    Dl_info found;
    if (!bound || !dladdr(bound, &found) || is_own(bound))
        return NULL;
    if (found.dli_saddr == bound && found.dli_sname && !strcmp(found.dli_sname, name))
        return bound;
    /* It is bound at its first call, to the first library that has it. */
    void *global = libc_dlsym()(RTLD_DEFAULT, name);
    if (global)
        return global == libc_dlsym()(RTLD_NEXT, name) ? global : NULL;
    void *local = object->loaded_by ? libc_dlsym()(object->loaded_by, name) : NULL;
    const char *file = local && dladdr(local, &found) ? strrchr(found.dli_fname, '/') : NULL;
    return file && needs(object, file + 1) ? local : NULL;
}

static void overwrite(const struct object *object, void **slot, void *value)
{
    uintptr_t page_bytes = sysconf(_SC_PAGESIZE), offset = (uintptr_t)slot - object->base;
    void *page = (void *)((uintptr_t)slot & -page_bytes);
    bool writable = false, sealed = false;
    for (const ElfW(Phdr) *at = object->segments; at < object->segments + object->segment_count; at++) {
        uintptr_t end = at->p_vaddr + at->p_memsz;
        writable |= at->p_type == PT_LOAD && at->p_flags & PF_W && at->p_vaddr <= offset && offset < end;
        sealed |= at->p_type == PT_GNU_RELRO && at->p_vaddr <= offset && offset < (end & -page_bytes);
    }
    if (!writable || (sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE)))
        return;
    *slot = value;
    if (sealed)
        mprotect(page, page_bytes, PROT_READ);
}

static void redirect(const struct object *object, const ElfW(Rela) *first, size_t bytes)
{
    const ElfW(Sym) *symbols = table(object, DT_SYMTAB);
    const char *names = table(object, DT_STRTAB);
    bool is_libav = strstr(object->path, "/libav");
    for (const ElfW(Rela) *at = first; first && at < first + bytes / sizeof *at; at++) {
        const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(at->r_info)];
        if (!SYMBOL_OF(at->r_info) || symbol->st_shndx != SHN_UNDEF || at->r_addend)
            continue;
        const char *name = names + symbol->st_name;
        bool of_x264 = is_x264_name(name);
        if (!of_x264 && (is_libav || strncmp(name, "av", 2) || !libav_stand_in(name, NULL)))
            continue;
        void **slot = (void **)(object->base + at->r_offset);
        void *real = function_behind(object, *slot, name);
        void *stand_in = !real ? NULL : of_x264 ? x264_stand_in(name, real) : libav_stand_in(name, real);
        if (stand_in)
            overwrite(object, slot, stand_in);
    }
}

struct search {
    int to_skip;
    unsigned long long loads;
    struct object object;
};

static int find_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct object *object = &search->object;
    if (search->loads == info->dlpi_adds)
        return -1;
    object->base = info->dlpi_addr;
    object->segments = info->dlpi_phdr;
    object->segment_count = info->dlpi_phnum;
    object->dynamic = NULL;
    for (int n = 0; n < info->dlpi_phnum; n++)
        if (info->dlpi_phdr[n].p_type == PT_DYNAMIC)
            object->dynamic = (const void *)(info->dlpi_addr + info->dlpi_phdr[n].p_vaddr);
    if (!(needs(object, "x264") || needs(object, "libav")) || search->to_skip--)
        return 0;
    snprintf(object->path, PATH_MAX, "%s", info->dlpi_name);
    return 1;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

/* One object for each walk, since the loader must not be called from inside one. */
void redirect_new_imports(void *loaded_by)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    static struct search search;
    if (atomic_flag_test_and_set(&busy))
        return;
    int saved_errno = errno;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    struct object *object = &search.object;
    for (int n = 0; search.to_skip = n, dl_iterate_phdr(find_object, &search) > 0; n++) {
        /* This waits for a thread that is still loading it. dlopen would too, but could run its
         * constructors out of order. */
        Dl_info still_there;
        if (!dladdr(object->dynamic, &still_there))
            continue;
        object->loaded_by = loaded_by;
        if (entry(object, DT_PLTREL) == DT_RELA)
            redirect(object, table(object, DT_JMPREL), entry(object, DT_PLTRELSZ));
        redirect(object, table(object, DT_RELA), entry(object, DT_RELASZ));
    }
    search.loads = loads;
    dlerror();
    errno = saved_errno;
    atomic_flag_clear(&busy);
}

__attribute__((constructor)) static void redirect_first_imports(void)
{
    redirect_new_imports(NULL);
}
