#include "image/sizes.h"

#include <algorithm>
#include <cmath>

namespace headrace::image {
namespace {

// Anything this long is refused, so longer sides need not fit an integer.
int64_t whole(double length) { return static_cast<int64_t>(length < 1e15 ? length : 1e15); }

Extent scaled(Size image, double factor) {
  return {whole(image.width * factor), whole(image.height * factor)};
}

}  // namespace

Extent resized(const ResizeShorterSide& step, Size image, Random&) {
  int64_t shorter = std::min(image.width, image.height), longer = std::max(image.width, image.height);
  if (step.shorter) {
    longer = *step.shorter * longer / shorter;
    shorter = *step.shorter;
  }
  if (step.max_longer && (!step.shorter || longer > *step.max_longer)) {
    shorter = *step.max_longer * shorter / longer;
    longer = *step.max_longer;
  }
  return image.width <= image.height ? Extent{shorter, longer} : Extent{longer, shorter};
}

Extent resized(const ShortestSize& step, Size image, Random&) {
  const double shorter = std::min(image.width, image.height), longer = std::max(image.width, image.height);
  const double factor = step.shorter / shorter;
  return scaled(image, step.max_longer ? std::min(factor, *step.max_longer / longer) : factor);
}

// torchvision multiplies in single precision, which decides whether a side reaches a whole number.
Extent resized(const ScaleJitter& step, Size image, Random& random) {
  const double fit = std::min(1.0 * step.target.width / image.width, 1.0 * step.target.height / image.height);
  const float factor =
      static_cast<float>(fit) * static_cast<float>(random.uniform(step.scale[0], step.scale[1]));
  return {whole(static_cast<float>(image.width) * factor), whole(static_cast<float>(image.height) * factor)};
}

Extent resized(const ResizeKeepRatio& step, Size image, Random& random) {
  const double across = 1.0 * image.width / step.target.width, down = 1.0 * image.height / step.target.height;
  const double ratio = std::max(across, down) * step.longest + std::min(across, down) * (1 - step.longest);
  double scale = 1, stretch = 1;
  if (random.uniform() < step.scale_probability) {
    scale = random.uniform(step.scale[0], step.scale[1]);
    if (step.scale_is_area) scale = 1 / std::sqrt(scale);
  }
  if (random.uniform() < step.aspect_probability)
    stretch = std::sqrt(std::exp(random.uniform(std::log(step.aspect[0]), std::log(step.aspect[1]))));
  return {whole(std::nearbyint(image.width * (scale * stretch) / ratio)),
          whole(std::nearbyint(image.height * (scale / stretch) / ratio))};
}

Size nearest_shape(const std::vector<Size>& sizes, Size image) {
  __extension__ using Wide = unsigned __int128;
  // The factor between the two aspects, as a fraction of at least 1: its denominator and its numerator.
  const auto factor = [&](Size size) -> std::pair<Wide, Wide> {
    return std::minmax({int64_t{size.width} * image.height, int64_t{size.height} * image.width});
  };
  return std::ranges::min(sizes, [&](Size first, Size second) {
    const auto [first_below, first_above] = factor(first);
    const auto [second_below, second_above] = factor(second);
    return first_above * second_below < second_above * first_below;
  });
}

Extent covering(Size target, Size image) {
  const auto rounded = [](int64_t above, int64_t below) { return (2 * above + below) / (2 * below); };
  const int64_t wide = int64_t{image.width} * target.height, blended = int64_t{image.height} * target.width;
  return wide >= blended ? Extent{rounded(wide, image.height), target.height}
                         : Extent{target.width, rounded(blended, image.width)};
}

}  // namespace headrace::image
