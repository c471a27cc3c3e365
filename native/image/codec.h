// A decoder of one file format, as the loader's workers use it. `pool/codecs.cpp` lists them.
//
// A codec gives exactly Pillow's pixels, or declines the file and so leaves it to Pillow. It throws
// std::runtime_error only for damage that Pillow would hide. One codec serves one thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "image/orientation.h"
#include "image/planes.h"
#include "image/row_reader.h"

namespace headrace::image {

class Codec {
 public:
  virtual ~Codec() = default;

  // False if it declines the file. The bytes have simd::kSlack after them, and outlive the calls below.
  virtual bool open(std::span<const uint8_t> file) = 0;

  // As it is stored, like `decode`'s box.
  virtual Size size() const = 0;

  // What the metadata says. Nothing if that is so unusual that Pillow must read it.
  virtual std::optional<Orientation> orientation() const = 0;

  // The pixels of `box`, valid until the next call, or nothing if it declines the file after all. Under
  // `sample`, the file's index in the source, it may remember what makes the next decode faster.
  virtual std::optional<Planes> decode(Box box, uint64_t sample) = 0;

  // The same as rows that are decoded when they are read, or null if `decode` is to be used.
  virtual RowReader* decode_rows(Box /*box*/, uint64_t /*sample*/) { return nullptr; }
};

}  // namespace headrace::image
