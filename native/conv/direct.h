// Direct convolution, for any kernel and stride.
//
// With channels last, each row of a window is one run of floats, so the multiplication reads windows
// straight from the image and no matrix of patches is ever built. A box of outputs whose windows reach
// into the padding, or whose input has another layout, reads from a padded channels-last copy.
#pragma once

#include "conv/driver.h"
#include "conv/pixels.h"
#include "conv/weights.h"

namespace headrace::conv {

class DirectDriver final : public Driver {
 public:
  DirectDriver(const Problem& problem, const WeightForm& form, const Blocking& blocking, bool has_weights);

  Index workspace_floats() const override { return blocking_.threads * per_thread_.size(); }
  void run(Stages& stages, const Operands& operands) const override;

 private:
  // Part of a row, some whole rows, or some whole images.
  struct Box {
    Range items, rows, columns;

    Index pixels() const { return items.count * rows.count * columns.count; }
  };

  struct Source {
    const float* data;
    Index item_stride, row_stride;
  };

  Extent reach(Extent outputs) const;
  Source read(const Box& box, float* staging) const;
  void find_windows(const Box& box, const Source& source, Index* windows) const;
  void finish(const Box& box, const Source& source, const Index* windows, Range filters,
              const Operands& operands, float* scratch, Stopwatch& watch) const;
  void write(const Box& box, Range filters, const float* sums) const;

  const Problem& problem_;
  const WeightForm& form_;
  const Blocking blocking_;
  Index box_items_, box_rows_, box_columns_;

  WorkspaceLayout per_thread_;
  Index staging_ = 0, sums_ = 0, packed_ = 0;
};

}  // namespace headrace::conv
