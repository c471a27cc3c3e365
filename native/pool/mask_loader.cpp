#include "pool/mask_loader.h"

namespace headrace::pool {

bool MaskLoader::load(Batch& batch, size_t slot, std::span<const uint8_t> file) {
  if (!codec_.open(file)) return false;
  if (batch.outputs().upright) {
    const std::optional<image::Orientation> orientation = codec_.orientation();
    if (!orientation || orientation->turns()) return false;
  }
  const int32_t* values = codec_.stored_values();
  if (values) load_decoded(batch, slot, {values, codec_.size()});
  return values != nullptr;
}

void MaskLoader::load_decoded(Batch& batch, size_t slot, image::Mask mask) {
  for (size_t output = 0; output < batch.outputs().recipes.size(); ++output) {
    const image::Plan plan = batch.plan(slot, output, mask.size);
    const image::Size size = plan.passes.back().output_size();
    const size_t pixels = size.pixels();
    const std::span<uint8_t> memory =
        batch.place(slot, output, {mask.size, size}, pixels * sizeof(int64_t), buffers_[output]);
    if (memory.empty()) continue;
    sampler_.run(plan.geometric_steps, mask, *batch.mask_fill(),
                 {reinterpret_cast<int64_t*>(memory.data()), pixels});
  }
}

}  // namespace headrace::pool
