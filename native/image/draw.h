// Makes the random choices of a step that is no crop, flip or resize, and returns the effects to apply.
// What is drawn, and in which order, decides every seeded augmentation, and so must not change.
#pragma once

#include <vector>

#include "image/recipe.h"

namespace headrace::image {

using Effects = std::vector<Effect>;

// Each throws std::invalid_argument if the step cannot be applied to an image of this size.
Effects draw(const RandomAffine& step, Size image, Random& random);
Effects draw(const RandomPerspective& step, Size image, Random& random);
Effects draw(const ColorJitter& step, Size image, Random& random);
Effects draw(const GaussianBlur& step, Size image, Random& random);
Effects draw(const RandomErasing& step, Size image, Random& random);
Effects draw(const Policy& step, Size image, Random& random);
Effects draw(const GradedOperation& step, Size image, Random& random);
Effects draw(const AugMix& step, Size image, Random& random);

// In the order in which they are followed.
std::vector<const Branch*> draw_branches(const Choice& step, Random& random);

// Python's round(): halves go to the even neighbour.
int round_half_even(double value);

}  // namespace headrace::image
