// A layer's weights in the form that the multiplication reads.
//
//   In tiles:  [panel][coefficient][channel][filter of the panel]
//   Direct:    [group][panel][row][column][channel][filter of the panel]
//
// A depthwise layer's are those of a direct layer with one channel and one group. No form depends on the
// blocking, so weights that were transformed once serve inputs of every size.
#pragma once

#include "conv/kernels.h"
#include "conv/ranges.h"
#include "conv/stages.h"

namespace headrace::conv {

class WeightForm {
 public:
  WeightForm(const Kernels& kernels, Algorithm algorithm, const Tensor<const float>& weight, Index groups);

  const Kernels& kernels() const { return kernels_; }
  const Transforms* transforms() const { return transforms_; }  // Null for the direct algorithm.
  bool is_depthwise() const { return is_depthwise_; }
  Index group_filters() const { return group_filters_; }
  Extent kernel() const { return {weight_.rows.size, weight_.columns.size}; }
  Index taps() const { return weight_.rows.size * weight_.columns.size; }

  Index coefficient_step() const { return odd_lines(weight_.channels.size * kernels_.panel); }
  Index panel_stride() const;
  Index floats() const { return panels() * panel_stride(); }
  // Where the panel that starts at `filter` lies.
  Index offset_of(Index filter) const;

  // Gathers the panel that starts at `filter`, in the order that this algorithm takes it in: channel by
  // channel for a transform, and otherwise in its final form. Filters past the last of its group are zero.
  void pack(Index filter, Range channels, float* to) const;

  // Writes `floats()` floats. Each thread needs `scratch_floats()` of `scratch`.
  void transform_all(Stages& stages, float* scratch, float* to) const;
  Index scratch_floats() const;

 private:
  Index panels_per_group() const { return divide_up(group_filters_, kernels_.panel); }
  Index panels() const { return weight_.items.size / group_filters_ * panels_per_group(); }

  const Kernels& kernels_;
  const Transforms* transforms_;
  Tensor<const float> weight_;
  bool is_depthwise_;
  Index group_filters_;
};

}  // namespace headrace::conv
