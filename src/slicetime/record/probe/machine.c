/* The CPUs that the encoding thread may use. */
#include "probe.h"

#include <sched.h>

/* The kernel refuses a set that is smaller than its own, and no build of it has more CPUs. */
enum { MAX_CPUS = 8192 };

void print_affinity(FILE *out)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cpus, cpus))
        return;
    const char *before = " affinity=";
    fprintf(out, " cpus=%d", CPU_COUNT_S(sizeof cpus, cpus));
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof cpus, cpus))
            continue;
        fprintf(out, "%s%d", before, cpu);
        int first = cpu;
        while (CPU_ISSET_S(cpu + 1, sizeof cpus, cpus))
            cpu++;
        if (cpu > first)
            fprintf(out, "-%d", cpu);
        before = ",";
    }
}
