// Runs a program once, and reports its time, its memory and how it ended:
//
//     launcher FD PROGRAM [ARGUMENT...]
//
// A process's peak memory starts at that of the process it was forked from, and survives exec. A child of
// Python would therefore never be smaller than Python. A fork of this program holds a few pages.
//
// It writes a line to FD: "ran SECONDS USER SYSTEM PEAK_BYTES WAIT_STATUS PROCESS_GROUP". If the program
// could not be started, the line "error ERRNO" comes first.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr long kBytesPerKibibyte = 1024;

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

[[noreturn]] void fail(int report) {
  dprintf(report, "error %d\n", errno);
  _exit(EXIT_FAILURE);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) return EXIT_FAILURE;
  const int report = std::atoi(arguments[1]);
  if (fcntl(report, F_SETFD, FD_CLOEXEC) != 0) return EXIT_FAILURE;

  const double start = now();
  const pid_t child = fork();  // Not vfork, whose child would start with our libraries' pages.
  if (child < 0) fail(report);
  if (child == 0) {
    setpgid(0, 0);  // A script that signals its own group must not hit us or the trial.
    execvp(arguments[2], arguments + 2);
    fail(report);
  }
  int status = 0;
  rusage usage{};
  while (wait4(child, &status, 0, &usage) < 0) {
    if (errno != EINTR) fail(report);
  }
  const double elapsed = now() - start;
  dprintf(report, "ran %.9f %.6f %.6f %ld %d %d\n", elapsed, seconds(usage.ru_utime), seconds(usage.ru_stime),
          usage.ru_maxrss * kBytesPerKibibyte, status, child);
  return EXIT_SUCCESS;
}
