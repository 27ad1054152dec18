#pragma once

#include <toml++/toml.h>

#include <string>

namespace tarjuma {

// Applies one --set KEY=VALUE. A stage or corpus is addressed by its name, or its number from 1.
// The value is TOML, or else a plain string.
void apply_override(toml::table& recipe, const std::string& assignment);

}  // namespace tarjuma
