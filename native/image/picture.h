// A whole image in three planes, as effects work on it, and the buffers that hold it between two stages.
#pragma once

#include "image/planes.h"

namespace headrace::image {

struct Picture {
  Planes planes;
  Size size;

  // Calls `visit(rows, count)` for each row, or once if the rows have no gaps between them.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (planes.stride == size.width) return visit(planes.origin, static_cast<ptrdiff_t>(size.pixels()));
    for (int y = 0; y < size.height; ++y) visit(planes.row(y), ptrdiff_t{size.width});
  }

  // The same for one channel at a time: `visit(levels, count, channel)`.
  template <class Visit>
  void for_each_level_run(Visit visit) const {
    for (int c = 0; c < kChannels; ++c) {
      for_each_run([&](const MutableRows& rows, ptrdiff_t count) { visit(rows[c], count, c); });
    }
  }
};

// Two buffers that take turns, so a stage can read the picture that the last one made.
class PictureBuffers {
 public:
  Picture next(Size size) {
    turn_ ^= 1;
    return {allocate_planes(memory_[turn_], size), size};
  }

 private:
  system::Scratch memory_[2];
  int turn_ = 0;
};

}  // namespace headrace::image
