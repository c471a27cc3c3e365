#include "image/effect_runner.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "image/adjust.h"
#include "image/erase.h"
#include "image/window.h"

namespace headrace::image {
namespace {

// Each tap may round up by a half. With this many, white can reach 256, and a pair of those overflows.
constexpr int kRadiusThatOverflows = (2 << kBlurFraction) - 1;
constexpr int16_t kBlurredWhite = UINT8_MAX << kBlurFraction;

// Rounding the running sum from the outside in keeps the total exact. Taps that round to nothing are left
// out.
std::vector<int16_t> gaussian_pairs(int size, double sigma) {
  std::vector<double> exact(size / 2 + 1);
  double total = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    exact[i] = i == 0 ? 0.5 : std::exp(-0.5 * std::pow(i / sigma, 2));
    total += exact[i];
  }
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

Picture EffectRunner::run(const Effect& effect, const Picture& picture, PictureBuffers& buffers) {
  return std::visit([&](const auto& known) { return apply(known, picture, buffers); }, effect);
}

Picture EffectRunner::apply(const Adjust& effect, const Picture& picture, PictureBuffers& buffers) {
  return adjust(kernels_, effect, picture, buffers);
}

Picture EffectRunner::apply(const Erase& effect, const Picture& picture, PictureBuffers&) {
  erase_levels(effect, picture);
  return picture;
}

Picture EffectRunner::apply(const Mix& effect, const Picture& picture, PictureBuffers&) {
  const size_t levels = kChannels * picture.size.pixels();
  float* const sums = take<float>(sums_, levels);
  std::fill_n(sums, levels, 0.f);
  const auto add = [&](const Picture& part, float weight) {
    float* sum = sums;
    part.for_each_level_run([&](const uint8_t* run, ptrdiff_t count, int) {
      kernels_.add_weighted(run, count, weight, sum);
      sum += count;
    });
  };
  for (const MixTerm& term : effect.terms) {
    Picture part = picture;
    if (!term.effects.empty()) {  // They work in place, so on a copy.
      part = apply(Window{{0, 0, picture.size.width, picture.size.height}, {PadMode::edge, {}}}, picture,
                   term_buffers_);
    }
    for (const Effect& each : term.effects) part = run(each, part, term_buffers_);
    add(part, term.weight);
  }
  const float* sum = sums;
  picture.for_each_level_run([&](uint8_t* run, ptrdiff_t count, int) {
    kernels_.truncate(sum, count, run);
    sum += count;
  });
  return picture;
}

// Planes are written in the order in which they lie, since a row's last vector spills into the next.
Picture EffectRunner::apply(const Blur& effect, const Picture& from, PictureBuffers& buffers) {
  const Picture to = buffers.next(from.size);
  const auto [width, height] = from.size;
  const auto down_weights = gaussian_pairs(effect.kernel.height, effect.sigma);
  const auto across_weights = gaussian_pairs(effect.kernel.width, effect.sigma);
  const BlurTaps down{down_weights.data(), static_cast<int>(down_weights.size()) - 1};
  const BlurTaps across{across_weights.data(), static_cast<int>(across_weights.size()) - 1};
  int16_t* row = take<int16_t>(row_, width + 2 * across.radius) + across.radius;
  std::vector<const uint8_t*> rows(height + 2 * down.radius);
  for (int c = 0; c < kChannels; ++c) {
    for (int i = 0; i < std::ssize(rows); ++i)
      rows[i] = from.planes.row(source_place(i - down.radius, height, PadMode::reflect))[c];
    for (int y = 0; y < height; ++y) {
      kernels_.blur_down(&rows[y + down.radius], down, width, row);
      if (down.radius >= kRadiusThatOverflows) {
        for (int x = 0; x < width; ++x) row[x] = std::min(row[x], kBlurredWhite);
      }
      for (int i = 1; i <= across.radius; ++i) {
        row[-i] = row[i];
        row[width - 1 + i] = row[width - 1 - i];
      }
      kernels_.blur_across(row, across, width, to.planes.row(y)[c]);
    }
  }
  return to;
}

template <class ReadRow, class WriteRow>
void EffectRunner::warp(const Warp& effect, Size source, ReadRow read, WriteRow write) {
  const int margin = effect.filter == Filter::bicubic ? kBicubicMargin : 0;
  const Size padded{source.width + 2 * margin, source.height + 2 * margin};
  if (padded.pixels() > INT32_MAX / int{sizeof(uint32_t)})
    throw std::invalid_argument("an image of " + describe(source) + " is too long for a bicubic warp");
  uint32_t* words = take<uint32_t>(whole_, padded.pixels() + padded.width + simd::kSlack);
  for (int y = 0; y < padded.height; ++y) {
    uint32_t* line = words + ptrdiff_t{y} * padded.width + margin;
    read(std::clamp(y - margin, 0, source.height - 1), line);
    std::fill_n(line - margin, margin, line[0]);
    std::fill_n(line + source.width, margin, line[source.width - 1]);
  }
  std::fill_n(words + padded.pixels(), padded.width + 2,
              effect.fill[0] | effect.fill[1] << 8 | effect.fill[2] << 16);

  uint32_t* row = take<uint32_t>(row_, effect.size.width);
  const Homography& m = effect.source_of;
  const auto single = [](double value) { return static_cast<float>(std::clamp(value, -1e30, 1e30)); };
  for (int y = 0; y < effect.size.height; ++y) {
    const auto start = [&](double per_x, double per_y, double offset) {
      return single(per_x * 0.5 + per_y * (y + 0.5) + offset);
    };
    const RowMapping mapping{start(m[0], m[1], m[2]), single(m[0]), start(m[3], m[4], m[5]), single(m[3]),
                             start(m[6], m[7], 1),    single(m[6])};
    kernels_.sample({words, source}, mapping, effect.filter, effect.size.width, row);
    write(y, row);
  }
}

Picture EffectRunner::apply(const Warp& effect, const Picture& from, PictureBuffers& buffers) {
  const Picture to = buffers.next(effect.size);
  warp(
      effect, from.size,
      [&](int y, uint32_t* words) { kernels_.join_words(from.planes.row(y), from.size.width, words); },
      [&](int y, const uint32_t* words) { kernels_.split_words(words, to.size.width, to.planes.row(y)); });
  return to;
}

Picture EffectRunner::apply(const Window& effect, const Picture& from, PictureBuffers& buffers) {
  const Picture to = buffers.next({effect.box.width, effect.box.height});
  for (int c = 0; c < kChannels; ++c) {
    copy_window<1>(effect, from.planes.origin[c], from.planes.stride, from.size, &effect.border.fill[c],
                   to.planes.origin[c]);
  }
  return to;
}

void EffectRunner::copy_packed(const Packed& from, bool mirror_x, bool mirror_y, uint8_t* to) const {
  const auto [width, height] = from.size;
  for (int y = 0; y < height; ++y, to += ptrdiff_t{width} * kChannels) {
    const uint8_t* row = from.data + (mirror_y ? height - 1 - y : y) * from.stride;
    mirror_x ? kernels_.mirror_packed(row, width, to)
             : void(std::copy_n(row, ptrdiff_t{width} * kChannels, to));
  }
}

bool EffectRunner::try_packed(const Effect& effect, const Packed& from, uint8_t* to) {
  if (const auto* window = std::get_if<Window>(&effect)) {
    copy_window<kChannels>(*window, from.data, from.stride, from.size, window->border.fill.data(), to);
  } else if (const auto* moved = std::get_if<Warp>(&effect)) {
    const ptrdiff_t width = moved->size.width;
    warp(
        *moved, from.size,
        [&](int y, uint32_t* words) {
          kernels_.words_from_packed(from.data + y * from.stride, from.size.width, words);
        },
        [&](int y, const uint32_t* words) {
          kernels_.words_to_packed(words, width, to + y * width * kChannels);
        });
  } else if (const auto* levels = std::get_if<Adjust>(&effect);
             levels && is_alike_for_every_level(levels->kind)) {
    const ptrdiff_t bytes = ptrdiff_t{from.size.width} * kChannels;
    for (int y = 0; y < from.size.height; ++y, to += bytes) {
      std::copy_n(from.data + y * from.stride, bytes, to);
      adjust_levels(kernels_, *levels, to, bytes);
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace headrace::image
