// How a sample finds its image in the pixel cache.
//
// A file is known by its place, and bytes in memory by their content. A file that still has the stamp under
// which it was kept is not read. Any other is read, and its content decides.
#pragma once

#include "fetch/reader.h"
#include "image/recipe.h"
#include "pool/pixel_cache.h"

namespace headrace::pool {

// The steps after which images are kept.
struct FixedSteps {
  image::Recipe recipe;
  uint64_t key = 0;  // Sets them apart from other steps whose images are in the same cache.
};

// Looks one sample up in the cache, and stores its image after a miss.
class CacheLookup {
 public:
  CacheLookup(PixelCache& cache, const FixedSteps& steps, const fetch::Location& location);

  // The file's stamp, if the image is kept and the file is as it was. Throws as the reader does.
  std::optional<uint64_t> find_unread(fetch::Reader& reader);
  // Otherwise call this with the file.
  void find_by(const fetch::Content& content);

  // What either found.
  const std::optional<CachedImage>& image() const { return image_; }

  bool has_room(image::Size size) const { return cache_->has_room(size); }
  std::optional<CachedImage> make_room(image::Size size) { return cache_->make_room(size); }
  void keep(const CachedImage& image) { cache_->keep(key_, {version_, image}); }

 private:
  PixelCache* cache_;
  const fetch::Location* location_;
  uint64_t key_;
  FileVersion version_;
  std::optional<CachedImage> image_;
};

}  // namespace headrace::pool
