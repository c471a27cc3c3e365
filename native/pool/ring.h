// A bounded lock-free queue between one producing and one consuming thread.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <optional>
#include <utility>

#include "simd/sizes.h"

namespace headrace::pool {

template <class T, size_t Capacity>
class Ring {
  static_assert(std::has_single_bit(Capacity));

 public:
  // For the producer. Only it can make a ring full, so a push may follow a false answer.
  bool full() const {
    return pushed_.load(std::memory_order_relaxed) - popped_.load(std::memory_order_acquire) == Capacity;
  }
  void push(T item) {
    const size_t count = pushed_.load(std::memory_order_relaxed);
    slots_[count % Capacity] = std::move(item);
    pushed_.store(count + 1, std::memory_order_release);
  }

  // For the consumer.
  bool empty() const {
    return popped_.load(std::memory_order_relaxed) == pushed_.load(std::memory_order_acquire);
  }
  std::optional<T> pop() {
    if (empty()) return std::nullopt;
    const size_t count = popped_.load(std::memory_order_relaxed);
    std::optional<T> item = std::exchange(slots_[count % Capacity], T{});
    popped_.store(count + 1, std::memory_order_release);
    return item;
  }

 private:
  std::array<T, Capacity> slots_{};
  alignas(simd::kCacheLine) std::atomic<size_t> pushed_{0};
  alignas(simd::kCacheLine) std::atomic<size_t> popped_{0};
};

}  // namespace headrace::pool
