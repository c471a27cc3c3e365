#include "image/recipe_traits.h"

#include <algorithm>
#include <span>

namespace headrace::image {
namespace {

template <class... Kinds>
bool is_one_of(const Step& step) {
  return (std::holds_alternative<Kinds>(step) || ...);
}

bool is_certain(const Operation& operation) {
  return operation.probability >= 1 && operation.amounts[0] == operation.amounts[1];
}

bool draws(const Step& step) {
  if (const auto* policy = std::get_if<Policy>(&step))
    return policy->options.size() > 1 || !std::ranges::all_of(policy->options.at(0), is_certain);
  if (const auto* resize = std::get_if<ResizeKeepRatio>(&step))
    return resize->scale_probability > 0 || resize->aspect_probability > 0;
  if (const auto* buckets = std::get_if<AspectBuckets>(&step)) return buckets->random_crop;
  return !is_one_of<Resize, ResizeShorterSide, CenterCrop, Pad, ShortestSize>(step);
}

std::optional<Size> size_after(const std::vector<Step>& steps, std::optional<Size> size);

// No size stands for one that varies.
std::optional<Size> size_after(const Step& step, std::optional<Size> size) {
  if (const auto* resize = std::get_if<Resize>(&step)) return resize->size;
  if (const auto* crop = std::get_if<CenterCrop>(&step)) return crop->size;
  if (const auto* crop = std::get_if<RandomCrop>(&step)) return crop->size;
  if (const auto* crop = std::get_if<RandomResizedCrop>(&step)) return crop->size;
  if (const auto* warp = std::get_if<RandomAffine>(&step)) return warp->expand ? std::nullopt : size;
  if (const auto* pad = std::get_if<Pad>(&step); pad && size)
    return Size{size->width + pad->left + pad->right, size->height + pad->top + pad->bottom};
  if (const auto* choice = std::get_if<Choice>(&step)) {
    const std::optional<Size> first = size_after(choice->branches.at(0).steps, size);
    const auto agrees = [&](const Branch& branch) { return size_after(branch.steps, size) == first; };
    const bool is_settled = choice->count == 1 || first == size;
    return is_settled && std::ranges::all_of(choice->branches, agrees) ? first : std::nullopt;
  }
  const bool keeps_size = is_one_of<RandomHorizontalFlip, RandomVerticalFlip, RandomPerspective, ColorJitter,
                                    GaussianBlur, RandomErasing, Policy, GradedOperation, AugMix>(step);
  return keeps_size ? size : std::nullopt;
}

std::optional<Size> size_after(const std::vector<Step>& steps, std::optional<Size> size) {
  for (const Step& step : steps) size = size_after(step, size);
  return size;
}

}  // namespace

bool is_random(const Recipe& recipe) {
  return !recipe.float_erasings.empty() || std::ranges::any_of(recipe.steps, draws);
}

Recipe fixed_start(const Recipe& recipe, size_t most_steps) {
  const auto steps = std::span(recipe.steps).first(std::min(most_steps, recipe.steps.size()));
  return {{steps.begin(), std::ranges::find_if(steps, draws)}, {Dtype::uint8, Layout::chw}};
}

std::optional<Size> fixed_size(const Recipe& recipe) { return size_after(recipe.steps, std::nullopt); }

}  // namespace headrace::image
