// A JPEG and a crop. The vector kernels agree with the scalar ones and with libjpeg, and a crop with the
// whole.
#include "decoding.h"
#include "libjpeg.h"

namespace headrace::fuzz {
namespace {

constexpr int64_t kMostPixelsDecodedWhole = 1 << 15;

void fuzz_jpeg(Input& input) {
  const Crop crop(input);
  const Bytes file = input.ConsumeRemainingBytes<uint8_t>();

  const Decoding vector(file, simd::choose_isa()), scalar(file, simd::Isa::scalar);
  require_same_index(vector, scalar);
  if (vector.index.empty()) return;
  vector.decoder->orientation();

  const image::Size size = vector.decoder->size();
  const image::Box box = crop.within(size);
  const Bytes part = vector.pixels(box, vector.index);
  if (size.pixels() > kMostPixelsDecodedWhole) return;
  require(part == scalar.pixels(box, scalar.index), "both instruction sets give the same pixels");

  const Bytes whole = vector.pixels({0, 0, size.width, size.height}, vector.index);
  require(part == cut(whole, size.width, box), "a crop has the pixels of the whole");

  const Bytes reference = Libjpeg(file).pixels(size);
  require(!reference.empty(), "libjpeg accepts what we accept");
  require(whole == reference || !Libjpeg(file).stays_in_range(), "libjpeg gives the same pixels");
}

const Target jpeg_target("jpeg", fuzz_jpeg);

}  // namespace
}  // namespace headrace::fuzz
