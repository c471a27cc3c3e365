// The formats that the workers decode themselves.
#pragma once

#include <memory>
#include <vector>

#include "image/codec.h"
#include "pool/counters.h"
#include "pool/index_store.h"
#include "simd/isa.h"

namespace headrace::pool {

using Codecs = std::vector<std::unique_ptr<image::Codec>>;

// One of each, for one worker. The first that opens a file gets it.
Codecs make_codecs(simd::Isa isa, IndexStore& indexes, Counters& counters);

}  // namespace headrace::pool
