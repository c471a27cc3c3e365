#include "image/effect_runner.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "image/adjust.h"
#include "image/erase.h"

namespace headrace::image {
namespace {

constexpr int kOutside = -1;

// The place in the image that a place beyond its edge shows, or kOutside for the fill.
int folded(int place, int length, PadMode mode) {
  if (place >= 0 && place < length) return place;
  if (mode == PadMode::constant) return kOutside;
  if (mode == PadMode::edge || length == 1) return std::clamp(place, 0, length - 1);
  const int turn = mode == PadMode::reflect ? 2 * length - 2 : 2 * length - 1;
  const int period = mode == PadMode::reflect ? turn : turn + 1;
  const int phase = (place % period + period) % period;
  return phase < length ? phase : turn - phase;
}

// Rounding the running sum from the outside in keeps the total exact. Taps that round to nothing are left
// out.
std::vector<int16_t> gaussian_pairs(int size, double sigma) {
  std::vector<double> exact(size / 2 + 1);
  double total = 0;
  for (size_t i = 0; i < exact.size(); ++i)
    total += exact[i] = i == 0 ? 0.5 : std::exp(-0.5 * std::pow(i / sigma, 2));
  std::vector<int16_t> weights(exact.size());
  double running = 0;
  for (long i = std::ssize(exact) - 1, before = 0; i >= 0; before += weights[i--]) {
    running += exact[i];
    weights[i] = static_cast<int16_t>(std::lround(running / total * (1 << (kBlurWeightBits - 1))) - before);
  }
  while (weights.back() == 0) weights.pop_back();
  return weights;
}

template <class T>
T* take(system::Scratch& memory, size_t count) {
  return reinterpret_cast<T*>(memory.take(count * sizeof(T)).data());
}

}  // namespace

Picture EffectRunner::run(const Effect& effect, const Picture& picture, Canvas& canvas) {
  return std::visit([&](const auto& known) { return apply(known, picture, canvas); }, effect);
}

Picture EffectRunner::apply(const Adjust& effect, const Picture& picture, Canvas& canvas) {
  return adjust(kernels_, effect, picture, canvas);
}

Picture EffectRunner::apply(const Erase& effect, const Picture& picture, Canvas&) {
  erase_levels(effect, picture);
  return picture;
}

// Planes are written in the order in which they lie, since a row's last vector spills into the next.
Picture EffectRunner::apply(const Blur& effect, const Picture& from, Canvas& canvas) {
  const Picture to = canvas.next(from.size);
  const auto [width, height] = from.size;
  const auto down_weights = gaussian_pairs(effect.kernel.height, effect.sigma);
  const auto across_weights = gaussian_pairs(effect.kernel.width, effect.sigma);
  const BlurTaps down{down_weights.data(), static_cast<int>(down_weights.size()) - 1};
  const BlurTaps across{across_weights.data(), static_cast<int>(across_weights.size()) - 1};
  int16_t* row = take<int16_t>(row_, width + 2 * across.radius) + across.radius;
  std::vector<const uint8_t*> rows(height + 2 * down.radius);
  for (int c = 0; c < kChannels; ++c) {
    for (int i = 0; i < std::ssize(rows); ++i)
      rows[i] = from.planes.row(folded(i - down.radius, height, PadMode::reflect))[c];
    for (int y = 0; y < height; ++y) {
      kernels_.blur_down(&rows[y + down.radius], down, width, row);
      for (int i = 1; i <= across.radius; ++i) {
        row[-i] = row[i];
        row[width - 1 + i] = row[width - 1 - i];
      }
      kernels_.blur_across(row, across, width, to.planes.row(y)[c]);
    }
  }
  return to;
}

Picture EffectRunner::apply(const Warp& effect, const Picture& from, Canvas& canvas) {
  uint32_t* words = take<uint32_t>(whole_, from.size.pixels() + from.size.width + 1);
  uint32_t* end = words;
  from.for_each_run([&](const MutableRows& rows, ptrdiff_t count) {
    kernels_.join_words(rows, count, end);
    end += count;
  });
  std::fill_n(end, from.size.width + 1, effect.fill[0] | effect.fill[1] << 8 | effect.fill[2] << 16);

  const Picture to = canvas.next(effect.size);
  uint32_t* row = take<uint32_t>(row_, to.size.width);
  const Homography& m = effect.source_of;
  const auto single = [](double value) { return static_cast<float>(std::clamp(value, -1e30, 1e30)); };
  for (int y = 0; y < to.size.height; ++y) {
    const auto start = [&](double per_x, double per_y, double offset) {
      return single(per_x * 0.5 + per_y * (y + 0.5) + offset);
    };
    const Ray ray{start(m[0], m[1], m[2]), single(m[0]), start(m[3], m[4], m[5]), single(m[3]),
                  start(m[6], m[7], 1),    single(m[6])};
    kernels_.sample({words, from.size}, ray, effect.filter, to.size.width, row);
    kernels_.split_words(row, to.size.width, to.planes.row(y));
  }
  return to;
}

Picture EffectRunner::apply(const Window& effect, const Picture& from, Canvas& canvas) {
  const auto& [box, border] = effect;
  const Picture to = canvas.next({box.width, box.height});
  const int first = std::clamp(-box.x, 0, box.width),
            last = std::clamp(from.size.width - box.x, first, box.width);
  std::vector<std::pair<int, int>> margins;  // Each column outside the image, and the one that it shows.
  for (int x = 0; border.mode != PadMode::constant && x < box.width; ++x) {
    if (x < first || x >= last) margins.emplace_back(x, folded(box.x + x, from.size.width, border.mode));
  }
  for (int c = 0; c < kChannels; ++c) {
    if (border.mode == PadMode::constant) std::fill_n(to.planes.origin[c], to.size.pixels(), border.fill[c]);
    for (int y = 0; y < box.height; ++y) {
      const int shown = folded(box.y + y, from.size.height, border.mode);
      if (shown == kOutside) continue;
      const uint8_t* source = from.planes.row(shown)[c];
      uint8_t* row = to.planes.row(y)[c];
      if (first < last) std::copy_n(source + box.x + first, last - first, row + first);
      for (const auto& [x, column] : margins) row[x] = source[column];
    }
  }
  return to;
}

}  // namespace headrace::image
