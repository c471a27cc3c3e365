#include "image/draw.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>

#include "image/warps.h"

namespace headrace::image {
namespace {

double within(const Interval& interval, Random& random) { return random.uniform(interval[0], interval[1]); }

Motion motion_of(Move move, double amount, Size image) {
  const double degrees = std::atan(amount) * 180 / std::numbers::pi;
  switch (move) {
    case Move::shear_x:
      return {.shear_degrees = {degrees, 0}, .centre = Point{}};
    case Move::shear_y:
      return {.shear_degrees = {0, degrees}, .centre = Point{}};
    case Move::shift_x:
      return {.translate = {std::trunc(amount), 0}};
    case Move::shift_y:
      return {.translate = {0, std::trunc(amount)}};
    case Move::slide_x:
      return {.translate = {std::trunc(amount * image.width), 0}};
    case Move::slide_y:
      return {.translate = {0, std::trunc(amount * image.height)}};
    case Move::turn:
      break;
  }
  return {.degrees = -amount};
}

// A move by whole pixels is a copy, whatever the filter.
Effect effect_of(const Motion& motion, Size image, const Sampling& sampling) {
  if (motion.degrees != 0 || motion.scale != 1 || motion.shear_degrees != Point{}) {
    return affine_warp(motion, image, sampling);
  }
  const Box box{-static_cast<int>(motion.translate[0]), -static_cast<int>(motion.translate[1]), image.width,
                image.height};
  return Window{box, {PadMode::constant, sampling.fill}};
}

}  // namespace

int round_half_even(double value) { return static_cast<int>(std::nearbyint(std::min(value, 1e9))); }

Effects draw(const RandomAffine& step, Size image, Random& random) {
  const auto shift = [&](double most) { return std::nearbyint(random.uniform(-most, most)); };
  const Motion motion{
      .degrees = within(step.degrees, random),
      .translate = {shift(step.translate[0] * image.width), shift(step.translate[1] * image.height)},
      .scale = within(step.scale, random),
      .shear_degrees = {within(step.shear_x, random), within(step.shear_y, random)},
      .centre = step.centre};
  return {step.expand ? expanded_rotation(motion, image, step.sampling)
                      : effect_of(motion, image, step.sampling)};
}

Effects draw(const RandomPerspective& step, Size image, Random& random) {
  if (random.uniform() >= step.probability) return {};
  const auto inward = [&](int length, bool from_end) -> double {
    const int steps = random.below(static_cast<int>(step.distortion * (length / 2)) + 1);
    return from_end ? length - 1 - steps : steps;
  };
  const auto corner = [&](bool right, bool bottom) {
    return Point{inward(image.width, right), inward(image.height, bottom)};
  };
  const std::optional<Warp> warp =
      perspective_warp({corner(false, false), corner(true, false), corner(true, true), corner(false, true)},
                       image, step.sampling);
  return warp ? Effects{*warp} : Effects{};
}

Effects draw(const ColorJitter& step, Size, Random& random) {
  Effects effects;
  for (const auto& [kind, range] : step.ranges) {
    const Adjust adjust{kind, static_cast<float>(within(range, random))};
    effects.insert(effects.begin() + random.below(static_cast<int>(effects.size()) + 1), adjust);
  }
  return effects;
}

Effects draw(const GaussianBlur& step, Size image, Random& random) {
  if (step.kernel.width / 2 >= image.width || step.kernel.height / 2 >= image.height) {
    throw std::invalid_argument("GaussianBlur's kernel is more than twice as large as the image, which is " +
                                describe(image));
  }
  return {Blur{step.kernel, within(step.sigma, random)}};
}

Effects draw(const RandomErasing& step, Size image, Random& random) {
  constexpr int kAttempts = 10;
  if (random.uniform() >= step.probability) return {};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = static_cast<double>(image.pixels()) * within(step.scale, random);
    const double ratio = std::exp(random.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
    const int height = round_half_even(std::sqrt(area * ratio)),
              width = round_half_even(std::sqrt(area / ratio));
    if (height >= image.height || width >= image.width) continue;
    const Box box{random.below(image.width - width + 1), random.below(image.height - height + 1), width,
                  height};
    return {Erase{box, step.paint, random.fork(0)}};
  }
  return {};
}

Effects draw(const Policy& step, Size image, Random& random) {
  Effects effects;
  for (const Operation& operation : step.options[random.below(static_cast<int>(step.options.size()))]) {
    if (random.uniform() >= operation.probability) continue;
    const double amount = operation.amounts[random.below(2)];
    if (const auto* move = std::get_if<Move>(&operation.kind)) {
      effects.push_back(effect_of(motion_of(*move, amount, image), image, step.sampling));
    } else {
      effects.push_back(Adjust{std::get<Adjustment>(operation.kind), static_cast<float>(amount)});
    }
  }
  return effects;
}

}  // namespace headrace::image
