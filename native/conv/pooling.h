// The pooling layers of a network. They take channels-last images only.
#pragma once

#include "conv/kernels.h"
#include "conv/stages.h"

namespace headrace::conv {

// The output's size decides how far the window moves. What it covers outside the input does not count.
struct MaxPool {
  Extent kernel, stride;
  Extent padding;  // Above and to the left.
};

void max_pool(const Kernels& kernels, const MaxPool& pool, const Tensor<const float>& input,
              const Tensor<float>& output, Stages& stages);

// Writes the mean of each image's channels to the output's only pixel.
void average_pool(const Kernels& kernels, const Tensor<const float>& input, const Tensor<float>& output,
                  Stages& stages);

}  // namespace headrace::conv
