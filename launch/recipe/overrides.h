#pragma once

#include <toml++/toml.h>

#include <string>

namespace tarjuma {

// Applies one --set KEY=VALUE. A stage or corpus is addressed by its name, or its number from 1.
// The value is TOML, or else a plain string.
void apply_override(toml::table& recipe, const std::string& assignment);

// Lays a recipe over the one that it extends. Tables are merged, and so are stages and corpora of
// the same name and role. Others are added.
void lay_over(toml::table& base, toml::table& recipe);

}  // namespace tarjuma
