// A failure of the machine as Python's own exception.
#pragma once

#include <nanobind/nanobind.h>

#include <cerrno>
#include <string>

namespace headrace::bindings {

// Raises MemoryError, or the OSError of that errno. `path` is the file that was being loaded, or empty.
[[noreturn]] inline void raise_system_error(int number, const std::string& path) {
  errno = number;
  if (number == ENOMEM) {
    PyErr_Format(PyExc_MemoryError, "out of memory while loading %s",
                 path.empty() ? "a sample" : path.c_str());
  } else {
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, path.empty() ? nullptr : path.c_str());
  }
  throw nanobind::python_error();
}

}  // namespace headrace::bindings
