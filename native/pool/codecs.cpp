#include "pool/codecs.h"

#include "image/kernels.h"
#include "png/codec.h"
#include "pool/jpeg_codec.h"
#include "pool/multiscan_codec.h"

namespace headrace::pool {

Codecs make_codecs(simd::Isa isa, IndexStore& indexes, Counters& counters) {
  Codecs codecs;
  codecs.push_back(std::make_unique<png::Codec>(simd::kernels_for<image::Kernels>(isa).split_packed));
  const auto crop = std::make_shared<jpeg::CropBuffer>();
  codecs.push_back(std::make_unique<JpegCodec>(isa, crop, indexes, counters));
  codecs.push_back(std::make_unique<MultiscanCodec>(isa, crop, indexes, counters));
  return codecs;
}

}  // namespace headrace::pool
