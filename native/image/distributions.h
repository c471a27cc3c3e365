// Random numbers that are not uniform.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "image/random.h"

namespace headrace::image {

// Box and Muller's method.
inline double standard_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(random.uniform(0, 2 * std::numbers::pi));
}

// The logarithm of a gamma variate, which itself underflows for small shapes. Marsaglia and Tsang's method
// gives one of the next higher shape, and a power of a uniform number brings it down.
inline double log_of_gamma(double shape, Random& random) {
  const double d = shape + 1 - 1.0 / 3, lowering = std::log(1 - random.uniform()) / shape;
  while (true) {
    const double z = standard_normal(random), v = std::pow(1 + z / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - random.uniform()) < z * z / 2 + d - d * v + d * std::log(v))
      return std::log(d * v) + lowering;
  }
}

// `count` shares that add up to 1.
inline std::vector<double> dirichlet(double alpha, int count, Random& random) {
  std::vector<double> shares(count);
  for (double& share : shares) share = log_of_gamma(alpha, random);
  const double largest = std::ranges::max(shares);
  double total = 0;
  for (double& share : shares) {
    share = std::exp(share - largest);
    total += share;
  }
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace headrace::image
