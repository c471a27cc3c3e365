// Applies a recipe to one image after another. The last pass goes row by row from the decoded pixels
// into the batch: each row is resized, flipped and normalised while it is in the first-level cache.
#pragma once

#include <span>
#include <vector>

#include "image/column_blender.h"
#include "image/kernels.h"
#include "image/plan.h"
#include "image/taps.h"
#include "system/scratch.h"

namespace headrace::image {

// One Transformer serves one thread. The recipe must outlive it.
class Transformer {
 public:
  Transformer(const Recipe& recipe, simd::Isa isa)
      : recipe_(recipe), kernels_(simd::kernels_for<Kernels>(isa)) {}

  // Decides what to do with an image of this size, and returns the part of it that is worth decoding.
  Box plan(Size image, Random random);

  Size output_size() const { return passes_.back().output_size(); }

  // `source` starts at the corner of the planned box. `output` has the recipe's `output_bytes`.
  void run(Planes source, std::span<uint8_t> output);

 private:
  Box compute_taps(const Pass& pass);
  template <class Sink>
  void run_pass(Size size, const Planes& source, Sink write_row);

  const Recipe& recipe_;
  const Kernels& kernels_;
  std::vector<Pass> passes_;
  Taps x_taps_, y_taps_;
  ColumnBlender columns_;
  system::Scratch tall_row_, finished_row_, between_passes_[2];
};

}  // namespace headrace::image
