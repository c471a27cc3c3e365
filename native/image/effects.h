// Effects: the operations on a whole image other than resizing, such as a blur or a warp, with every random
// choice already made.
#pragma once

#include <array>
#include <variant>
#include <vector>

#include "image/planes.h"
#include "image/random.h"

namespace headrace::image {

enum class Filter { nearest, box, bilinear, hamming, bicubic, lanczos };

using Colour = std::array<uint8_t, kChannels>;
using PerChannel = std::array<float, kChannels>;

// The amount is a factor for the first four, a share of a turn for hue, the bits to keep for posterize, the
// first level to invert for solarize, what to add to the darker half of the levels for lift, and which of the
// six orders of the channels for permute.
enum class Adjustment {
  brightness,
  contrast,
  saturation,
  sharpness,
  hue,
  posterize,
  solarize,
  autocontrast,
  equalize,
  lift,
  permute
};

struct Adjust {
  Adjustment kind;
  float amount;
};

struct Blur {
  Size kernel;  // Odd, and reaching no further than a reflection of the image.
  double sigma;
};

// The output's point (x, y) shows the source's ((ax + by + c) / w, (dx + ey + f) / w), where w = gx + hy + 1.
// Pixel centres lie at halves.
using Homography = std::array<double, 8>;

struct Warp {
  Homography source_of;
  Size size;
  Filter filter;  // Nearest, bilinear or bicubic.
  Colour fill;
};

enum class PadMode { constant, edge, reflect, symmetric };

struct Border {
  PadMode mode;
  Colour fill;
};

// A box that may reach outside the image.
struct Window {
  Box box;
  Border border;
};

// On floats each value is `mean + deviation * z` for a normal z. On bytes any deviation gives uniform noise.
struct Paint {
  PerChannel mean, deviation;
};

struct Erase {
  Box box;
  Paint paint;
  Random random;
};

struct MixTerm;

// A weighted sum of altered copies of the image. As a whole it stays where it is.
struct Mix {
  std::vector<MixTerm> terms;
};

using Effect = std::variant<Adjust, Blur, Warp, Window, Erase, Mix>;

// Its effects keep the image's size, and none is a Mix.
struct MixTerm {
  float weight;
  std::vector<Effect> effects;
};

}  // namespace headrace::image
