// A baseline JPEG decoder that decodes only a crop, with the pixels of libjpeg-turbo and so of Pillow.
//
// It declines what is unusual, and leaves that to a general decoder. A scan that is cut off or damaged
// throws std::runtime_error, since libjpeg would fill the rest of the picture with grey.
// One Decoder serves one thread, and reuses its memory from image to image.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "image/metadata.h"
#include "image/planes.h"
#include "jpeg/crop_buffer.h"
#include "jpeg/kernels.h"
#include "system/scratch.h"

namespace headrace::jpeg {

class Decoder {
 public:
  explicit Decoder(simd::Isa isa, std::shared_ptr<CropBuffer> crop = std::make_shared<CropBuffer>())
      : kernels_(simd::kernels_for<Kernels>(isa)), crop_(std::move(crop)) {}

  // For tests. Uses the wide kernels, where there are any, also on images too small to gain from them.
  void always_go_wide() { always_wide_ = true; }

  // False if the file is not for this decoder. Its bytes must outlive the calls below.
  bool open(std::span<const uint8_t> file);

  image::Size size() const { return frame_.size; }

  // Nothing if the metadata is too unusual to tell.
  std::optional<image::Orientation> orientation() const {
    return frame_.has_more_exif ? std::nullopt : image::orientation_in(frame_.exif, frame_.xmp);
  }

  // Checks the scan and finds its seek points. None if the file turns out not to be for this decoder.
  std::vector<SeekPoint> build_index();

  // The pixels of `box`, which lies within the image. They stay valid until the next call.
  // Another file's index gives wrong pixels or std::invalid_argument, but never a stray access.
  image::Planes decode(image::Box box, std::span<const SeekPoint> index);

 private:
  friend class BandReader;

  void allocate(image::Box mcus);
  void decode_mcus(image::Box mcus, std::span<const SeekPoint> index);
  Walk walk_scan(std::span<SeekPoint> points);
  void decode_jobs(std::span<const Job> jobs, const Window& window);
  // Each kind of table is built when the image first needs it.
  HuffmanTables& tables();
  wide::Tables& wide_tables();
  std::span<uint32_t> workspace(size_t words);
  void plan_jobs(image::Box mcus, int window_x, std::span<const SeekPoint> index);

  const Kernels& kernels_;
  const std::shared_ptr<CropBuffer> crop_;
  bool always_wide_ = false;
  Frame frame_;
  HuffmanTables tables_;
  wide::Tables wide_tables_;
  bool has_tables_ = false, has_wide_tables_ = false;
  Scan scan_;
  std::vector<uint32_t> restarts_;
  std::vector<Job> jobs_;
  system::Scratch scan_memory_, workspace_memory_;
};

}  // namespace headrace::jpeg
