// A JPEG with an index that is not its own. The decoder refuses it or stays within its memory, and decodes
// rightly afterwards.
#include "decoding.h"

namespace headrace::fuzz {
namespace {

constexpr int kMostEdits = 8;
constexpr int64_t kMostPixelsWithWrongIndex = 1 << 17;

struct IndexEdit {
  enum Kind { kAnyBit, kNearby, kNearTheEnd, kAllNearTheEnd, kPredictor, kCut, kMaxValue = kCut };

  explicit IndexEdit(Input& input)
      : kind(input.ConsumeEnum<Kind>()),
        place(input.ConsumeIntegral<uint8_t>()),
        value(input.ConsumeIntegral<uint32_t>()) {}

  void apply(std::vector<jpeg::SeekPoint>& index, uint32_t last_bit) const {
    if (index.empty()) return;
    jpeg::SeekPoint& point = index[place % index.size()];
    const int8_t step = static_cast<int8_t>(value);
    if (kind == kAnyBit) point.bit = value;
    if (kind == kNearby) point.bit += step;
    if (kind == kNearTheEnd) point.bit = last_bit + step;
    if (kind == kAllNearTheEnd) index.assign(index.size(), {last_bit + step, {}});
    if (kind == kPredictor) point.dc[(value >> 16) % point.dc.size()] = static_cast<int16_t>(value);
    if (kind == kCut) index.resize(place % index.size());
  }

  Kind kind;
  uint8_t place;
  uint32_t value;
};

// Within a few bytes of where the scan ends once its stuffing and markers are gone.
uint32_t last_bit_of(const jpeg::Frame& frame) {
  return 8 * (frame.scan.size() - std::ranges::count(frame.scan, 0xFF));
}

void fuzz_seek_index(Input& input) {
  const Crop crop(input);
  std::vector<IndexEdit> edits;
  for (int left = input.ConsumeIntegralInRange(0, kMostEdits); left > 0; --left) edits.emplace_back(input);
  const Bytes file = input.ConsumeRemainingBytes<uint8_t>();

  const Decoding decoding(file, simd::choose_isa());
  if (!decoding.is_open || decoding.decoder->size().pixels() > kMostPixelsWithWrongIndex) return;
  const jpeg::Frame frame = *jpeg::parse_frame(file);
  const image::Box box = crop.within(frame.size);
  const Bytes right = decoding.index.empty() ? Bytes() : decoding.pixels(box, decoding.index);

  // A forged index also brings scans to the decoder that the first decode would have refused.
  std::vector<jpeg::SeekPoint> wrong = decoding.index;
  wrong.resize(frame.mcus_down() * frame.segments_across());
  for (const IndexEdit& edit : edits) edit.apply(wrong, last_bit_of(frame));
  try {
    decoding.pixels(box, std::vector(wrong));  // A copy has no spare capacity to hide a stray read.
  } catch (const std::invalid_argument&) {
    require(!edits.empty(), "only an index that was changed is refused");
  }
  require(right.empty() || decoding.pixels(box, decoding.index) == right,
          "a wrong index leaves nothing behind");
}

const Target seek_index_target("seek_index", fuzz_seek_index);

}  // namespace
}  // namespace headrace::fuzz
