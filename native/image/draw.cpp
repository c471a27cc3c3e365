#include "image/draw.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>
#include <utility>

#include "image/distributions.h"
#include "image/warps.h"

namespace headrace::image {
namespace {

double within(const Interval& interval, Random& random) { return random.uniform(interval[0], interval[1]); }

AffineParameters motion_of(Move move, double amount, Size image) {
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
Effect effect_of(const AffineParameters& affine, Size image, const Sampling& sampling) {
  if (affine.degrees != 0 || affine.scale != 1 || affine.shear_degrees != Point{}) {
    return affine_warp(affine, image, sampling);
  }
  const Box box{-static_cast<int>(affine.translate[0]), -static_cast<int>(affine.translate[1]), image.width,
                image.height};
  return Window{box, {PadMode::constant, sampling.fill}};
}

// timm gives Pillow the matrix itself, so its shears and shifts run the other way from torchvision's.
Warp graded_warp(Move move, double amount, Size image, const Sampling& sampling) {
  Warp warp = affine_warp({.degrees = move == Move::turn ? -amount : 0}, image, sampling);
  Homography& m = warp.source_of;
  if (move == Move::shear_x) m[1] = amount;
  if (move == Move::shear_y) m[3] = amount;
  if (move == Move::shift_x || move == Move::slide_x)
    m[2] = amount * (move == Move::slide_x ? image.width : 1);
  if (move == Move::shift_y || move == Move::slide_y)
    m[5] = amount * (move == Move::slide_y ? image.height : 1);
  return warp;
}

double graded_amount(const GradedOperation& step, Random& random) {
  constexpr double kFullMagnitude = 10;
  const double magnitude = std::isinf(step.deviation)
                               ? random.uniform(0, step.magnitude)
                               : step.magnitude + step.deviation * standard_normal(random);
  const auto& [base, span, whole, either_way, limits] = step.grading;
  double change = std::clamp(magnitude, 0.0, step.max_magnitude) / kFullMagnitude * span;
  if (whole) change = std::trunc(change);
  if (either_way && random.below(2)) change = -change;
  return std::clamp(base + change, limits[0], limits[1]);
}

std::optional<Box> box_to_erase(const RandomErasing& step, int count, Size image, Random& random) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = static_cast<double>(image.pixels()) * within(step.scale, random) / count;
    const double ratio = std::exp(random.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
    const int height = round_half_even(std::sqrt(area * ratio)),
              width = round_half_even(std::sqrt(area / ratio));
    if (height >= image.height || width >= image.width) continue;
    return Box{random.below(image.width - width + 1), random.below(image.height - height + 1), width, height};
  }
  return std::nullopt;
}

template <class T>
const T& one_of(const std::vector<T>& options, Random& random) {
  return options[random.below(static_cast<int>(options.size()))];
}

}  // namespace

int round_half_even(double value) { return static_cast<int>(std::nearbyint(std::min(value, 1e9))); }

Effects draw(const RandomAffine& step, Size image, Random& random) {
  const auto shift = [&](double most) { return std::nearbyint(random.uniform(-most, most)); };
  const AffineParameters affine{
      .degrees = within(step.degrees, random),
      .translate = {shift(step.translate[0] * image.width), shift(step.translate[1] * image.height)},
      .scale = within(step.scale, random),
      .shear_degrees = {within(step.shear_x, random), within(step.shear_y, random)},
      .centre = step.centre};
  return {step.expand ? expanded_rotation(affine, image, step.sampling)
                      : effect_of(affine, image, step.sampling)};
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
  if (random.uniform() >= step.probability) return {};
  const auto [fewest, most] = step.counts;
  const int count = fewest == most ? most : fewest + random.below(most - fewest + 1);
  Effects effects;
  for (int i = 0; i < count; ++i) {
    const std::optional<Box> box = box_to_erase(step, count, image, random);
    if (!box) continue;
    Paint paint = step.paint;
    for (int c = 0; step.one_colour && c < kChannels; ++c)
      paint.mean[c] += std::exchange(paint.deviation[c], 0) * static_cast<float>(standard_normal(random));
    effects.push_back(Erase{*box, paint, random.fork(0)});
  }
  return effects;
}

Effects draw(const Policy& step, Size image, Random& random) {
  Effects effects;
  for (const Operation& operation : one_of(step.options, random)) {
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

Effects draw(const GradedOperation& step, Size image, Random& random) {
  if (random.uniform() >= step.probability) return {};
  const double amount = graded_amount(step, random);
  if (const auto* move = std::get_if<Move>(&step.kind))
    return {graded_warp(*move, amount, image, {one_of(step.filters, random), step.fill})};
  return {Adjust{std::get<Adjustment>(step.kind), static_cast<float>(amount)}};
}

Effects draw(const AugMix& step, Size image, Random& random) {
  constexpr int kMostDepth = 3;
  const double altered = dirichlet(step.alpha, 2, random)[0];
  Mix mix{{{static_cast<float>(1 - altered), {}}}};
  for (const double share : dirichlet(step.alpha, step.width, random)) {
    Effects effects;
    for (int left = step.depth ? *step.depth : 1 + random.below(kMostDepth); left > 0; --left) {
      const Effects more = std::visit([&](const auto& operation) { return draw(operation, image, random); },
                                      one_of(step.operations, random));
      effects.insert(effects.end(), more.begin(), more.end());
    }
    mix.terms.push_back({static_cast<float>(altered * share), std::move(effects)});
  }
  return {mix};
}

std::vector<const Branch*> draw_branches(const Choice& step, Random& random) {
  std::vector<const Branch*> left, drawn;
  for (const Branch& branch : step.branches) {
    if (branch.weight > 0) left.push_back(&branch);
  }
  while (std::ssize(drawn) < step.count && !left.empty()) {
    double total = 0;
    for (const Branch* branch : left) total += branch->weight;
    double place = random.uniform(0, total);
    auto found = left.begin();
    while (found + 1 != left.end() && (place -= (*found)->weight) >= 0) ++found;
    drawn.push_back(*found);
    if (!step.repeats) left.erase(found);
  }
  return drawn;
}

}  // namespace headrace::image
