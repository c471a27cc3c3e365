// What a decoder outside the pool, such as nvJPEG, needs in order to give the pool's pictures: files that
// are known to be sound, and the crops and flips that the pool would draw for them.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "bindings/loading.h"
#include "bindings/location.h"
#include "bindings/without_gil.h"
#include "fetch/reader.h"
#include "image/plan.h"
#include "jpeg/decoder.h"
#include "pool/fingerprint.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using Bytes = std::vector<uint8_t>;
using AxisValues = std::tuple<int, int, int, int, int, bool>;
using PassValues = std::tuple<AxisValues, AxisValues, image::Filter>;

// Turns each EXIF segment into a comment, for decoders that cannot be told to ignore the orientation.
void hide_exif(Bytes& file) {
  constexpr uint8_t kPrefix = 0xFF, kExif = 0xE1, kComment = 0xFE, kScan = 0xDA;
  for (size_t at = 2; at + 4 <= file.size() && file[at] == kPrefix && file[at + 1] != kScan;) {
    if (file[at + 1] == kExif) file[at + 1] = kComment;
    at += file[at + 1] == kPrefix ? 1 : 2 + (file[at + 2] << 8 | file[at + 3]);
  }
}

bool is_stored_upright(const jpeg::Decoder& decoder) {
  const std::optional<image::Orientation> orientation = decoder.orientation();
  return orientation && !orientation->turns();
}

nb::object sound_jpeg(nb::handle location, bool upright, uint64_t known) {
  thread_local system::Scratch memory;
  thread_local jpeg::Decoder decoder(simd::choose_isa());
  auto copy = std::make_unique<Bytes>();
  uint64_t content = 0;
  try {
    const fetch::Location place = location_of(location);
    const WithoutGil release;
    const std::span<const uint8_t> file = fetch::Reader().read(place, memory);
    if (decoder.open(file) && (!upright || is_stored_upright(decoder))) {
      content = pool::fingerprint(file);
      if ((known && content == known) || !decoder.build_index().empty())
        copy->assign(file.begin(), file.end());
      hide_exif(*copy);
    }
  } catch (const std::runtime_error&) {
    return nb::none();  // The pool meets the same fault, and reports it.
  }
  if (copy->empty()) return nb::none();
  Bytes& bytes = *copy;
  const nb::capsule owner(copy.release(),
                          [](void* released) noexcept { delete static_cast<Bytes*>(released); });
  return nb::make_tuple(nb::ndarray<nb::numpy, uint8_t>(bytes.data(), {bytes.size()}, owner).cast(),
                        decoder.size().width, decoder.size().height, content);
}

std::optional<std::vector<PassValues>> geometry(const image::Recipe& recipe, int width, int height,
                                                uint64_t seed, uint64_t epoch, uint64_t key) {
  image::Plan plan;
  try {
    plan = image::make_plan(recipe, {width, height}, image::Random(seed).fork(epoch).fork(key));
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  if (!plan.float_erasings.empty()) return std::nullopt;
  const auto values = [](const image::Axis& axis) {
    return AxisValues{axis.source.start, axis.source.length, axis.scaled,
                      axis.kept.start,   axis.kept.length,   axis.flipped};
  };
  std::vector<PassValues> passes;
  for (const image::Pass& pass : plan.passes) {
    if (!pass.effects.empty() || pass.x.pads() || pass.y.pads()) return std::nullopt;
    passes.emplace_back(values(pass.x), values(pass.y), pass.filter);
  }
  return passes;
}

}  // namespace

void bind_geometry(nb::module_& module) {
  module.def("sound_jpeg", sound_jpeg);
  module.def("geometry", geometry);
}

}  // namespace headrace::bindings
