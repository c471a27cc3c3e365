// Releases the GIL for a scope, in a way that a daemon thread survives at the interpreter's exit.
#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace headrace::bindings {

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // Before 3.14, an exiting Python ends a thread that asks for the GIL by unwinding its stack, and unwinding
  // out of a destructor aborts the process. So the thread stays here, as later versions make it do.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace headrace::bindings
