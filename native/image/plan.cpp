#include "image/plan.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "image/draw.h"
#include "image/passes.h"
#include "image/sizes.h"

namespace headrace::image {
namespace {

// Only the part that a later crop keeps is ever made, so the area has no limit yet.
Size checked(Extent extent) {
  check_size(extent.width, extent.height, INT64_MAX);
  return {static_cast<int>(extent.width), static_cast<int>(extent.height)};
}

Box random_box(const RandomResizedCrop& step, Size image, Random& random) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = static_cast<double>(image.pixels()) * random.uniform(step.scale[0], step.scale[1]);
    const double ratio = std::exp(random.uniform(std::log(step.ratio[0]), std::log(step.ratio[1])));
    const int width = round_half_even(std::sqrt(area * ratio)),
              height = round_half_even(std::sqrt(area / ratio));
    if (width < 1 || width > image.width || height < 1 || height > image.height) continue;
    const int y = random.below(image.height - height + 1);
    return {random.below(image.width - width + 1), y, width, height};
  }
  // The largest central box whose shape is allowed.
  auto [width, height] = image;
  const double ratio = static_cast<double>(width) / height;
  if (ratio < step.ratio[0]) height = std::max(round_half_even(width / step.ratio[0]), 1);
  if (ratio > step.ratio[1]) width = std::max(round_half_even(height * step.ratio[1]), 1);
  return {(image.width - width) / 2, (image.height - height) / 2, width, height};
}

Range central(int length, int wanted) {
  return {wanted > length ? -((wanted - length) / 2) : round_half_even((length - wanted) / 2.0), wanted};
}

class Planner {
 public:
  Planner(Size image, size_t done_steps) : done_steps_(done_steps) { begin_pass(image); }

  void add(const Resize& step, Random&) { resize(step.size, step.filter); }

  template <class Resizing>
    requires requires(const Resizing& step, Random& random) { resized(step, Size{}, random); }
  void add(const Resizing& step, Random& random) {
    resize(checked(resized(step, size(), random)), step.filter);
  }

  void add(const AspectBuckets& step, Random& random) {
    const Size bucket = nearest_shape(step.sizes, size());
    resize(checked(covering(bucket, size())), step.filter);
    const auto place = [&](int length, int wanted) {
      return step.random_crop ? Range{random.below(length - wanted + 1), wanted} : central(length, wanted);
    };
    const Range y = place(size().height, bucket.height);
    crop(place(size().width, bucket.width), y);
  }

  void add(const CenterCrop& step, Random&) {
    const Range x = central(size().width, step.size.width), y = central(size().height, step.size.height);
    const bool black = step.mode == PadMode::constant && step.fill == Colour{};
    if (black) {
      crop(x, y);
    } else {
      show(x, y, {step.mode, step.fill});
    }
  }

  void add(const ZoomOut& step, Random& random) {
    const double factor = random.uniform(step.sides[0], step.sides[1]);
    const Size canvas =
        checked({static_cast<int64_t>(size().width * factor), static_cast<int64_t>(size().height * factor)});
    const int left = random.below(canvas.width - size().width),
              top = random.below(canvas.height - size().height);
    show({-left, canvas.width}, {-top, canvas.height}, {PadMode::constant, step.fill});
  }

  void add(const Choice& step, Random& random) {
    for (const Branch* branch : draw_branches(step, random)) {
      for (const Step& each : branch->steps) add_any(each, random);
    }
  }

  void add(const RandomResizedCrop& step, Random& random) {
    const Box box = random_box(step, size(), random);
    crop({box.x, box.width}, {box.y, box.height});
    resize(step.size, step.filter);
  }

  void add(const RandomHorizontalFlip& step, Random& random) {
    if (random.uniform() < step.probability) flip(Flip::horizontal);
  }

  void add(const RandomVerticalFlip& step, Random& random) {
    if (random.uniform() < step.probability) flip(Flip::vertical);
  }

  void add(const Pad& step, Random&) {
    show({-step.left, size().width + step.left + step.right},
         {-step.top, size().height + step.top + step.bottom}, step.border);
  }

  void add(const RandomCrop& step, Random& random) {
    const auto place = [&](int length, int before, int after, int wanted) {
      const int spare = length + before + after - wanted;
      if (spare < 0 && !step.pad_if_needed) {
        throw std::invalid_argument("RandomCrop needs " + describe(step.size) +
                                    " pixels, but the image has " + describe(size()) +
                                    "; pass pad_if_needed=True, or resize it first");
      }
      return Range{random.below(std::abs(spare) + 1) - before + std::min(spare, 0), wanted};
    };
    const Range y = place(size().height, step.pad.top, step.pad.bottom, step.size.height);
    show(place(size().width, step.pad.left, step.pad.right, step.size.width), y, step.pad.border);
  }

  template <class Other>
  void add(const Other& step, Random& random) {
    for (const Effect& effect : draw(step, size(), random)) apply(effect);
  }

  // The recipe's next steps.
  void follow(std::span<const Step> steps, Random& random) {
    for (const Step& step : steps) {
      add_any(step, random);
      if (++followed_ == done_steps_) done_passes_ = passes_;
    }
  }

  Size size() const { return passes_.back().output_size(); }

  Plan finish() {
    Plan plan{runnable(passes_), {}, std::move(geometric_steps_)};
    if (done_passes_.empty()) return plan;
    // Later steps may have been folded into the last of those passes.
    std::vector<Pass> rest(passes_.begin() + (std::ssize(done_passes_) - 1), passes_.end());
    rest[0].x = rest_of(rest[0].x, done_passes_.back().x);
    rest[0].y = rest_of(rest[0].y, done_passes_.back().y);
    plan.from_source = std::exchange(plan.passes, runnable(rest));
    return plan;
  }

 private:
  void add_any(const Step& step, Random& random) {
    std::visit([&](const auto& known) { add(known, random); }, step);
  }

  Pass& pass() { return passes_.back(); }

  void begin_pass(Size input) {
    passes_.push_back({Axis::identity({0, input.width}), Axis::identity({0, input.height})});
  }

  // The last pass is the next effect's source, and one that has done nothing so far costs nothing.
  void apply(const Effect& effect) {
    Size result = size();
    if (const auto* warp = std::get_if<Warp>(&effect)) {
      result = warp->size;
      geometric_steps_.push_back(*warp);
    } else if (const auto* window = std::get_if<Window>(&effect)) {
      result = {window->box.width, window->box.height};
      geometric_steps_.push_back(*window);
    }
    check_size(result.width, result.height, kMaxPixels);
    pass().effects.push_back(effect);
    begin_pass(result);
  }

  // A box of the image, which is a plain crop unless it reaches outside.
  void show(Range x, Range y, const Border& border) {
    check_size(x.length, y.length, kMaxPixels);
    if (x.start >= 0 && y.start >= 0 && x.end() <= size().width && y.end() <= size().height)
      return crop(x, y);
    apply(Window{{x.start, y.start, x.length, y.length}, border});
  }

  void flip(Flip direction) {
    geometric_steps_.push_back(direction);
    (direction == Flip::horizontal ? pass().x : pass().y).flipped ^= true;
  }

  void crop(Range x, Range y) {
    geometric_steps_.push_back(Window{{x.start, y.start, x.length, y.length}, {}});
    // Padding is black even where an earlier crop took pixels away, and a pass needs some pixels to read.
    const auto uncovers = [](const Axis& axis, Range range) {
      return axis.pads() || (range.length > axis.kept.length && axis.kept.length != axis.scaled);
    };
    if (uncovers(pass().x, x) || uncovers(pass().y, y)) begin_pass(size());
    const auto keep = [](Axis& axis, Range range) {
      axis.kept = {axis.flipped ? axis.kept.end() - range.end() : axis.kept.start + range.start,
                   range.length};
    };
    keep(pass().x, x);
    keep(pass().y, y);
  }

  void resize(Size to, Filter filter) {
    if (to == size()) return;
    geometric_steps_.push_back(Scale{to});
    // A flip may move behind the resize unless the filter breaks ties towards one side.
    const bool one_sided = filter == Filter::nearest || filter == Filter::box;
    const auto blocks = [&](const Axis& axis) {
      return axis.resizes() || axis.pads() || (axis.flipped && one_sided);
    };
    if (blocks(pass().x) || blocks(pass().y)) begin_pass(size());
    const auto scale = [](Axis& axis, int length) {
      axis = {{axis.source.start + axis.kept.start, axis.kept.length}, length, {0, length}, axis.flipped};
    };
    scale(pass().x, to.width);
    scale(pass().y, to.height);
    pass().filter = filter;
  }

  const size_t done_steps_;
  size_t followed_ = 0;
  std::vector<Pass> passes_;
  std::vector<Pass> done_passes_;  // As they were after the done steps.
  GeometricSteps geometric_steps_;
};

Plan finished(Planner& planner, const Recipe& recipe, Random& random) {
  Plan plan = planner.finish();
  for (const RandomErasing& step : recipe.float_erasings) {
    for (const Effect& effect : draw(step, planner.size(), random))
      plan.float_erasings.push_back(std::get<Erase>(effect));
  }
  return plan;
}

}  // namespace

Plan make_plan(const Recipe& recipe, Size image, Random random, View view, size_t done_steps) {
  Planner planner(image, done_steps);
  const std::span<const Step> steps = recipe.steps;
  planner.follow(steps.first(view.shared_steps), random);
  if (view.number != 0) random = random.fork(view.number);
  planner.follow(steps.subspan(view.shared_steps), random);
  return finished(planner, recipe, random);
}

Plan make_plan(const Recipe& recipe, Size image, std::span<const size_t> call_steps,
               std::span<const uint64_t> keys, size_t done_steps) {
  Planner planner(image, done_steps);
  std::span<const Step> steps = recipe.steps;
  Random random(0);
  for (size_t call = 0; call < call_steps.size(); ++call) {
    random = Random(keys[call]);
    planner.follow(steps.first(call_steps[call]), random);
    steps = steps.subspan(call_steps[call]);
  }
  return finished(planner, recipe, random);
}

}  // namespace headrace::image
