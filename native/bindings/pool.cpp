// The loader's worker pool for Python: submitting batches, taking their images, and the fallback decoder.
#include "pool/pool.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <system_error>

#include "bindings/calls.h"
#include "bindings/images.h"
#include "bindings/keep_alive.h"
#include "bindings/loading.h"
#include "bindings/location.h"
#include "bindings/system_error.h"
#include "bindings/without_gil.h"

namespace nb = nanobind;

namespace headrace::bindings {
namespace {

using pool::Batch;
using pool::Pool;

template <class T>
using Numbers = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu>;
using KeyRows = nb::ndarray<const uint64_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Packed = nb::ndarray<const uint8_t, nb::shape<-1, -1, image::kChannels>, nb::c_contig, nb::device::cpu>;
using MaskValues = nb::ndarray<const int32_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

constexpr std::chrono::milliseconds kSignalCheckInterval{50};

std::shared_ptr<Batch> submit(Pool& pool, const Numbers<int64_t>& indexes, const Numbers<uint64_t>& keys,
                              nb::handle sequence, uint64_t seed, uint64_t epoch,
                              std::optional<int32_t> mask_fill) {
  KeepAlive::release_unused();
  const nb::tuple locations(sequence);  // Nobody can change this copy while the workers read from it.
  if (indexes.size() != locations.size() || keys.size() != locations.size())
    throw nb::value_error("each location needs an index and a key");
  std::vector<pool::Sample> samples;
  samples.reserve(locations.size());
  for (size_t i = 0; i < locations.size(); ++i)
    samples.push_back({static_cast<uint64_t>(indexes(i)), keys(i), location_of(locations[i])});
  auto owner = KeepAlive::of(locations);
  const WithoutGil release;
  return pool.submit(std::move(samples), std::move(owner), seed, epoch, mask_fill);
}

// A row of `keys` has a sample's key for each call of each output.
std::shared_ptr<Batch> submit_calls(Pool& pool, const CallOutputs& wanted, const Numbers<int64_t>& indexes,
                                    const KeyRows& keys, nb::handle sequence, uint64_t epoch) {
  KeepAlive::release_unused();
  const nb::tuple locations(sequence);
  const size_t calls = wanted.calls;
  if (indexes.size() != locations.size() || keys.shape(0) != locations.size() || keys.shape(1) != calls)
    throw nb::value_error("each location needs an index, and a key for each call");
  std::vector<pool::Sample> samples;
  samples.reserve(locations.size());
  for (size_t i = 0; i < locations.size(); ++i) {
    const uint64_t* row = keys.data() + i * calls;
    samples.push_back({static_cast<uint64_t>(indexes(i)), 0, location_of(locations[i]), {row, row + calls}});
  }
  auto owner = KeepAlive::of(locations);
  const WithoutGil release;
  return pool.submit(std::move(samples), std::move(owner), wanted.outputs, epoch);
}

// False if the pool was closed first.
bool wait(const Pool& pool, Batch& batch) {
  while (!pool.is_closed()) {
    // Giving up the GIL may mean waiting to get it back, so a batch that is ready is taken at once.
    if (batch.is_done()) return true;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const WithoutGil release;
    batch.wait_for(kSignalCheckInterval);
  }
  return false;
}

// Owns the buffer, which goes back to the pool when the last view of its array does.
nb::capsule owner_of(std::shared_ptr<pool::Buffer> buffer) {
  using Owner = std::shared_ptr<pool::Buffer>;
  return {new Owner(std::move(buffer)),
          [](void* released) noexcept { delete static_cast<Owner*>(released); }};
}

// One image or mask, or with a `count` a batch of them.
nb::object array_of(const Batch& batch, const std::shared_ptr<pool::Buffer>& buffer,
                    const image::Recipe& recipe, image::Size size, std::optional<size_t> count = {}) {
  void* data = buffer->bytes().data();
  if (!batch.mask_fill()) return images_at(data, owner_of(buffer), recipe, size, count);
  const size_t shape[] = {count.value_or(1), static_cast<size_t>(size.height),
                          static_cast<size_t>(size.width)};
  const std::span<const size_t> sides = std::span(shape).subspan(count ? 0 : 1);
  return nb::ndarray<nb::numpy, int64_t>(data, sides.size(), sides.data(), owner_of(buffer)).cast();
}

nb::object images_of(Batch& batch, size_t output, const image::Recipe& recipe) {
  const std::shared_ptr<pool::Buffer> buffer = batch.take_images(output);
  if (!buffer) return nb::none();
  return array_of(batch, buffer, recipe, batch.image_size(output), batch.outcomes().size());
}

// By slot, with None for one that failed.
nb::list ragged_images_of(Batch& batch, size_t output, const image::Recipe& recipe) {
  nb::list images;
  for (size_t slot = 0; slot < batch.outcomes().size(); ++slot) {
    const std::shared_ptr<pool::Buffer> buffer = batch.take_image(output, slot);
    const image::Size size = batch.geometries(output)[slot].size;
    const bool loaded = buffer && batch.outcomes()[slot].error.empty();
    images.append(loaded ? array_of(batch, buffer, recipe, size) : nb::none());
  }
  return images;
}

// The size of each good slot's image, but only if they differ.
nb::dict unequal_sizes(const Batch& batch, size_t output) {
  const auto& geometries = batch.geometries(output);
  const auto loaded = [&](size_t slot) { return batch.outcomes()[slot].error.empty(); };
  bool differ = false;
  for (size_t slot = 0; slot < geometries.size(); ++slot)
    differ |= loaded(slot) && geometries[slot].size != batch.image_size(output);
  nb::dict sizes;
  for (size_t slot = 0; differ && slot < geometries.size(); ++slot) {
    if (loaded(slot)) sizes[nb::int_(slot)] = image::describe(geometries[slot].size);
  }
  return sizes;
}

nb::object collect(const Pool& pool, Batch& batch) {
  if (!wait(pool, batch)) return nb::none();
  nb::dict causes;
  for (size_t slot = 0; slot < batch.outcomes().size(); ++slot) {
    const auto& [error, system_error] = batch.outcomes()[slot];
    if (system_error) raise_system_error(system_error, std::string(batch.sample(slot).location.path));
    if (!error.empty()) causes[nb::int_(slot)] = error;
  }
  nb::list outputs;
  for (const image::Recipe& recipe : batch.outputs().recipes) {
    const size_t output = outputs.size();
    if (batch.outputs().ragged) {
      outputs.append(nb::make_tuple(ragged_images_of(batch, output, recipe), nb::dict()));
    } else {
      outputs.append(nb::make_tuple(images_of(batch, output, recipe), unequal_sizes(batch, output)));
    }
  }
  return nb::make_tuple(outputs, causes);
}

// A decoder returns what is wrong with a file, so what it raises is never the file's fault.
nb::object call_decoder(const nb::callable& decode, std::span<const uint8_t> file) try {
  const auto content =
      nb::steal(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(file.data()), file.size()));
  if (!content) throw nb::python_error();
  nb::object result = decode(content);
  if (nb::isinstance<nb::str>(result)) throw std::runtime_error(nb::cast<std::string>(result));
  return result;
} catch (const nb::python_error& error) {
  if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
  if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();  // It is raised once the pool returns.
  int number = ECANCELED;
  nb::try_cast(nb::getattr(error.value(), "errno", nb::none()), number);
  throw std::system_error(number, std::generic_category());
}

pool::DecodedImage decoded_image(const nb::callable& decode, std::span<const uint8_t> file, simd::Isa isa) {
  const nb::gil_scoped_acquire acquire;
  const auto [packed, tag] = nb::cast<std::pair<Packed, uint32_t>>(call_decoder(decode, file));

  const WithoutGil splitting;
  pool::DecodedImage image{{static_cast<int>(packed.shape(1)), static_cast<int>(packed.shape(0))},
                           image::Orientation::of_tag(tag),
                           {},
                           {}};
  image.planes = image::allocate_planes(image.memory, image.size);
  // Neither side has gaps between its rows, so the whole image goes as one.
  simd::kernels_for<image::Kernels>(isa).split_packed(packed.data(), static_cast<int>(image.size.pixels()),
                                                      image.planes.origin);
  return image;
}

pool::DecodedMask decoded_mask(const nb::callable& decode, std::span<const uint8_t> file) {
  const nb::gil_scoped_acquire acquire;
  const auto values = nb::cast<MaskValues>(call_decoder(decode, file));
  return {{static_cast<int>(values.shape(1)), static_cast<int>(values.shape(0))},
          {values.data(), values.data() + values.size()}};
}

void serve_fallback(Pool& pool, size_t worker, const nb::callable& decode, const nb::callable& decode_mask) {
  const WithoutGil release;
  pool.serve_fallback(
      worker, [&](std::span<const uint8_t> file) { return decoded_image(decode, file, pool.context().isa); },
      [&](std::span<const uint8_t> file) { return decoded_mask(decode_mask, file); });
}

void load_here(Pool& pool, Batch& batch, const nb::callable& decode) {
  const WithoutGil release;
  pool.load_here(
      batch, [&](std::span<const uint8_t> file) { return decoded_image(decode, file, pool.context().isa); });
}

void share_index_memory(Pool& pool, int descriptor, size_t size) try {
  pool.share_index_memory(descriptor, size);
} catch (const std::system_error& error) {
  raise_system_error(error.code().value(), "");
}

void close(Pool& pool) {
  {
    const WithoutGil release;
    pool.close();
  }
  KeepAlive::release_unused();
}

nb::dict counters(const Pool& pool) {
  nb::dict totals;
  for (int counter = 0; counter < pool::kCounterCount; ++counter) {
    totals[nb::cast(pool::kCounterNames[counter])] = pool.total(static_cast<pool::Counter>(counter));
  }
  totals["index_bytes"] = pool.context().indexes.bytes();
  const auto& pixel_cache = pool.context().pixel_cache;
  totals["pixel_cache_bytes"] = pixel_cache ? pixel_cache->bytes() : 0;
  return totals;
}

}  // namespace

void bind_pool(nb::module_& module) {
  nb::class_<Pool>(module, "Pool")
      .def(
          "__init__",
          [](Pool* self, std::vector<image::Recipe> recipes, bool upright, size_t workers,
             size_t spare_buffers, size_t index_bytes, bool ragged, size_t shared_steps) {
            if (recipes.empty()) throw nb::value_error("a pool needs an output");
            for (const image::Recipe& recipe : recipes) {
              if (recipe.steps.size() < shared_steps)
                throw nb::value_error("an output lacks the shared steps");
            }
            new (self) Pool({std::move(recipes), upright, ragged, shared_steps}, simd::choose_isa(), workers,
                            spare_buffers, index_bytes);
          },
          nb::arg("outputs"), nb::arg("upright"), nb::arg("workers"), nb::arg("spare_buffers"),
          nb::arg("index_bytes"), nb::arg("ragged") = false, nb::arg("shared_steps") = 0)
      .def("share_indexes", [](Pool& pool, const nb::bytes& folder) { pool.share_indexes(folder.c_str()); })
      .def("keep_pixels", &Pool::keep_pixels)
      .def("share_index_memory", share_index_memory)
      .def("samples_ahead", &Pool::samples_ahead)
      .def("submit", submit, nb::arg("indexes"), nb::arg("keys"), nb::arg("locations"), nb::arg("seed"),
           nb::arg("epoch"), nb::arg("mask_fill") = nb::none())
      .def("submit_calls", submit_calls)
      .def("load_here", load_here)
      .def("collect", collect)
      .def("serve_fallback", serve_fallback)
      .def("counters", counters)
      .def("close", close);
}

}  // namespace headrace::bindings
