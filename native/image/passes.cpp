#include "image/passes.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace headrace::image {
namespace {

// A pass resizes vertically first. So does Pillow 13, but only where the height shrinks by more than twice
// as many pixels as the width. With a filter that overshoots, clipping makes the order visible.
bool needs_horizontal_first(const Pass& pass) {
  const bool overshoots = pass.filter == Filter::bicubic || pass.filter == Filter::lanczos;
  const int narrower = pass.x.source.length - pass.x.scaled, lower = pass.y.source.length - pass.y.scaled;
  return overshoots && pass.x.resizes() && pass.y.resizes() && lower <= std::max(2 * narrower, 0);
}

}  // namespace

void check_size(int64_t width, int64_t height, int64_t max_pixels) {
  const bool empty = width < 1 || height < 1;
  if (!empty && std::max(width, height) <= kMaxPixels && width * height <= max_pixels) return;
  throw std::invalid_argument("the transform makes an image of " + std::to_string(width) + "x" +
                              std::to_string(height) + " pixels" +
                              (empty ? "" : ", past the limit of " + std::to_string(kMaxPixels)));
}

std::vector<Pass> runnable(const std::vector<Pass>& planned) {
  std::vector<Pass> passes;
  for (const Pass& pass : planned) {
    if (needs_horizontal_first(pass)) {
      Axis y = pass.y;
      y.source.start = 0;
      passes.push_back({pass.x, Axis::identity(pass.y.source), pass.filter});
      passes.push_back({Axis::identity({0, pass.x.kept.length}), y, pass.filter, pass.effects});
    } else {
      passes.push_back(pass);
    }
  }
  for (const Pass& pass : passes) check_size(pass.x.kept.length, pass.y.kept.length, kMaxPixels);
  return passes;
}

Axis rest_of(Axis whole, const Axis& done) {
  const bool is_resized_since = whole.source != done.source || whole.scaled != done.scaled;
  if (is_resized_since) {  // Then `done` only selects.
    whole.source.start -= done.source.start + done.kept.start;
    return whole;
  }
  const int length = done.kept.length;
  return {{0, length}, length, {whole.kept.start - done.kept.start, whole.kept.length}, whole.flipped};
}

}  // namespace headrace::image
