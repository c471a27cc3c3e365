// How stored pixels are turned upright: mirrored left to right, then top to bottom, then transposed.
#pragma once

#include <cstdint>
#include <utility>

#include "image/planes.h"

namespace headrace::image {

struct Orientation {
  bool mirrors_x = false, mirrors_y = false, transposes = false;

  // From the value of EXIF's tag. One that is not 1 to 8 turns nothing.
  static Orientation of_tag(uint32_t tag) {
    return {tag == 2 || tag == 3 || tag == 7 || tag == 8, tag == 3 || tag == 4 || tag == 6 || tag == 7,
            tag >= 5 && tag <= 8};
  }

  bool turns() const { return mirrors_x || mirrors_y || transposes; }

  Size upright_size(Size stored) const { return transposes ? Size{stored.height, stored.width} : stored; }

  // Where a box of the upright image lies in the stored one.
  Box stored_box(Box box, Size stored) const {
    if (transposes) box = {box.y, box.x, box.height, box.width};
    if (mirrors_x) box.x = stored.width - box.x - box.width;
    if (mirrors_y) box.y = stored.height - box.y - box.height;
    return box;
  }
};

}  // namespace headrace::image
