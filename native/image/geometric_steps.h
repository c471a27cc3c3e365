// The geometric steps that one image went through, one by one, for its masks, boxes and points to follow.
//
// A plan's passes do not serve for that: they fold steps together, while boxes are clipped at each step, and
// nearest neighbours differ between flipping before a resize and after it.
#pragma once

#include <variant>
#include <vector>

#include "image/effects.h"

namespace headrace::image {

struct Scale {
  Size to;
};

enum class Flip { horizontal, vertical };

// A crop is a Window too. Of a fill colour, nothing applies to targets.
using GeometricSteps = std::vector<std::variant<Scale, Flip, Window, Warp>>;

}  // namespace headrace::image
