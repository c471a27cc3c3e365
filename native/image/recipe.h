// What the user asked to be done to each image. The steps mean what torchvision's do on PIL images.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "image/planes.h"

namespace headrace::image {

enum class Filter { nearest, box, bilinear, hamming, bicubic, lanczos };

struct Resize {
  Size size;
  Filter filter;
};

struct ResizeShorterSide {
  int shorter;
  std::optional<int> max_longer;
  Filter filter;
};

struct CenterCrop {
  Size size;
};

struct RandomResizedCrop {
  Size size;
  std::array<double, 2> scale, ratio;
  Filter filter;
};

struct RandomHorizontalFlip {
  double probability;
};

using Step = std::variant<Resize, ResizeShorterSide, CenterCrop, RandomResizedCrop, RandomHorizontalFlip>;

// Each channel becomes the float `level * scale + bias`.
struct ToFloat {
  std::array<float, kChannels> scale, bias;
};

// The output is float32 CHW with `to_float`, and uint8 HWC without.
struct Recipe {
  std::vector<Step> steps;
  std::optional<ToFloat> to_float;

  size_t output_bytes(Size size) const {
    return static_cast<size_t>(size.pixels()) * kChannels * (to_float ? sizeof(float) : 1);
  }
};

}  // namespace headrace::image
