// Runs the engine without Python, so that it can be cross-compiled and sanitised.
//
// usage: digest MUTATIONS FILE...
// Prints the instruction set, then a line for each file and each of its damaged copies: a hash of what
// several recipes make of it, or "declined".
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>

#include "image/transformer.h"
#include "image/turn.h"
#include "jpeg/band_reader.h"
#include "jpeg/decoder.h"
#include "jpeg/multiscan/decoder.h"
#include "png/codec.h"
#include "pool/index_store.h"

namespace {

using namespace headrace;
using namespace headrace::image;
using Bytes = std::vector<uint8_t>;

// HEADRACE_ISA=stand-in is for a build whose AVX-512 kernels are made of plain C++, which any CPU runs.
simd::Isa isa() {
  const char* wanted = std::getenv("HEADRACE_ISA");
  return wanted && std::string_view(wanted) == "stand-in" ? simd::Isa::avx512 : simd::choose_isa();
}

const Format kNormalise{Dtype::float32, Layout::chw, {{0.017f, 0.018f, 0.019f}, {-2.1f, -2.0f, -1.8f}}};
const Colour kFill{9, 99, 199};
const Paint kNoise{{}, {1, 1, 0}};
const std::vector<std::vector<Operation>> kOperations{
    {{Adjustment::equalize, 1, {}}, {Move::turn, 1, {-30, 90}}},
    {{Adjustment::sharpness, 1, {0.1, 1.9}}, {Move::slide_x, 1, {-0.4, 2}}},
    {{Adjustment::contrast, 1, {0.3, 1.7}},
     {Adjustment::autocontrast, 1, {}},
     {Move::shear_y, 1, {-0.3, 0.9}}},
    {{Adjustment::posterize, 1, {0, 5}}, {Adjustment::solarize, 1, {0, 130}}},
};
const GradedOperation kShear{Move::shear_x,     1,    9, 0.5, 10, {0, 0.3, false, true, {-1, 1}},
                             {Filter::bicubic}, kFill};
const GradedOperation kLift{Adjustment::lift, 1, 9, 0.5, 10, {0, 110, true, false, {0, 128}}, {}, kFill};
const Policy kPermute{{{{Adjustment::permute, 1, {3, 4}}}}, {}};
const Recipe kRecipes[] = {
    {{}, {}},
    {{RandomResizedCrop{{40, 37}, {0.02, 1}, {0.5, 2}, Filter::bilinear}, RandomHorizontalFlip{0.5}},
     kNormalise},
    {{ResizeShorterSide{33, {}, Filter::bicubic}, CenterCrop{{45, 30}}}, {}},
    {{Resize{{7, 5}, Filter::bilinear}}, kNormalise},
    {{Resize{{80, 3}, Filter::hamming}, RandomVerticalFlip{0.5}}, kNormalise},
    {{CenterCrop{{38, 4}}}, {Dtype::float16, Layout::channels_last, {{1e-6f, 0.018f, 300}, {0, -2, 0}}}},
    {{CenterCrop{{19, 2}}}, {Dtype::float16, Layout::chw, kNormalise.to_float}},
    {{CenterCrop{{19, 2}}}, {Dtype::bfloat16, Layout::channels_last, kNormalise.to_float}},
    {{CenterCrop{{19, 2}}}, {Dtype::float32, Layout::channels_last, kNormalise.to_float}},
    {{CenterCrop{{19, 2}}}, {Dtype::float32, Layout::channels_last, kNormalise.to_float}, {}, 1},
    {{CenterCrop{{22, 8}}},
     {Dtype::bfloat16, Layout::chw, kNormalise.to_float},
     {RandomErasing{0.5, {0.1, 0.4}, {0.5, 2}, kNoise}}},
    {{CenterCrop{{43, 3}}, RandomHorizontalFlip{1}}, {}},
    {{CenterCrop{{43, 9}}, RandomAffine{{-90, 90}, {}, {1, 1}, {}, {}, {}, false, {Filter::bilinear, kFill}}},
     {}},
    {{RandomCrop{{35, 19}, {3, 1, 2, 4, {PadMode::reflect, {}}}, true}, RandomVerticalFlip{0.5},
      RandomHorizontalFlip{0.5}, Policy{kOperations, {Filter::nearest, kFill}},
      GaussianBlur{{9, 3}, {0.1, 3}}, RandomErasing{0.5, {0.1, 0.4}, {0.5, 2}, kNoise}},
     kNormalise,
     {RandomErasing{0.5, {0.1, 0.4}, {0.5, 2}, kNoise}}},
    {{CenterCrop{{37, 14}, kFill},
      ColorJitter{{{Adjustment::hue, {-0.5, 0.5}}, {Adjustment::saturation, {0, 2}}}},
      RandomPerspective{1, 0.7, {Filter::bilinear, kFill}},
      RandomAffine{{-180, 180}, {}, {1, 1}, {}, {}, {}, true, {Filter::bicubic, kFill}}},
     {}},
    {{AspectBuckets{{{21, 30}, {33, 18}}, Filter::bicubic, true},
      Choice{{{1, {kShear}}, {2, {kLift, kPermute}}, {1, {ZoomOut{{1, 1.5}, kFill}}}}, 3, false},
      AugMix{{kShear, Policy{kOperations, {Filter::bilinear, kFill}}}, 2, {}, 1},
      ScaleJitter{{20, 20}, {0.8, 2}, Filter::lanczos}},
     kNormalise,
     {RandomErasing{1, {0.1, 0.4}, {0.5, 2}, kNoise, {1, 3}, true}}},
};

// As a call on an array of floats does.
void append_rescaled(const Bytes& floats, Bytes& outputs) {
  std::vector<float> from(floats.size() / sizeof(float)), to(from.size());
  std::memcpy(from.data(), floats.data(), floats.size());
  simd::kernels_for<EffectKernels>(isa()).scale_floats(from.data(), std::ssize(from), 0.3f, -0.7f, to.data());
  const auto* bytes = reinterpret_cast<const uint8_t*>(to.data());
  outputs.insert(outputs.end(), bytes, bytes + floats.size());
}

// It is written at the start of a cache line, like a batch, but with no slack after it.
Bytes aligned_output(Transformer& transformer, const Planes& source, const Recipe& recipe) {
  constexpr std::align_val_t kAlignment{simd::kCacheLine};
  const size_t size = recipe.output_bytes(transformer.output_size());
  auto* memory = static_cast<uint8_t*>(operator new(size, kAlignment));
  transformer.run(source, {memory, size});
  Bytes output(memory, memory + size);
  operator delete(memory, kAlignment);
  return output;
}

// Every recipe gets a new decoder and transformer, whose buffers are then no larger than it needs.
std::string digest(const Bytes& file, Random random, bool is_copy) try {
  Bytes outputs;
  for (const Recipe& recipe : kRecipes) {
    const auto decoder = std::make_unique<jpeg::Decoder>(isa());
    if (file.size() % 2) decoder->always_go_wide();
    if (!decoder->open(file)) return "declined";
    Transformer transformer(recipe, isa(), is_copy ? Destination::caller : Destination::batch);
    const Box box = transformer.plan(decoder->size(), random);
    std::vector<jpeg::SeekPoint> index = decoder->build_index();
    if (index.empty()) return "declined";

    const Bytes output = aligned_output(transformer, decoder->decode(box, index), recipe);
    outputs.insert(outputs.end(), output.begin(), output.end());

    if (!is_copy || &recipe < kRecipes + 3) {  // Once more in the lowest bands that there are.
      transformer.plan(decoder->size(), random);
      jpeg::BandReader bands(*decoder, box, index, 1);
      Bytes from_bands(output.size());
      transformer.run(bands, from_bands);
      if (from_bands != output) throw std::logic_error("bands give other pixels than the whole crop");
    }

    if (!recipe.format.has_floats()) {  // Once more from that output, as a call on one array does.
      const Size size = transformer.output_size();
      transformer.plan(size, random);
      Bytes again(recipe.output_bytes(transformer.output_size()));
      transformer.run_packed(output.data(), size.width * kChannels, kChannels, again);
      outputs.insert(outputs.end(), again.begin(), again.end());
    } else if (recipe.format.is_planar_float32()) {
      append_rescaled(output, outputs);
    }

    if (!is_copy) continue;  // A damaged copy also gets a scrambled index.
    const int last = static_cast<int>(index.back().bit);
    for (jpeg::SeekPoint& point : index) point.bit = random.below(last + 1);
    decoder->decode(box, index);
  }
  return std::to_string(pool::fingerprint(outputs));
} catch (const std::runtime_error&) {
  return "declined";
}

// The lower right part of a JPEG with several scans, on a first and on a later decode.
std::string digest_multiscan(const Bytes& file) try {
  const auto decoder = std::make_unique<jpeg::multiscan::Decoder>(isa());
  if (!decoder->open(file)) return "declined";
  const auto [width, height] = decoder->size();
  const Box box{width / 2, height / 2, width - width / 2, height - height / 2};
  const auto indexed = decoder->decode_and_index(box);
  if (!indexed) return "declined";
  Bytes pixels;
  const auto append = [&](const Planes& planes) {
    for (int y = 0; y < box.height; ++y) {
      for (const uint8_t* row : planes.row(y)) pixels.insert(pixels.end(), row, row + box.width);
    }
  };
  append(indexed->pixels);
  append(decoder->decode(box, indexed->index));
  return std::to_string(pool::fingerprint(pixels));
} catch (const std::runtime_error&) {
  return "declined";
}

// A PNG in each of the eight orientations.
std::string digest_png(const Bytes& file) {
  const Kernels& kernels = simd::kernels_for<Kernels>(isa());
  png::Codec codec(kernels.split_packed);
  if (!codec.open(file)) return "declined";
  const Size size = codec.size();
  const std::optional<Planes> stored = codec.decode({0, 0, size.width, size.height}, 0);
  if (!stored) return "declined";
  Bytes pixels;
  for (uint32_t tag = 1; tag <= 8; ++tag) {
    system::Scratch memory;
    const Planes upright = turn(*stored, size, Orientation::of_tag(tag), kernels, memory);
    const auto [width, height] = Orientation::of_tag(tag).upright_size(size);
    for (int y = 0; y < height; ++y) {
      for (const uint8_t* row : upright.row(y)) pixels.insert(pixels.end(), row, row + width);
    }
  }
  return std::to_string(pool::fingerprint(pixels));
}

Bytes damaged(Bytes file, Random& random) {
  // Half of the copies are hit only in the headers, which are a small share of the bytes.
  const int reach = static_cast<int>(random.below(2) ? file.size() : std::min<size_t>(file.size(), 400));
  for (int hits = 1 + random.below(3); hits > 0; --hits) {
    uint8_t& byte = file[random.below(reach)];
    byte = static_cast<uint8_t>(random.below(2) ? random.below(256) : byte ^ 1 << random.below(8));
  }
  return file;
}

}  // namespace

int main(int count, char** arguments) {
  std::cout << simd::name(isa()) << '\n';
  for (int i = 2; i < count; ++i) {
    std::ifstream stream(arguments[i], std::ios::binary);
    const Bytes file(std::istreambuf_iterator<char>(stream), {});
    Random random(i);
    const bool is_png = std::string_view(arguments[i]).ends_with(".png");
    const bool is_multiscan = std::string_view(arguments[i]).ends_with(".multiscan");
    const auto print = [&](const Bytes& bytes, bool is_copy) {
      std::cout << (is_png         ? digest_png(bytes)
                    : is_multiscan ? digest_multiscan(bytes)
                                   : digest(bytes, random, is_copy))
                << '\n';
    };
    print(file, false);
    for (int left = std::stoi(arguments[1]); left > 0; --left) print(damaged(file, random), true);
  }
}
