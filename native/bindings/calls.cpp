#include "bindings/calls.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "bindings/loading.h"
#include "image/coordinates.h"
#include "image/mask_sampler.h"
#include "image/recipe_traits.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using image::Recipe;
using image::Size;
using CallSteps = std::vector<size_t>;

struct Plan {
  Size source, size;
  image::GeometricSteps geometric_steps;
};

void check_calls(const Recipe& recipe, const CallSteps& call_steps) {
  if (std::accumulate(call_steps.begin(), call_steps.end(), size_t{0}) != recipe.steps.size())
    throw nb::value_error("the calls must have all the recipe's steps between them");
}

void make_outputs(CallOutputs* self, std::vector<Recipe> recipes, std::vector<CallSteps> call_steps,
                  bool ragged, size_t spare_buffers, int64_t steps_key) {
  const size_t count = recipes.size();
  if (count == 0 || call_steps.size() != count) throw nb::value_error("each recipe needs its calls");
  size_t calls = 0;
  for (size_t output = 0; output < count; calls += call_steps[output++].size())
    check_calls(recipes[output], call_steps[output]);
  pool::FixedSteps fixed{image::fixed_start(recipes[0], count == 1 ? recipes[0].steps.size() : 0)};
  if (!fixed.recipe.steps.empty()) fixed.key = static_cast<uint64_t>(steps_key);
  const pool::Outputs outputs{.recipes = std::move(recipes),
                              .ragged = ragged,
                              .call_steps = std::move(call_steps),
                              .fixed = std::move(fixed),
                              .buffers = {count, spare_buffers}};
  new (self) CallOutputs{std::make_shared<const pool::Outputs>(outputs), calls};
}

void make_plan(Plan* self, const Recipe& recipe, const CallSteps& call_steps,
               const std::vector<uint64_t>& keys, std::array<int, 2> sides) {
  check_calls(recipe, call_steps);
  if (keys.size() != call_steps.size()) throw nb::value_error("each call needs a key");
  const Size source{sides[0], sides[1]};
  if (source.width < 1 || source.height < 1 || source.pixels() > image::kMaxPixels)
    throw nb::value_error("the image is empty, or too large");
  image::Plan plan = image::make_plan(recipe, source, call_steps, keys);
  new (self) Plan{source, plan.passes.back().output_size(), std::move(plan.geometric_steps)};
}

template <size_t kValues, auto move>
void move_rows(const Plan& plan,
               nb::ndarray<float, nb::shape<-1, kValues>, nb::c_contig, nb::device::cpu> rows) {
  move(plan.geometric_steps, plan.source, {rows.data(), rows.size()});
}

nb::object mask_places(const Plan& plan) {
  constexpr int32_t kOutside = -1;
  thread_local std::vector<int32_t> numbered;  // 0, 1, 2 and so on, which serves any size.
  while (std::ssize(numbered) < plan.source.pixels())
    numbered.push_back(static_cast<int32_t>(numbered.size()));
  const size_t width = plan.size.width, height = plan.size.height;
  auto* places = new int64_t[width * height];
  const nb::capsule owner(places, [](void* unused) noexcept { delete[] static_cast<int64_t*>(unused); });
  image::MaskSampler().run(plan.geometric_steps, {numbered.data(), plan.source}, kOutside,
                           {places, width * height});
  return nb::ndarray<nb::numpy, int64_t>(places, {height, width}, owner).cast();
}

}  // namespace

void bind_calls(nb::module_& module) {
  nb::class_<CallOutputs>(module, "CallOutputs").def("__init__", make_outputs);
  nb::class_<Plan>(module, "Plan")
      .def("__init__", make_plan)
      .def_prop_ro("size", [](const Plan& plan) { return std::pair(plan.size.width, plan.size.height); })
      .def("move_boxes", move_rows<4, image::move_boxes>, nb::arg("rows").noconvert())
      .def("move_points", move_rows<2, image::move_points>, nb::arg("rows").noconvert())
      .def("mask_places", mask_places);
}

}  // namespace headrace::bindings
