// The decoder of JPEGs with several scans, held to the same as the targets `jpeg` and `seek_index`.
#include "decoding.h"
#include "jpeg/multiscan/decoder.h"
#include "libjpeg.h"

namespace headrace::fuzz {
namespace {

constexpr int64_t kMostPixelsCompared = 1 << 15;
constexpr int64_t kMostPixelsWithForgedIndex = 1 << 17;

struct MultiscanDecoding {
  MultiscanDecoding(const Bytes& file, const Crop& crop, simd::Isa isa)
      : decoder(std::make_unique<jpeg::multiscan::Decoder>(isa)) {
    try {
      if (!(is_open = decoder->open(file))) return;
      box = crop.within(decoder->size());
      const auto indexed = decoder->decode_and_index(box);
      if (!indexed) return;
      part = rows_of(indexed->pixels, box);
      index = indexed->index;
    } catch (const std::runtime_error& refusal) {
      error = refusal.what();
    }
  }

  Bytes pixels(image::Box of, std::span<const jpeg::SeekPoint> points) const {
    return rows_of(decoder->decode(of, points), of);
  }

  // Three rows at a time.
  Bytes pixels_by_rows() const {
    system::Scratch memory;
    const image::Planes room =
        image::allocate_planes(memory, {box.width + 2 * int{simd::kSlack}, 3}).from(simd::kSlack, 0);
    image::RowReader& reader = decoder->decode_rows(box, index);
    Bytes all;
    for (int y = 0; y < box.height; y += 3) {
      const int count = std::min(3, box.height - y);
      reader.read(count, room);
      const Bytes rows = rows_of(room, {0, 0, box.width, count});
      all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
  }

  std::unique_ptr<jpeg::multiscan::Decoder> decoder;
  bool is_open = false;
  image::Box box;
  Bytes part;                          // What the first decode gave.
  std::vector<jpeg::SeekPoint> index;  // Empty if the file was declined or refused.
  std::string error;
};

void fuzz_multiscan(Input& input) {
  const Crop crop(input);
  const Bytes file = input.ConsumeRemainingBytes<uint8_t>();

  const MultiscanDecoding vector(file, crop, simd::choose_isa()), scalar(file, crop, simd::Isa::scalar);
  require_same_index(vector, scalar);
  if (vector.index.empty()) return;
  vector.decoder->orientation();
  require(vector.part == scalar.part, "both instruction sets give the same pixels");
  require(vector.pixels(vector.box, vector.index) == vector.part, "a later decode equals the first");
  require(vector.pixels_by_rows() == vector.part, "rows that are read in turn equal the crop");

  const image::Size size = vector.decoder->size();
  if (size.pixels() > kMostPixelsCompared) return;
  const Bytes whole = vector.pixels({0, 0, size.width, size.height}, vector.index);
  require(vector.part == cut(whole, size.width, vector.box), "a crop has the pixels of the whole");

  const Bytes reference = Libjpeg(file).pixels(size);
  require(!reference.empty(), "libjpeg accepts what we accept");
  require(whole == reference || !Libjpeg(file).stays_in_range(), "libjpeg gives the same pixels");
}

void fuzz_multiscan_index(Input& input) {
  const Crop crop(input);
  std::vector<std::pair<uint16_t, uint8_t>> edits(input.ConsumeIntegralInRange(0, 8));
  for (auto& edit : edits) edit = {input.ConsumeIntegral<uint16_t>(), input.ConsumeIntegral<uint8_t>()};
  const uint8_t points_cut = input.ConsumeIntegral<uint8_t>();
  const Bytes file = input.ConsumeRemainingBytes<uint8_t>();

  const MultiscanDecoding decoding(file, crop, simd::choose_isa());
  if (!decoding.is_open || decoding.decoder->size().pixels() > kMostPixelsWithForgedIndex) return;

  // A forged index also brings scans to the decoder that the first decode would have refused.
  std::vector<jpeg::SeekPoint> wrong = decoding.index;
  if (wrong.empty()) wrong.resize(1000);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(wrong));
  for (const auto& [place, value] : edits) bytes[place % bytes.size()] = std::byte{value};
  wrong.resize(wrong.size() - points_cut % wrong.size());
  try {
    decoding.pixels(decoding.box, std::vector(wrong));  // A copy has no spare capacity to hide a stray read.
  } catch (const std::invalid_argument&) {
    require(decoding.index.empty() || !edits.empty() || points_cut,
            "only an index that was changed is refused");
  }
  require(decoding.index.empty() || decoding.pixels(decoding.box, decoding.index) == decoding.part,
          "a wrong index leaves nothing behind");
}

const Target multiscan_target("multiscan", fuzz_multiscan);
const Target multiscan_index_target("multiscan_index", fuzz_multiscan_index);

}  // namespace
}  // namespace headrace::fuzz
