// The steps of a recipe and its output format, as Python classes.
#include "image/recipe_traits.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/loading.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using namespace image;

template <class>
auto optional_argument() {
  return nb::arg().none();
}

// A class whose constructor takes the struct's members in order.
template <class T, class... Members>
nb::class_<T> bind_struct(nb::module_& module, const char* name) {
  return nb::class_<T>(module, name)
      .def(
          "__init__", [](T* self, Members... members) { new (self) T{std::move(members)...}; },
          optional_argument<Members>()...);
}

void bind_enums(nb::module_& module) {
  nb::enum_<Filter>(module, "Filter")
      .value("nearest", Filter::nearest)
      .value("box", Filter::box)
      .value("bilinear", Filter::bilinear)
      .value("hamming", Filter::hamming)
      .value("bicubic", Filter::bicubic)
      .value("lanczos", Filter::lanczos);
  nb::enum_<Dtype>(module, "Dtype")
      .value("uint8", Dtype::uint8)
      .value("float32", Dtype::float32)
      .value("float16", Dtype::float16)
      .value("bfloat16", Dtype::bfloat16);
  nb::enum_<Layout>(module, "Layout")
      .value("hwc", Layout::hwc)
      .value("chw", Layout::chw)
      .value("channels_last", Layout::channels_last);
  nb::enum_<PadMode>(module, "PadMode")
      .value("constant", PadMode::constant)
      .value("edge", PadMode::edge)
      .value("reflect", PadMode::reflect)
      .value("symmetric", PadMode::symmetric);
  nb::enum_<Adjustment>(module, "Adjustment")
      .value("brightness", Adjustment::brightness)
      .value("contrast", Adjustment::contrast)
      .value("saturation", Adjustment::saturation)
      .value("sharpness", Adjustment::sharpness)
      .value("hue", Adjustment::hue)
      .value("posterize", Adjustment::posterize)
      .value("solarize", Adjustment::solarize)
      .value("autocontrast", Adjustment::autocontrast)
      .value("equalize", Adjustment::equalize)
      .value("lift", Adjustment::lift)
      .value("permute", Adjustment::permute);
  nb::enum_<Move>(module, "Move")
      .value("shear_x", Move::shear_x)
      .value("shear_y", Move::shear_y)
      .value("shift_x", Move::shift_x)
      .value("shift_y", Move::shift_y)
      .value("slide_x", Move::slide_x)
      .value("slide_y", Move::slide_y)
      .value("turn", Move::turn);
}

void bind_steps(nb::module_& module) {
  bind_struct<Size, int, int>(module, "Size");
  bind_struct<Border, PadMode, Colour>(module, "Border");
  bind_struct<Sampling, Filter, Colour>(module, "Sampling");
  bind_struct<Paint, PerChannel, PerChannel>(module, "Paint");
  bind_struct<ToFloat, PerChannel, PerChannel>(module, "ToFloat")
      .def_ro("scale", &ToFloat::scale)
      .def_ro("bias", &ToFloat::bias);
  bind_struct<Operation, std::variant<Adjustment, Move>, double, std::array<double, 2>>(module, "Operation");

  bind_struct<Resize, Size, Filter>(module, "Resize");
  bind_struct<ResizeShorterSide, std::optional<int>, std::optional<int>, Filter>(module, "ResizeShorterSide");
  bind_struct<CenterCrop, Size, Colour, PadMode>(module, "CenterCrop");
  bind_struct<RandomResizedCrop, Size, Interval, Interval, Filter>(module, "RandomResizedCrop");
  bind_struct<RandomHorizontalFlip, double>(module, "RandomHorizontalFlip");
  bind_struct<RandomVerticalFlip, double>(module, "RandomVerticalFlip");
  bind_struct<Pad, int, int, int, int, Border>(module, "Pad");
  bind_struct<RandomCrop, Size, Pad, bool>(module, "RandomCrop");
  bind_struct<RandomAffine, Interval, Point, Interval, Interval, Interval, std::optional<Point>, bool,
              Sampling>(module, "RandomAffine");
  bind_struct<RandomPerspective, double, double, Sampling>(module, "RandomPerspective");
  bind_struct<ColorJitter, std::vector<std::pair<Adjustment, Interval>>>(module, "ColorJitter");
  bind_struct<GaussianBlur, Size, Interval>(module, "GaussianBlur");
  bind_struct<RandomErasing, double, Interval, Interval, Paint, std::array<int, 2>, bool>(module,
                                                                                          "RandomErasing");
  bind_struct<Policy, std::vector<std::vector<Operation>>, Sampling>(module, "Policy");
  bind_struct<ShortestSize, int, std::optional<int>, Filter>(module, "ShortestSize");
  bind_struct<ScaleJitter, Size, Interval, Filter>(module, "ScaleJitter");
  bind_struct<ResizeKeepRatio, Size, double, double, Interval, bool, double, Interval, Filter>(
      module, "ResizeKeepRatio");
  bind_struct<AspectBuckets, std::vector<Size>, Filter, bool>(module, "AspectBuckets");
  bind_struct<ZoomOut, Interval, Colour>(module, "ZoomOut");
  bind_struct<Grading, double, double, bool, bool, Interval>(module, "Grading");
  bind_struct<GradedOperation, std::variant<Adjustment, Move>, double, double, double, double, Grading,
              std::vector<Filter>, Colour>(module, "GradedOperation");
  bind_struct<AugMix, decltype(AugMix::operations), int, std::optional<int>, double>(module, "AugMix");
  bind_struct<Branch, double, std::vector<Step>>(module, "Branch");
  bind_struct<Choice, std::vector<Branch>, int, bool>(module, "Choice");
}

}  // namespace

void bind_recipe(nb::module_& module) {
  module.attr("MAX_PIXELS") = kMaxPixels;
  bind_enums(module);
  bind_steps(module);
  bind_struct<Format, Dtype, Layout, ToFloat>(module, "Format")
      .def_ro("dtype", &Format::dtype)
      .def_ro("layout", &Format::layout)
      .def_ro("to_float", &Format::to_float);
  bind_struct<Recipe, std::vector<Step>, Format, std::vector<RandomErasing>, int>(module, "Recipe")
      .def_ro("format", &Recipe::format)
      .def_ro("channels", &Recipe::channels)
      .def_prop_ro("is_random", [](const Recipe& recipe) { return is_random(recipe); })
      .def_prop_ro("fixed_size",
                   [](const Recipe& recipe) {
                     const std::optional<Size> size = fixed_size(recipe);
                     return size ? std::optional(std::pair(size->width, size->height)) : std::nullopt;
                   })
      .def("up_to_levels",
           [](const Recipe& recipe) {
             return Recipe{recipe.steps, {Dtype::uint8, recipe.format.layout}, {}, recipe.channels};
           })
      .def_prop_ro("erases_floats", [](const Recipe& recipe) { return !recipe.float_erasings.empty(); })
      .def_prop_ro("step_count", [](const Recipe& recipe) { return recipe.steps.size(); });
}

}  // namespace headrace::bindings
