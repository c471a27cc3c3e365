// The properties of a recipe that hold for every image, such as its output size.
#pragma once

#include "image/recipe.h"

namespace headrace::image {

// Whether its key may make a difference.
bool is_random(const Recipe& recipe);

// The first steps, up to the first random one and at most `most_steps`, as a recipe that gives planes.
Recipe fixed_start(const Recipe& recipe, size_t most_steps);

// The size in which all images come out, if their own size and their key make no difference to it.
std::optional<Size> fixed_size(const Recipe& recipe);

}  // namespace headrace::image
