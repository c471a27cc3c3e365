#include "image/adjust.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace headrace::image {
namespace {

constexpr int kLevels = 256;
using Table = std::array<uint8_t, kLevels>;
using Histogram = std::array<uint32_t, kLevels>;

template <class Visit>
void for_each_run_of(const Picture& picture, int channel, Visit visit) {
  picture.for_each_run([&](const MutableRows& rows, ptrdiff_t count) { visit(rows[channel], count); });
}

void look_up(const EffectKernels& kernels, const Picture& picture, int channel, const Table& table) {
  for_each_run_of(picture, channel,
                  [&](uint8_t* levels, ptrdiff_t count) { kernels.look_up(levels, count, table.data()); });
}

// Neighbours often share a level, so they count in separate histograms and do not wait for one another.
Histogram histogram_of(const Picture& picture, int channel) {
  constexpr int kWays = 4;
  std::array<Histogram, kWays> parts{};
  for_each_run_of(picture, channel, [&](const uint8_t* levels, ptrdiff_t count) {
    ptrdiff_t i = 0;
    for (; i + kWays <= count; i += kWays) {
      for (int way = 0; way < kWays; ++way) ++parts[way][levels[i + way]];
    }
    for (; i < count; ++i) ++parts[0][levels[i]];
  });
  for (int way = 1; way < kWays; ++way)
    std::ranges::transform(parts[0], parts[way], parts[0].begin(), std::plus());
  return parts[0];
}

void equalize(const EffectKernels& kernels, const Picture& picture, int channel) {
  const Histogram counts = histogram_of(picture, channel);
  const uint32_t brightest = *std::find_if(counts.rbegin(), counts.rend(), std::identity());
  const int64_t step = (picture.size.pixels() - brightest) / (kLevels - 1);
  if (step == 0) return;
  Table table;
  int64_t below = step / 2;
  for (int level = 0; level < kLevels; below += counts[level++]) {
    table[level] = static_cast<uint8_t>(std::min<int64_t>(below / step, kLevels - 1));
  }
  look_up(kernels, picture, channel, table);
}

void stretch(const EffectKernels& kernels, const Picture& picture, int channel) {
  uint8_t low = UINT8_MAX, high = 0;
  for_each_run_of(picture, channel,
                  [&](uint8_t* levels, ptrdiff_t count) { kernels.widen_range(levels, count, low, high); });
  if (low == high || high - low == UINT8_MAX) return;
  const double scale = 255.0 / (high - low), offset = -low * scale;
  Table table;
  for (int level = 0; level < kLevels; ++level) {
    table[level] = static_cast<uint8_t>(std::clamp(level * scale + offset, 0.0, 255.0));
  }
  look_up(kernels, picture, channel, table);
}

void lift(const EffectKernels& kernels, const Picture& picture, int amount) {
  Table table;
  for (int level = 0; level < kLevels; ++level)
    table[level] = static_cast<uint8_t>(level < kLevels / 2 ? std::min(level + amount, kLevels - 1) : level);
  for (int c = 0; c < kChannels; ++c) look_up(kernels, picture, c, table);
}

// No pixel moves: the planes change their names.
Picture permute(Picture picture, int order) {
  MutableRows& planes = picture.planes.origin;
  std::swap(planes[0], planes[order / 2]);
  std::swap(planes[1], planes[1 + order % 2]);
  return picture;
}

int mean_grey(const EffectKernels& kernels, const Picture& picture) {
  uint64_t sum = 0;
  picture.for_each_run(
      [&](const MutableRows& rows, ptrdiff_t count) { sum += kernels.sum_grey(rows, count); });
  return static_cast<int>(static_cast<double>(sum) / static_cast<double>(picture.size.pixels()) + 0.5);
}

// The outermost pixels stay as they are.
Picture sharpen(const EffectKernels& kernels, float factor, const Picture& from, PictureBuffers& buffers) {
  const Picture to = buffers.next(from.size);
  const auto [width, height] = from.size;
  for (int c = 0; c < kChannels; ++c) {
    for (int y = 0; y < height; ++y) {
      std::copy_n(from.planes.row(y)[c], width, to.planes.row(y)[c]);
      if (y == 0 || y == height - 1) continue;
      kernels.sharpen(from.planes.row(y)[c], from.planes.stride, width, factor, to.planes.row(y)[c]);
    }
  }
  return to;
}

}  // namespace

bool is_alike_for_every_level(Adjustment kind) {
  return kind == Adjustment::brightness || kind == Adjustment::posterize || kind == Adjustment::solarize;
}

void adjust_levels(const EffectKernels& kernels, const Adjust& effect, uint8_t* levels, ptrdiff_t count) {
  if (effect.kind == Adjustment::brightness) {
    kernels.blend_with_level(levels, count, 0, effect.amount);
  } else if (effect.kind == Adjustment::posterize) {
    kernels.keep_bits(levels, count, static_cast<uint8_t>(0xFF00 >> static_cast<int>(effect.amount)));
  } else if (effect.amount <= UINT8_MAX) {
    kernels.invert_from(levels, count, static_cast<uint8_t>(std::ceil(std::max(effect.amount, 0.f))));
  }
}

Picture adjust(const EffectKernels& kernels, const Adjust& effect, const Picture& picture,
               PictureBuffers& buffers) {
  const float amount = effect.amount;
  const auto on_levels = [&](auto kernel, auto... arguments) {
    picture.for_each_level_run(
        [&](uint8_t* levels, ptrdiff_t count, int) { kernel(levels, count, arguments...); });
  };
  const auto on_pixels = [&](auto kernel) {
    picture.for_each_run([&](const MutableRows& rows, ptrdiff_t count) { kernel(rows, count, amount); });
  };
  switch (effect.kind) {
    case Adjustment::brightness:
    case Adjustment::posterize:
    case Adjustment::solarize:
      on_levels([&](uint8_t* levels, ptrdiff_t count) { adjust_levels(kernels, effect, levels, count); });
      break;
    case Adjustment::contrast:
      on_levels(kernels.blend_with_level, mean_grey(kernels, picture), amount);
      break;
    case Adjustment::saturation:
      on_pixels(kernels.saturate);
      break;
    case Adjustment::sharpness:
      return sharpen(kernels, amount, picture, buffers);
    case Adjustment::hue:
      on_pixels(kernels.turn_hue);
      break;
    case Adjustment::autocontrast:
      for (int c = 0; c < kChannels; ++c) stretch(kernels, picture, c);
      break;
    case Adjustment::equalize:
      for (int c = 0; c < kChannels; ++c) equalize(kernels, picture, c);
      break;
    case Adjustment::lift:
      lift(kernels, picture, static_cast<int>(amount));
      break;
    case Adjustment::permute:
      return permute(picture, static_cast<int>(amount));
  }
  return picture;
}

}  // namespace headrace::image
