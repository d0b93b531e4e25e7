// The symbols of C++ and Rust, as their source has them. Any other name comes back as it is.
#pragma once

#include <string>

namespace lock2::cli {

std::string demangled(const std::string& symbol);

// Without a C++ function's return type, template arguments and parameters.
std::string function_name(const std::string& symbol);

}  // namespace lock2::cli
