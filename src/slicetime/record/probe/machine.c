/* How much CPU the encoding process may use. */
#include "probe.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

/* Reads one or two numbers. It fails on `max`, which is how cgroup v2 spells "no limit". */
static bool read_numbers(const char *folder, const char *name, long *first, long *second)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fscanf(file, "%ld", first) == 1 && (!second || fscanf(file, "%ld", second) == 1);
    fclose(file);
    return found;
}

static long quota_percent_in(const char *folder)
{
    long quota = 0, period = 0;
    bool found = read_numbers(folder, "cpu.max", &quota, &period) ||
                 (read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL) &&
                  read_numbers(folder, "cpu.cfs_period_us", &period, NULL));
    return found && quota > 0 && period > 0 ? 100 * quota / period : LONG_MAX;
}

/* The tightest quota of the process's cgroup and those above it, or LONG_MAX without one. */
long cpu_quota_percent(const char *memberships, const char *mount)
{
    long tightest = LONG_MAX;
    char line[1024], folder[PATH_MAX];
    FILE *file = fopen(memberships, "re");
    while (file && fgets(line, sizeof line, file)) {
        /* A line is id:controllers:path, with no controllers in cgroup v2. */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !strstr(controllers, "cpu")))
            continue;
        snprintf(folder, sizeof folder, "%s/%s%s/", mount, controllers, group);
        for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
            *slash = '\0';
            long percent = quota_percent_in(folder);
            tightest = percent < tightest ? percent : tightest;
        }
    }
    if (file)
        fclose(file);
    return tightest;
}

static void print_affinity(FILE *out)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        return;
    const char *before = " affinity=";
    fprintf(out, " cpus=%d", CPU_COUNT(&cpus));
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        fprintf(out, "%s%d", before, cpu);
        int first = cpu;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, &cpus))
            cpu++;
        if (cpu > first)
            fprintf(out, "-%d", cpu);
        before = ",";
    }
}

void print_machine(FILE *out)
{
    print_affinity(out);
    long percent = cpu_quota_percent("/proc/self/cgroup", "/sys/fs/cgroup");
    if (percent == LONG_MAX)
        fputs(" cpu_quota=none", out);
    else /* Not %f, which would follow the program's locale. */
        fprintf(out, " cpu_quota=%ld.%02ld", percent / 100, percent % 100);
}
