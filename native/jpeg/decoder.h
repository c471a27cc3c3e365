// A baseline JPEG decoder that decodes only a crop, with the pixels of libjpeg-turbo and so of Pillow.
//
// It declines whatever is unusual or damaged, and leaves that to a general decoder. One Decoder serves
// one thread, and reuses its memory from image to image.
#pragma once

#include <span>
#include <vector>

#include "image/planes.h"
#include "jpeg/kernels.h"
#include "system/scratch.h"

namespace headrace::jpeg {

class Decoder {
 public:
  explicit Decoder(simd::Isa isa) : kernels_(simd::kernels_for<Kernels>(isa)) {}

  // False if the file is not for this decoder. Its bytes must outlive the calls below.
  bool open(std::span<const uint8_t> file);

  image::Size size() const { return frame_.size; }

  // How many seek points the whole image has.
  size_t index_size() const { return static_cast<size_t>(frame_.mcus_down()) * frame_.segments_across(); }

  // The seek points from the top of the image to the bottom of `box`; none if the scan is damaged there.
  std::vector<SeekPoint> build_index(image::Box box);

  // The pixels of `box`, which lies within the image. They stay valid until the next call.
  // Another file's index gives wrong pixels or std::invalid_argument, but never a stray access.
  image::Planes decode(image::Box box, std::span<const SeekPoint> index);

 private:
  image::Box mcus_for(image::Box box) const;
  void plan_jobs(image::Box mcus, int window_x, std::span<const SeekPoint> index);
  image::Planes allocate_window(image::Size size);
  void convert_colors(image::Box box, int window_x, int window_y, const image::Planes& rgb);

  const Kernels& kernels_;
  Frame frame_;
  HuffmanTables tables_;
  Scan scan_;
  Window window_;
  std::vector<uint32_t> restarts_;
  std::vector<Job> jobs_;
  system::Scratch scan_memory_, window_memory_;
};

}  // namespace headrace::jpeg
