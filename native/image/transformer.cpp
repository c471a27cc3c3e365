#include "image/transformer.h"

#include <algorithm>

#include "image/erase.h"
#include "image/float_output.h"

namespace headrace::image {

Box Transformer::follow(Plan plan) {
  plan_ = std::move(plan);
  return needed_ = prepare(plan_.passes.front());
}

Box Transformer::prepare(const Pass& pass) {
  return pass.selects() ? pass.selection() : resampler_.prepare(pass);
}

void Transformer::run(Planes source, std::span<uint8_t> output, Source use) {
  run_passes(SourceRows(source, {needed_.width, needed_.height}), output.data(), use);
}

void Transformer::run(RowReader& reader, std::span<uint8_t> output) {
  const Size ring{needed_.width, plan_.passes.front().selects() ? 1 : resampler_.rows_at_once()};
  run_passes(SourceRows(reader, ring, ring_), output.data(), Source::shared);
}

void Transformer::run_passes(SourceRows source, uint8_t* output, Source use) {
  for (size_t i = 0; i + 1 < plan_.passes.size(); ++i) {
    Picture picture = run_to_picture(plan_.passes[i], source, i == 0 ? use : Source::spare);
    for (const Effect& effect : plan_.passes[i].effects) picture = effects_.run(effect, picture, buffers_);
    const Box needed = prepare(plan_.passes[i + 1]);
    source = SourceRows(picture.planes.from(needed.x, needed.y), {needed.width, needed.height});
  }
  if (recipe_->format.has_floats()) return write_floats(source, output);
  write_levels(source, output);
}

void Transformer::run_packed(const uint8_t* pixels, ptrdiff_t stride, int channels,
                             std::span<uint8_t> output) {
  const auto row = [&](int y) { return pixels + (needed_.y + y) * stride + ptrdiff_t{needed_.x} * channels; };
  if (channels == kChannels && stays_packed({row(0), stride, {needed_.width, needed_.height}}, output.data()))
    return;
  const Picture picture = buffers_.next({needed_.width, needed_.height});
  for (int y = 0; y < needed_.height; ++y) {
    if (channels == 1) {
      copy_rows({row(y), row(y), row(y)}, needed_.width, picture.planes.row(y));
    } else {
      kernels_.split_packed(row(y), needed_.width, picture.planes.row(y));
    }
  }
  run(picture.planes, output);
}

// Takes a crop with flips, or a crop with one effect.
bool Transformer::stays_packed(const Packed& from, uint8_t* to) {
  const Pass &first = plan_.passes.front(), &last = plan_.passes.back();
  const bool packs_levels = !recipe_->format.has_floats() && recipe_->format.is_packed();
  if (!packs_levels || recipe_->channels != kChannels || !first.selects()) return false;
  if (plan_.passes.size() == 1) {
    effects_.copy_packed(from, first.x.flipped, first.y.flipped, to);
    return true;
  }
  const bool one_effect = plan_.passes.size() == 2 && first.effects.size() == 1 && !first.flips();
  return one_effect && last.does_nothing() && effects_.try_packed(first.effects.front(), from, to);
}

Picture Transformer::run_to_picture(const Pass& pass, SourceRows& source, Source use) {
  const Size size = pass.output_size();
  // Effects work in place, so the channels of a grey JPEG, which are one plane, must be set apart.
  const bool shares_a_plane = source.planes().origin[0] == source.planes().origin[1];
  if (pass.selects() && !pass.flips() && !shares_a_plane && use == Source::spare)
    return {source.planes(), size};
  const Picture result = buffers_.next(size);
  run_pass(pass, source, [&](int y, const Rows& row) { copy_rows(row, size.width, result.planes.row(y)); });
  return result;
}

void Transformer::write_levels(SourceRows& source, uint8_t* output) {
  const Size size = output_size();
  const size_t width = size.width;
  const int channels = recipe_->channels;
  const bool packs = recipe_->format.is_packed() && channels == kChannels;
  run_pass(plan_.passes.back(), source, [&](int y, const Rows& row) {
    if (packs) return kernels_.write_packed(row, size.width, output + y * width * channels);
    for (int c = 0; c < channels; ++c) std::copy_n(row[c], width, output + c * size.pixels() + y * width);
  });
}

// Floats are made and erased as planes of float32. Any other format is converted from those: row by row, or
// at the end if there is something to erase.
void Transformer::write_floats(SourceRows& source, uint8_t* output) {
  const Size size = output_size();
  const size_t width = size.width, pixels = size.pixels();
  const int channels = recipe_->channels;
  const ToFloat& to_float = recipe_->format.to_float;
  const bool converts = !recipe_->format.is_planar_float32();
  const bool converts_rows = converts && plan_.float_erasings.empty();
  const size_t plane_length = converts_rows ? width : pixels;
  auto* planes = reinterpret_cast<float*>(
      converts ? float_planes_.take(channels * plane_length * sizeof(float)).data() : output);
  const bool streams = destination_ == Destination::batch && !converts;
  const auto write_row = streams ? kernels_.stream_floats : kernels_.store_floats;
  const Pass& pass = plan_.passes.back();
  const FloatRows first{planes, static_cast<ptrdiff_t>(pixels), to_float.scale, to_float.bias};
  if (streams && channels == kChannels && !pass.selects() && resampler_.can_stream_to(first)) {
    resampler_.stream_floats(source, first);
  } else {
    run_pass(pass, source, [&](int y, const Rows& row) {
      float* to = converts_rows ? planes : planes + y * width;
      for (int c = 0; c < channels; ++c)
        write_row(row[c], size.width, to_float.scale[c], to_float.bias[c], to + c * plane_length);
      if (converts_rows) write_float_output(kernels_, *recipe_, planes, y * width, width, size, output);
    });
  }
  kernels_.finish_writes();
  for (const Erase& erase : plan_.float_erasings) erase_floats(erase, planes, size, channels);
  if (converts && !converts_rows) write_float_output(kernels_, *recipe_, planes, 0, pixels, size, output);
}

template <class Sink>
void Transformer::run_pass(const Pass& pass, SourceRows& source, Sink write_row) {
  const Size size = pass.output_size();
  if (!pass.selects()) return resampler_.run(source, write_row);
  const MutableRows mirrored = black_rows(mirrored_row_, {size.width, 1}).origin;
  for (int y = 0; y < size.height; ++y) {
    const Rows row = readable(source.row(y));
    if (pass.x.flipped) kernels_.mirror(row, size.width, mirrored);
    write_row(pass.y.flipped ? size.height - 1 - y : y, pass.x.flipped ? readable(mirrored) : row);
  }
}

}  // namespace headrace::image
