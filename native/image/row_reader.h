// Pixels that are made from top to bottom as they are asked for, so that a large image need never be whole.
#pragma once

#include "image/planes.h"

namespace headrace::image {

class RowReader {
 public:
  // Makes the next `count` rows. It may write simd::kSlack bytes before and after each.
  virtual void read(int count, const Planes& to) = 0;

 protected:
  ~RowReader() = default;
};

}  // namespace headrace::image
