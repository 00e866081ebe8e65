/* Samples the GIL from a thread of its own: a try that has to sleep has found it held. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

extern void *PyGILState_GetThisThreadState(void), *PyEval_SaveThread(void), PyEval_RestoreThread(void *);

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* The share of `seconds` in which it was held. Call it through ctypes.CDLL, which lets go of the GIL. */
double held_share(double seconds) {
    struct timespec start, now;
    long tries = 0, held = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        usleep(1000 + rand() % 8000);
        long before = sleeps();
        PyEval_RestoreThread(PyGILState_GetThisThreadState());
        held += sleeps() > before;
        tries++;
        PyEval_SaveThread();
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while (now.tv_sec - start.tv_sec + (now.tv_nsec - start.tv_nsec) * 1e-9 < seconds);
    return (double)held / tries;
}
