// Recipes that join calls of transforms, each with a key of its own, as a Dataset's code makes them.
#pragma once

#include <memory>

#include "pool/outputs.h"

namespace headrace::bindings {

struct CallOutputs {
  std::shared_ptr<const pool::Outputs> outputs;
  size_t calls;  // Of all outputs together.
};

}  // namespace headrace::bindings
