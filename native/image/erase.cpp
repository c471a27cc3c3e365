#include "image/erase.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace headrace::image {
namespace {

constexpr int kQuantiles = 4096;

// Drawing among equally likely quantiles of the normal distribution takes one look-up. They end at 3.7.
const std::array<float, kQuantiles>& normal_quantiles() {
  static const auto quantiles = [] {
    std::array<float, kQuantiles> found;
    double z = 0;
    for (int i = kQuantiles / 2; i < kQuantiles; ++i) {
      for (int step = 0; step < 6; ++step) {  // Newton's, from the quantile before.
        const double excess = std::erfc(-z / std::numbers::sqrt2) / 2 - (i + 0.5) / kQuantiles;
        z -= excess * std::exp(z * z / 2) * std::sqrt(2 * std::numbers::pi);
      }
      found[i] = static_cast<float>(z);
      found[kQuantiles - 1 - i] = -found[i];
    }
    return found;
  }();
  return quantiles;
}

template <class T, class Noise>
void paint(const Erase& effect, int channel, T* plane, ptrdiff_t stride, Noise noise) {
  Random random = effect.random.fork(channel);
  for (int y = effect.box.y; y < effect.box.y + effect.box.height; ++y) {
    T* row = plane + y * stride + effect.box.x;
    if (effect.paint.deviation[channel] == 0) {
      std::fill_n(row, effect.box.width, static_cast<T>(effect.paint.mean[channel]));
    } else {
      std::generate_n(row, effect.box.width, [&] { return noise(random); });
    }
  }
}

}  // namespace

void erase_levels(const Erase& effect, const Picture& picture) {
  for (int c = 0; c < kChannels; ++c) {
    paint(effect, c, picture.planes.origin[c], picture.planes.stride,
          [](Random& random) { return static_cast<uint8_t>(random.below(UINT8_MAX + 1)); });
  }
}

void erase_floats(const Erase& effect, float* floats, Size size, int channels) {
  const auto& quantiles = normal_quantiles();
  for (int c = 0; c < channels; ++c) {
    paint(effect, c, floats + c * size.pixels(), size.width, [&](Random& random) {
      return effect.paint.mean[c] + effect.paint.deviation[c] * quantiles[random.below(kQuantiles)];
    });
  }
}

}  // namespace headrace::image
