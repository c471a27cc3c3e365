#include "image/recipe.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include "bindings/loading.h"

namespace nb = nanobind;

namespace headrace::bindings {

void bind_recipe(nb::module_& module) {
  using namespace image;
  using Pair = std::array<double, 2>;
  using PerChannel = std::array<float, kChannels>;

  module.attr("MAX_PIXELS") = kMaxPixels;

  nb::enum_<Filter>(module, "Filter")
      .value("nearest", Filter::nearest)
      .value("box", Filter::box)
      .value("bilinear", Filter::bilinear)
      .value("hamming", Filter::hamming)
      .value("bicubic", Filter::bicubic)
      .value("lanczos", Filter::lanczos);

  nb::class_<Recipe>(module, "Recipe")
      .def(nb::init<>())
      .def("resize", [](Recipe& recipe, int height, int width,
                        Filter filter) { recipe.steps.push_back(Resize{{width, height}, filter}); })
      .def(
          "resize_shorter_side",
          [](Recipe& recipe, int shorter, std::optional<int> max_longer, Filter filter) {
            recipe.steps.push_back(ResizeShorterSide{shorter, max_longer, filter});
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("center_crop",
           [](Recipe& recipe, int height, int width) { recipe.steps.push_back(CenterCrop{{width, height}}); })
      .def("random_resized_crop",
           [](Recipe& recipe, int height, int width, Pair scale, Pair ratio, Filter filter) {
             recipe.steps.push_back(RandomResizedCrop{{width, height}, scale, ratio, filter});
           })
      .def("random_horizontal_flip",
           [](Recipe& recipe, double probability) {
             recipe.steps.push_back(RandomHorizontalFlip{probability});
           })
      .def("to_float",
           [](Recipe& recipe, PerChannel scale, PerChannel bias) { recipe.to_float = {scale, bias}; });
}

}  // namespace headrace::bindings
