// What the user asked to be done to each image. The steps mean what torchvision's do on PIL images.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "image/effects.h"

namespace headrace::image {

using Interval = std::array<double, 2>;  // A number is drawn uniformly from it.

struct Resize {
  Size size;
  Filter filter;
};

// Without `shorter`, the longer side becomes `max_longer`.
struct ResizeShorterSide {
  std::optional<int> shorter;
  std::optional<int> max_longer;
  Filter filter;
};

struct CenterCrop {
  Size size;
  Colour fill{};
};

struct RandomResizedCrop {
  Size size;
  Interval scale, ratio;
  Filter filter;
};

struct RandomHorizontalFlip {
  double probability;
};

struct RandomVerticalFlip {
  double probability;
};

struct Pad {
  int left, top, right, bottom;  // A negative one crops.
  Border border;
};

struct RandomCrop {
  Size size;
  Pad pad;
  bool pad_if_needed;
};

struct Sampling {
  Filter filter;
  Colour fill;
};

using Point = std::array<double, 2>;

// Angles are in degrees, and clockwise as in torchvision's `affine`.
struct RandomAffine {
  Interval degrees;
  Point translate;  // The most in each direction, as shares of the size.
  Interval scale, shear_x, shear_y;
  std::optional<Point> centre;
  bool expand;
  Sampling sampling;
};

struct RandomPerspective {
  double distortion, probability;
  Sampling sampling;
};

// Applied in a random order.
struct ColorJitter {
  std::vector<std::pair<Adjustment, Interval>> ranges;
};

struct GaussianBlur {
  Size kernel;
  Interval sigma;
};

struct RandomErasing {
  double probability;
  Interval scale, ratio;
  Paint paint;
};

// A shear is a slope, a shift is in pixels, a slide is a share of the size, and a turn is in degrees.
enum class Move { shear_x, shear_y, shift_x, shift_y, slide_x, slide_y, turn };

struct Operation {
  std::variant<Adjustment, Move> kind;
  double probability;
  std::array<double, 2> amounts;  // A coin picks one.
};

// One of the options is drawn, and each of its operations then happens with its own probability.
struct Policy {
  std::vector<std::vector<Operation>> options;
  Sampling sampling;
};

using Step = std::variant<Resize, ResizeShorterSide, CenterCrop, RandomResizedCrop, RandomHorizontalFlip,
                          RandomVerticalFlip, Pad, RandomCrop, RandomAffine, RandomPerspective, ColorJitter,
                          GaussianBlur, RandomErasing, Policy>;

// Each channel becomes the float `level * scale + bias`.
struct ToFloat {
  PerChannel scale, bias;
};

enum class Dtype { uint8, float32 };
enum class Layout { hwc, chw };

// How an output lies in memory.
struct Format {
  Dtype dtype = Dtype::uint8;
  Layout layout = Layout::hwc;
  ToFloat to_float = {};  // Only for floats.

  bool has_floats() const { return dtype != Dtype::uint8; }
};

// One output.
struct Recipe {
  std::vector<Step> steps;
  Format format;
  std::vector<RandomErasing> float_erasings = {};
  int channels = kChannels;  // With 1, the steps have left three equal planes, and the first is the output.

  size_t output_bytes(Size size) const {
    return static_cast<size_t>(size.pixels()) * channels * (format.has_floats() ? sizeof(float) : 1);
  }
};

}  // namespace headrace::image
