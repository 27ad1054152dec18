#pragma once

#include <cstdint>
#include <string>

namespace tarjuma {

struct DeviceOptions {
  std::string kind = "auto";       // Or cpu, or cuda.
  std::string precision = "auto";  // Or fp32, bf16, or to translate int8.
  int64_t memory_limit = 0;        // Bytes for each rank. Zero: its share of what is free.
  int threads = 1;
};

}  // namespace tarjuma
