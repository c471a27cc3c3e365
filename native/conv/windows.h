// Finds the input under each output of a box, as the direct algorithm's product reads it.
//
// With channels last, each row of a window is one run of floats, so windows are read straight from the image
// and no matrix of patches is built. A box whose windows reach into the padding, or whose input has another
// layout, reads from a padded channels-last copy. Only dilated windows are gathered one by one.
#pragma once

#include "conv/pixels.h"

namespace headrace::conv {

struct Windows {
  const float* image;
  const Index* starts;  // One for each pixel of the box, and one more.
  Index row_stride;
};

class WindowReader {
 public:
  WindowReader(const Problem& problem, const Kernels& kernels);

  // What `read` needs for a box of this size, or a smaller one.
  Index staging_floats(const Box& box) const;
  // Fills `starts`, and `staging` if need be, for the channels of one group.
  Windows read(const Box& box, Index group, float* staging, Index* starts) const;

 private:
  // The window of the box's first output starts at `data`, and the steps lead to the next ones.
  struct Source {
    const float* data;
    Index item_step, row_step, column_step;
    Index row_stride;
  };

  bool is_dilated() const { return problem_.dilation.rows > 1 || problem_.dilation.columns > 1; }
  Extent reach(const Box& box) const;
  Extent corner(const Box& box) const;
  Source cover(const Box& box, Index channel, float* staging) const;
  Source gather(const Box& box, Index channel, float* staging) const;

  const Problem& problem_;
  const Kernels& kernels_;
  const Extent kernel_;
  const Index channels_;  // Of a group.
};

}  // namespace headrace::conv
