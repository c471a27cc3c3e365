// A recipe applied to one array, on the caller's thread.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "bindings/images.h"
#include "bindings/loading.h"
#include "bindings/without_gil.h"
#include "image/erase.h"
#include "image/float_output.h"
#include "image/transformer.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using namespace image;

template <class T>
using Image = nb::ndarray<const T, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

Size checked_size(size_t width, size_t height, size_t channels) {
  if (width * height == 0 || width * height > kMaxPixels || (channels != 1 && channels != kChannels)) {
    throw std::invalid_argument("an image has 1 or 3 channels, and from 1 to " + std::to_string(kMaxPixels) +
                                " pixels");
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

// It is filled by `fill(bytes)` without the GIL.
template <class Fill>
nb::object new_image(const Recipe& recipe, Size size, Fill fill) {
  constexpr std::align_val_t kAlignment{simd::kCacheLine};
  const size_t bytes = recipe.output_bytes(size);
  auto* data = static_cast<uint8_t*>(operator new(bytes, kAlignment));
  const nb::capsule owner(data, [](void* unused) noexcept { operator delete(unused, kAlignment); });
  {
    const WithoutGil unlocked;
    fill(std::span(data, bytes));
  }
  return images_at(data, owner, recipe, size);
}

// Each thread keeps its buffers from call to call.
template <Destination kDestination>
Transformer& transformer_for(const Recipe& recipe) {
  thread_local std::unique_ptr<Transformer> transformer;
  thread_local std::optional<simd::Isa> made_for;
  if (const simd::Isa isa = simd::choose_isa(); isa != made_for) {
    transformer = std::make_unique<Transformer>(recipe, isa, kDestination);
    made_for = isa;
  }
  transformer->use(recipe);
  return *transformer;
}

nb::object apply_to_levels(const Recipe& recipe, const Image<uint8_t>& image, uint64_t key) {
  Transformer& transformer = transformer_for<Destination::caller>(recipe);
  transformer.plan(checked_size(image.shape(1), image.shape(0), image.shape(2)), Random(key));
  return new_image(recipe, transformer.output_size(), [&](std::span<uint8_t> output) {
    transformer.run_packed(image.data(), image.shape(1) * image.shape(2), static_cast<int>(image.shape(2)),
                           output);
  });
}

// As `apply_to_levels`, straight into an image's place in a batch. None if the result has another size.
nb::object write_from_levels(const Recipe& recipe, const Image<uint8_t>& image, uint64_t key,
                             nb::handle place) {
  const auto bytes = nb::cast<nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(place, false);
  Transformer& transformer = transformer_for<Destination::batch>(recipe);
  transformer.plan(checked_size(image.shape(1), image.shape(0), image.shape(2)), Random(key));
  const Size size = transformer.output_size();
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % recipe.format.value_bytes() == 0;
  if (recipe.output_bytes(size) != bytes.size() || !is_aligned) return nb::none();
  {
    const WithoutGil unlocked;
    transformer.run_packed(image.data(), image.shape(1) * image.shape(2), static_cast<int>(image.shape(2)),
                           std::span(bytes.data(), bytes.size()));
  }
  return images_at(bytes.data(), place, recipe, size);
}

nb::object apply_to_floats(const Recipe& recipe, const Image<float>& image, uint64_t key) {
  const Size size = checked_size(image.shape(2), image.shape(1), image.shape(0));
  const bool gives_floats = recipe.format.has_floats();
  if (!recipe.steps.empty() || !gives_floats || image.shape(0) != static_cast<size_t>(recipe.channels)) {
    throw std::invalid_argument("this recipe is not for floats");
  }
  const EffectKernels& kernels = simd::kernels_for<EffectKernels>(simd::choose_isa());
  const Kernels& writers = simd::kernels_for<Kernels>(simd::choose_isa());
  const Plan plan = make_plan(recipe, size, Random(key));
  return new_image(recipe, size, [&](std::span<uint8_t> output) {
    const bool converts = !recipe.format.is_planar_float32();
    const auto planes = std::make_unique_for_overwrite<float[]>(converts ? image.size() : 0);
    float* floats = converts ? planes.get() : reinterpret_cast<float*>(output.data());
    const Box hole = plan.float_erasings.empty() ? Box{} : plan.float_erasings.front().box;
    for (int c = 0; c < recipe.channels; ++c) {
      const float scale = recipe.format.to_float.scale[c], bias = recipe.format.to_float.bias[c];
      int64_t done = c * size.pixels();
      const auto scale_until = [&](int64_t end) {
        if (scale == 1 && bias == 0)
          return void(std::copy(image.data() + done, image.data() + end, floats + done));
        kernels.scale_floats(image.data() + done, end - done, scale, bias, floats + done);
      };
      for (int64_t y = hole.y; y < hole.y + hole.height; ++y) {  // What is to be erased need not be copied.
        const int64_t start = c * size.pixels() + y * size.width + hole.x;
        scale_until(start);
        done = start + hole.width;
      }
      scale_until((c + 1) * size.pixels());
    }
    for (const Erase& erase : plan.float_erasings) erase_floats(erase, floats, size, recipe.channels);
    if (converts) write_float_output(writers, recipe, floats, 0, size.pixels(), size, output.data());
  });
}

}  // namespace

void bind_apply(nb::module_& module) {
  module.def("apply_to_levels", apply_to_levels);
  module.def("write_from_levels", write_from_levels);
  module.def("apply_to_floats", apply_to_floats);
}

}  // namespace headrace::bindings
