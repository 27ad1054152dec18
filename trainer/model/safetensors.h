#pragma once

#include <filesystem>

#include "trainer/model/parameters.h"

namespace tarjuma {

// Float32 tensors. Equal tensors give equal bytes.
void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

// Reads into tensors that exist, so that loading needs little memory.
// Throws InputError unless the file has each of them, in that shape.
void read_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace tarjuma
