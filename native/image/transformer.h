// Applies a recipe to one image after another. The last pass goes row by row into the batch: each row is
// resized, flipped and normalised while it is in the first-level cache. Only effects need a whole picture.
#pragma once

#include <span>

#include "image/effect_runner.h"
#include "image/kernels.h"
#include "image/matrix.h"
#include "image/plan.h"
#include "image/resampler.h"
#include "image/source_rows.h"
#include "system/scratch.h"

namespace headrace::image {

// A batch is far larger than the caches and is read much later, but a single image is read at once.
enum class Destination { batch, caller };

// Effects may work in the pixels of a spare source. A shared one is needed again.
enum class Source { spare, shared };

// One Transformer serves one thread. The recipe must outlive its use.
class Transformer {
 public:
  Transformer(const Recipe& recipe, simd::Isa isa, Destination destination = Destination::batch)
      : recipe_(&recipe),
        destination_(destination),
        kernels_(simd::kernels_for<Kernels>(isa)),
        resampler_(kernels_),
        effects_(isa) {}

  // Changes the recipe and keeps the buffers.
  void use(const Recipe& recipe) { recipe_ = &recipe; }

  // Takes on a plan of the recipe, and returns the part of the image that is worth decoding.
  Box follow(Plan plan);
  Box plan(Size image, Random random) { return follow(make_plan(*recipe_, image, random)); }

  // These describe the last plan.
  Box needed() const { return needed_; }
  Size output_size() const { return plan_.passes.back().output_size(); }
  Matrix matrix() const { return matrix_of(plan_); }
  const GeometricSteps& geometric_steps() const { return plan_.geometric_steps; }

  // `source` starts at the corner of the planned box. Its channels may all be one plane.
  // `output` has the recipe's `output_bytes`.
  void run(Planes source, std::span<uint8_t> output, Source use = Source::spare);

  // The same from a reader of the planned box.
  void run(RowReader& reader, std::span<uint8_t> output);

  // The same from packed pixels of one or three channels, which start at the corner of the whole image.
  void run_packed(const uint8_t* pixels, ptrdiff_t stride, int channels, std::span<uint8_t> output);

 private:
  Box prepare(const Pass& pass);
  void run_passes(SourceRows source, uint8_t* output, Source use);
  bool stays_packed(const Packed& from, uint8_t* to);
  Picture run_to_picture(const Pass& pass, SourceRows& source, Source use);
  void write_levels(SourceRows& source, uint8_t* output);
  void write_floats(SourceRows& source, uint8_t* output);
  template <class Sink>
  void run_pass(const Pass& pass, SourceRows& source, Sink write_row);

  const Recipe* recipe_;
  const Destination destination_;
  const Kernels& kernels_;
  Plan plan_;
  Box needed_;
  Resampler resampler_;
  EffectRunner effects_;
  PictureBuffers buffers_;
  system::Scratch ring_, mirrored_row_, float_planes_;
};

}  // namespace headrace::image
