// What the JSON forms share.
#pragma once

#include <nlohmann/json.hpp>

namespace lock2::cli {

using Json = nlohmann::ordered_json;

// Arguments and names need not be UTF-8. The output is ASCII, so that none of them can drive a terminal.
inline std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace lock2::cli
