// A Python object that is lent to threads which never take the GIL.
//
// They cannot release it, so its last user puts it on a lock-free list, which a later call empties.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <memory>
#include <utility>

namespace headrace::bindings {

class Loan {
 public:
  // Both need the GIL.
  static std::shared_ptr<const void> of(nanobind::object object) {
    return std::shared_ptr<Loan>(new Loan(std::move(object)), give_back);
  }

  static void collect_returned() {
    for (std::unique_ptr<Loan> loan(returned_.exchange(nullptr)); loan;) loan.reset(loan->next_);
  }

 private:
  explicit Loan(nanobind::object object) : object_(std::move(object)) {}

  static void give_back(Loan* loan) {
    while (!returned_.compare_exchange_weak(loan->next_, loan)) {
    }
  }

  static inline std::atomic<Loan*> returned_{nullptr};

  nanobind::object object_;
  Loan* next_ = nullptr;
};

}  // namespace headrace::bindings
