#include "conv/pooling.h"

namespace headrace::conv {
namespace {

constexpr Index kTasksPerThread = 4;
constexpr Index kAveragedChannels = 256;  // In one task.

}  // namespace

void max_pool(const Kernels& kernels, const MaxPool& pool, const Tensor<const float>& input,
              const Tensor<float>& output, Stages& stages) {
  const Range all{0, output.items.size * output.rows.size};
  const Index tasks = std::min(all.count, kTasksPerThread * stages.threads());
  stages.run(tasks, [&](Index task, int, Stopwatch&) {
    const Range mine = all.share(task, tasks);
    for (Index i = mine.first; i < mine.end(); ++i) {
      const Index item = i / output.rows.size, row = i % output.rows.size;
      const Range rows =
          Range{row * pool.stride.rows - pool.padding.rows, pool.kernel.rows}.within(input.rows.size);
      kernels.max_pool({.channels = input.channels.size,
                        .outputs = output.columns.size,
                        .image = input.at(item, 0, rows.first, 0),
                        .rows = rows.count,
                        .row_stride = input.rows.stride,
                        .width = input.columns.size,
                        .pixel_stride = input.columns.stride,
                        .first_column = -pool.padding.columns,
                        .columns = pool.kernel.columns,
                        .stride = pool.stride.columns,
                        .dilation = 1,
                        .result = output.at(item, 0, row, 0),
                        .result_pixel_stride = output.columns.stride});
    }
  });
}

void average_pool(const Kernels& kernels, const Tensor<const float>& input, const Tensor<float>& output,
                  Stages& stages) {
  const Index pieces = divide_up(input.channels.size, kAveragedChannels);
  stages.run(input.items.size * pieces, [&](Index task, int, Stopwatch&) {
    const Index item = task / pieces;
    const Range channels = Range{0, input.channels.size}.piece(task % pieces, kAveragedChannels);
    kernels.average({.data = input.at(item, channels.first, 0, 0),
                     .row_stride = input.rows.stride,
                     .column_stride = input.columns.stride,
                     .top = 0,
                     .bottom = static_cast<int>(input.rows.size),
                     .left = 0,
                     .right = static_cast<int>(input.columns.size)},
                    channels.count, output.at(item, channels.first, 0, 0));
  });
}

}  // namespace headrace::conv
