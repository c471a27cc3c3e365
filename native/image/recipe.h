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
  PadMode mode = PadMode::constant;
};

// Scales both sides by one factor and rounds them down, so the shorter may end a pixel below `shorter`.
struct ShortestSize {
  int shorter;
  std::optional<int> max_longer;
  Filter filter;
};

// Scales by a random factor times the one that fits the image into `target`.
struct ScaleJitter {
  Size target;
  Interval scale;
  Filter filter;
};

// timm's. `longest` runs from 0, which covers `target`, to 1, which fits into it.
struct ResizeKeepRatio {
  Size target;
  double longest;
  double scale_probability;
  Interval scale;
  bool scale_is_area;
  double aspect_probability;
  Interval aspect;
  Filter filter;
};

// Covers the size whose shape is nearest the image's, and crops to it.
struct AspectBuckets {
  std::vector<Size> sizes;
  Filter filter;
  bool random_crop;
};

// Puts the image at a random place on a canvas that is `sides` times as wide and as high.
struct ZoomOut {
  Interval sides;
  Colour fill;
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
  std::array<int, 2> counts{1, 1};  // The fewest and the most boxes, which share the area.
  bool one_colour = false;          // The paint's noise is drawn once for a box, and not for each pixel.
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

// An operation's amount at a strength s is `base + span * s`, kept within `limits`.
struct Grading {
  double base, span;
  bool whole;       // `span * s` loses its fraction.
  bool either_way;  // A coin decides its sign.
  Interval limits;
};

// One of timm's operations. Its moves keep their fractions of a pixel.
struct GradedOperation {
  std::variant<Adjustment, Move> kind;
  double probability;
  // Normal around `magnitude`, or uniform up to it if the deviation is infinite. 10 is a strength of 1.
  double magnitude, deviation, max_magnitude;
  Grading grading;
  std::vector<Filter> filters;  // One is drawn.
  Colour fill;
};

// Mixes the image with `width` copies, each altered by `depth` of the operations, or by 1 to 3 without it.
struct AugMix {
  std::vector<std::variant<Policy, GradedOperation>> operations;
  int width;
  std::optional<int> depth;
  double alpha;
};

struct Branch;

// Draws a branch by weight and follows it, `count` times.
struct Choice {
  std::vector<Branch> branches;
  int count;
  bool repeats;  // Whether a branch may be drawn again.
};

using Step = std::variant<Resize, ResizeShorterSide, CenterCrop, RandomResizedCrop, RandomHorizontalFlip,
                          RandomVerticalFlip, Pad, RandomCrop, RandomAffine, RandomPerspective, ColorJitter,
                          GaussianBlur, RandomErasing, Policy, ShortestSize, ScaleJitter, ResizeKeepRatio,
                          AspectBuckets, ZoomOut, GradedOperation, AugMix, Choice>;

struct Branch {
  double weight;
  std::vector<Step> steps;
};

// Each channel becomes the float `level * scale + bias`.
struct ToFloat {
  PerChannel scale, bias;
};

enum class Dtype { uint8, float32, float16, bfloat16 };
// `channels_last` is PyTorch's: the shape of `chw` over the memory of `hwc`.
enum class Layout { hwc, chw, channels_last };

// How an output lies in memory.
struct Format {
  Dtype dtype = Dtype::uint8;
  Layout layout = Layout::hwc;
  ToFloat to_float = {};  // Only for floats.

  bool has_floats() const { return dtype != Dtype::uint8; }
  bool is_packed() const { return layout != Layout::chw; }
  bool is_planar_float32() const { return dtype == Dtype::float32 && !is_packed(); }
  size_t value_bytes() const { return dtype == Dtype::uint8 ? 1 : dtype == Dtype::float32 ? 4 : 2; }
};

// One output.
struct Recipe {
  std::vector<Step> steps;
  Format format;
  std::vector<RandomErasing> float_erasings = {};
  int channels = kChannels;  // With 1, the steps have left three equal planes, and the first is the output.

  size_t output_bytes(Size size) const {
    return static_cast<size_t>(size.pixels()) * channels * format.value_bytes();
  }
};

}  // namespace headrace::image
