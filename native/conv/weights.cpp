#include "conv/weights.h"

namespace headrace::conv {
namespace {

constexpr Index kChannelsPerTask = 64;

const Transforms* transforms_of(const Kernels& kernels, Algorithm algorithm, Index kernel_rows) {
  switch (algorithm) {
    case Algorithm::winograd4:
      return &kernels.winograd4;
    case Algorithm::winograd6:
      return &kernels.winograd6;
    case Algorithm::winograd8:
      return kernel_rows == 5 ? &kernels.winograd8_for_5x5 : &kernels.winograd8;
    case Algorithm::fourier8:
      return &kernels.fourier8;
    case Algorithm::fourier16:
      return &kernels.fourier16;
    case Algorithm::direct:
      break;
  }
  return nullptr;
}

}  // namespace

WeightForm::WeightForm(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight,
                       Index groups)
    : kernels_(kernels),
      transforms_(transforms_of(kernels, algorithm, weight.rows.size)),
      weight_(weight),
      is_depthwise_(groups > 1 && groups == weight.items.size && weight.channels.size == 1),
      group_filters_(is_depthwise_ ? groups : weight.items.size / groups) {}

Index WeightForm::offset_of(Index filter) const {
  return (filter / group_filters_ * panels_per_group() + filter % group_filters_ / kernels_.panel) *
         panel_stride();
}

Index WeightForm::panel_stride() const {
  return transforms_ ? transforms_->coefficients * coefficient_step()
                     : odd_lines(taps() * weight_.channels.size * kernels_.panel);
}

Index WeightForm::scratch_floats() const {
  return transforms_ ? kChannelsPerTask * taps() * kernels_.panel : 0;
}

void WeightForm::pack(Index filter, Range channels, float* to) const {
  const Index panel = kernels_.panel, filters = std::min(panel, group_filters_ - filter % group_filters_);
  if (filters < panel) std::fill_n(to, channels.count * taps() * panel, 0.f);
  const Index channel_step = transforms_ ? taps() * panel : panel;
  const Index tap_step = transforms_ ? panel : channels.count * panel;
  const auto gather = [&](const float* from, Index from_stride, float* place, Index to_stride, Index count) {
    kernels_.copy({from, weight_.items.stride, from_stride}, {place, 1, to_stride}, filters, count);
  };

  const auto [rows, columns] = kernel();
  const bool dense_taps =
      (columns == 1 || weight_.columns.stride == 1) && (rows == 1 || weight_.rows.stride == columns);
  if (dense_taps && transforms_ && weight_.channels.stride == taps()) {
    gather(weight_.at(filter, channels.first, 0, 0), 1, to, panel, channels.count * taps());
  } else if (dense_taps && taps() > 1) {
    for (Index c = 0; c < channels.count; ++c) {
      gather(weight_.at(filter, channels.first + c, 0, 0), 1, to + c * channel_step, tap_step, taps());
    }
  } else {
    for (Index tap = 0; tap < taps(); ++tap) {
      gather(weight_.at(filter, channels.first, tap / columns, tap % columns), weight_.channels.stride,
             to + tap * tap_step, channel_step, channels.count);
    }
  }
}

void WeightForm::transform_all(Stages& stages, float* scratch, float* to) const {
  const Range all{0, weight_.channels.size};
  const Index pieces = transforms_ ? divide_up(all.count, kChannelsPerTask) : 1, step = coefficient_step();
  stages.run(panels() * pieces, [&](Index task, int thread_number, Stopwatch& watch) {
    const Index number = task / pieces;
    const Index filter =
        number / panels_per_group() * group_filters_ + number % panels_per_group() * kernels_.panel;
    float* panel = to + number * panel_stride();
    if (transforms_) {
      const Range channels = all.piece(task % pieces, kChannelsPerTask);
      float* packed = scratch + thread_number * scratch_floats();
      pack(filter, channels, packed);
      for (int e = 0, group = 0; e < transforms_->coefficients; e += transforms_->group_size, ++group) {
        transforms_->weights(packed, kernel(), channels.count, group,
                             panel + e * step + channels.first * kernels_.panel, step);
      }
    } else {
      pack(filter, all, panel);
    }
    watch.lap(kKernelTransform);
  });
}

}  // namespace headrace::conv
