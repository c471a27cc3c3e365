// The loader race's simulated latency: a library for LD_PRELOAD that delays each opening of the data's files.
//
// It stands in front of every function of the C library that opens a file by name, so it reaches Python,
// C++ and child processes alike. A file is known by its device and inode, whatever path led to it.
//
// The trial writes a control file and hands it to `headrace_latency_attach`. Forked children keep the
// mapping, and spawned ones find the file in the environment. It is a `Control`, followed by that many
// `FileId`s in rising order. Until a process has attached, this library delays nothing.

// Each of these would rename or inline the functions that are defined here.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <compare>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

struct Control {
  std::atomic<uint64_t> nanoseconds;  // 0 once the timing has ended.
  std::atomic<uint64_t> delayed_opens;
  uint64_t files;
};

struct FileId {
  uint64_t device, inode;
  auto operator<=>(const FileId&) const = default;
};

std::atomic<Control*> control = nullptr;
thread_local bool is_exempt = false;

bool is_data(const Control& settings, int descriptor) {
  struct stat64 status;
  if (fstat64(descriptor, &status) != 0) return false;
  const auto* ids = reinterpret_cast<const FileId*>(&settings + 1);
  return std::binary_search(ids, ids + settings.files, FileId{status.st_dev, status.st_ino});
}

int delayed(int descriptor) {
  Control* settings = control;
  if (descriptor < 0 || !settings || is_exempt) return descriptor;
  const int error = errno;
  if (const uint64_t wait = settings->nanoseconds; wait && is_data(*settings, descriptor)) {
    timespec left{static_cast<time_t>(wait / kNanosecondsPerSecond),
                  static_cast<long>(wait % kNanosecondsPerSecond)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
    ++settings->delayed_opens;
  }
  errno = error;
  return descriptor;
}

FILE* delayed(FILE* file) {
  if (file && control) delayed(fileno(file));
  return file;
}

// Calls the C library's function of that name. It is looked up on first use, since another library's
// constructor may open a file before ours has run.
template <auto& kOurs, typename... Arguments>
auto forward(const char* name, Arguments... arguments) {
  static constinit std::atomic<void*> theirs = nullptr;
  if (!theirs) theirs = dlsym(RTLD_NEXT, name);
  return delayed(reinterpret_cast<decltype(&kOurs)>(theirs.load())(arguments...));
}

mode_t mode_of(int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? va_arg(rest, mode_t) : 0;
}

}  // namespace

#define DEFINE_OPEN(name)                                       \
  EXPORTED int name(const char* path, int flags, ...) {         \
    va_list rest;                                               \
    va_start(rest, flags);                                      \
    const mode_t mode = mode_of(flags, rest);                   \
    va_end(rest);                                               \
    return forward<name>(#name, path, flags, mode);             \
  }                                                             \
  EXPORTED int __##name##_2(const char* path, int flags) {      \
    return forward<__##name##_2>("__" #name "_2", path, flags); \
  }

#define DEFINE_OPENAT(name)                                             \
  EXPORTED int name(int folder, const char* path, int flags, ...) {     \
    va_list rest;                                                       \
    va_start(rest, flags);                                              \
    const mode_t mode = mode_of(flags, rest);                           \
    va_end(rest);                                                       \
    return forward<name>(#name, folder, path, flags, mode);             \
  }                                                                     \
  EXPORTED int __##name##_2(int folder, const char* path, int flags) {  \
    return forward<__##name##_2>("__" #name "_2", folder, path, flags); \
  }

// Each comes with its fortified form, such as `__open_2`.
DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_OPENAT(openat)
DEFINE_OPENAT(openat64)

EXPORTED FILE* fopen(const char* path, const char* mode) { return forward<fopen>("fopen", path, mode); }

EXPORTED FILE* fopen64(const char* path, const char* mode) { return forward<fopen64>("fopen64", path, mode); }

EXPORTED FILE* freopen(const char* path, const char* mode, FILE* file) {
  return forward<freopen>("freopen", path, mode, file);
}

EXPORTED FILE* freopen64(const char* path, const char* mode, FILE* file) {
  return forward<freopen64>("freopen64", path, mode, file);
}

// False if the control file cannot be mapped.
EXPORTED bool headrace_latency_attach(const char* path) {
  const int descriptor = open(path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return false;
  const off_t size = lseek(descriptor, 0, SEEK_END);
  void* mapping = mmap(nullptr, static_cast<size_t>(size), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (mapping == MAP_FAILED) return false;
  control = static_cast<Control*>(mapping);
  return true;
}

// While it is exempt, the calling thread's opens are neither delayed nor counted.
EXPORTED void headrace_latency_exempt(bool exempt) { is_exempt = exempt; }

__attribute__((constructor)) static void attach_spawned_child() {
  if (const char* path = getenv("_HEADRACE_LATENCY")) headrace_latency_attach(path);
}
