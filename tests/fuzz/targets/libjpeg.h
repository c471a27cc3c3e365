// libjpeg-turbo as the reference for the JPEG decoder.
#pragma once

#include <csetjmp>
#include <cstdio>
// After <cstdio>, which it needs.
#include <jpeglib.h>

#include "image/planes.h"
#include "target.h"

namespace headrace::fuzz {

// Each object serves one call. It leaves by longjmp, so the calls keep nothing with a destructor on the
// stack.
class Libjpeg {
 public:
  explicit Libjpeg(const Bytes& file) {
    state_.err = jpeg_std_error(&errors_);
    errors_.emit_message = [](j_common_ptr, int) {};
    errors_.error_exit = [](j_common_ptr state) {
      std::longjmp(static_cast<Libjpeg*>(state->client_data)->exit_, 1);
    };
    state_.client_data = this;
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, file.data(), file.size());
  }
  ~Libjpeg() { jpeg_destroy_decompress(&state_); }

  // Row by row, and within a row channel by channel. None if it fails, or finds another size.
  Bytes pixels(image::Size size) {
    if (setjmp(exit_)) return {};
    jpeg_read_header(&state_, true);
    state_.out_color_space = JCS_RGB;
    jpeg_start_decompress(&state_);
    if (image::Size{int(state_.output_width), int(state_.output_height)} != size) return {};
    packed_.resize(image::kChannels * size.width);
    rows_.resize(image::kChannels * size.pixels());
    for (uint8_t *row = packed_.data(), *to = rows_.data(); state_.output_scanline < state_.output_height;) {
      jpeg_read_scanlines(&state_, &row, 1);
      to = split(row, size.width, to);
    }
    return std::move(rows_);
  }

  // Whether no block can overflow the 16 bits of an IDCT. Past that, even libjpeg's own versions disagree.
  bool stays_in_range() {
    if (setjmp(exit_)) return false;
    jpeg_read_header(&state_, true);
    jvirt_barray_ptr* planes = jpeg_read_coefficients(&state_);
    for (int c = 0; c < state_.num_components; ++c) {
      const jpeg_component_info& component = state_.comp_info[c];
      for (JDIMENSION y = 0; y < component.height_in_blocks; ++y) {
        const JBLOCKROW row =
            *state_.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&state_), planes[c], y, 1, false);
        for (JDIMENSION x = 0; x < component.width_in_blocks; ++x) {
          if (weight(row[x], component.quant_table->quantval) > kMostWeight) return false;
        }
      }
    }
    return true;
  }

 private:
  static constexpr int64_t kMostWeight = 5800;  // The first pass scales by less than 5.6.

  // These two loops are not under test, and would take most of the time with checks in them.
  [[clang::no_sanitize("address", "undefined")]] static int64_t weight(const JCOEF* block,
                                                                       const UINT16* quantizers) {
    int64_t sum = 0;
    for (int i = 0; i < DCTSIZE2; ++i) sum += int64_t{std::abs(block[i])} * quantizers[i];
    return sum;
  }
  [[clang::no_sanitize("address", "undefined")]] static uint8_t* split(const uint8_t* row, int width,
                                                                       uint8_t* to) {
    for (int c = 0; c < image::kChannels; ++c) {
      for (int x = 0; x < width; ++x) *to++ = row[image::kChannels * x + c];
    }
    return to;
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf exit_;
  Bytes packed_, rows_;
};

}  // namespace headrace::fuzz
