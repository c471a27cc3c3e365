// Preloaded, it makes files whose path holds "/slow" behave as on a network file system, and counts the calls
// that are under way at once. A test sets and reads its variables through ctypes.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum Call { kOpen, kRead, kClose, kStat, kList, kCalls };
enum { kDescriptors = 4096 };

atomic_int microseconds[kCalls], most_at_once[kCalls], made[kCalls];
atomic_int spins;  // If set, a call computes for its time, and does not sleep.
atomic_int holds;  // While it is set, opening a path that holds "/stuck" does not return.
atomic_int held;

static atomic_int under_way[kCalls], is_slow[kDescriptors];

static long cpu_microseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void delay(enum Call call) {
  const int count = ++under_way[call], time = microseconds[call];
  for (int most = most_at_once[call]; most < count;)
    atomic_compare_exchange_weak(&most_at_once[call], &most, count);
  ++made[call];
  if (spins) {
    for (const long end = cpu_microseconds() + time; cpu_microseconds() < end;) continue;
  } else if (time) {
    usleep(time);
  }
  --under_way[call];
}

static int delay_path(enum Call call, const char* path) {
  if (!strstr(path, "/slow")) return 0;
  delay(call);
  return 1;
}

static void delay_descriptor(enum Call call, int descriptor) {
  if (descriptor >= 0 && descriptor < kDescriptors && is_slow[descriptor]) delay(call);
}

#define REAL(name)               \
  static __typeof__(name)* real; \
  if (!real) real = dlsym(RTLD_NEXT, #name)

#define OPEN(name)                                                                \
  int name(const char* path, int flags, ...) {                                    \
    REAL(name);                                                                   \
    va_list rest;                                                                 \
    va_start(rest, flags);                                                        \
    const int mode = va_arg(rest, int), slow = delay_path(kOpen, path);           \
    va_end(rest);                                                                 \
    if (holds && strstr(path, "/stuck")) {                                        \
      for (++held; holds;) usleep(1000);                                          \
      --held;                                                                     \
    }                                                                             \
    const int descriptor = real(path, flags, mode);                               \
    if (descriptor >= 0 && descriptor < kDescriptors) is_slow[descriptor] = slow; \
    return descriptor;                                                            \
  }
OPEN(open)
OPEN(open64)

#define PREAD(name)                                                     \
  ssize_t name(int descriptor, void* into, size_t size, off_t offset) { \
    REAL(name);                                                         \
    delay_descriptor(kRead, descriptor);                                \
    return real(descriptor, into, size, offset);                        \
  }
PREAD(pread)
PREAD(pread64)

#define STAT(name, type)                            \
  int name(const char* path, struct type* status) { \
    REAL(name);                                     \
    delay_path(kStat, path);                        \
    return real(path, status);                      \
  }
STAT(stat, stat)
STAT(stat64, stat64)
STAT(lstat, stat)
STAT(lstat64, stat64)

// What a program calls in their place if it was built for glibc before 2.33, as conda's Python is.
#define OLD_STAT(name, successor) \
  int name(int version, const char* path, struct stat64* status) { return successor(path, status); }
OLD_STAT(__xstat64, stat64)
OLD_STAT(__lxstat64, lstat64)

ssize_t read(int descriptor, void* into, size_t size) {
  REAL(read);
  delay_descriptor(kRead, descriptor);
  return real(descriptor, into, size);
}

int close(int descriptor) {
  REAL(close);
  delay_descriptor(kClose, descriptor);
  if (descriptor >= 0 && descriptor < kDescriptors) is_slow[descriptor] = 0;
  return real(descriptor);
}

DIR* opendir(const char* path) {
  REAL(opendir);
  delay_path(kList, path);
  return real(path);
}
