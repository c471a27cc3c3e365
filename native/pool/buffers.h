// Memory for batches. Fresh pages cost more than decoding into them, so released buffers are used again.
// PyTorch forks its workers for each epoch, so spare ones are kept from children.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "system/pages.h"

namespace headrace::pool {

using Buffer = system::Pages;

class Buffers : public std::enable_shared_from_this<Buffers> {
 public:
  explicit Buffers(size_t max_spares) : max_spares_(max_spares) { spares_.reserve(max_spares + 1); }

  // At least `size` bytes. They come back here when the last owner lets go, who may outlive this object.
  std::shared_ptr<Buffer> take(size_t size);

  // Frees the spare buffers, and from now on each one that is released.
  void close();

 private:
  void give_back(std::unique_ptr<Buffer> buffer);

  std::mutex mutex_;
  size_t max_spares_;
  std::vector<std::unique_ptr<Buffer>> spares_;
};

// Each output has its own, or one with small images would take the buffers of one with large images.
class BuffersByOutput {
 public:
  BuffersByOutput(size_t outputs, size_t max_spares) {
    for (size_t i = 0; i < outputs; ++i) each_.push_back(std::make_shared<Buffers>(max_spares));
  }

  Buffers& operator[](size_t output) const { return *each_[output]; }

  void close() const {
    for (const auto& buffers : each_) buffers->close();
  }

 private:
  std::vector<std::shared_ptr<Buffers>> each_;
};

}  // namespace headrace::pool
