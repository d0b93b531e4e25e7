#include <zlib.h>

#include <protozero/pbf_writer.hpp>

#include "tools/cli/profile/contention.hpp"
#include "tools/cli/shared/failure.hpp"

namespace lock2::cli {
namespace {

using protozero::pbf_writer;
using Values = std::array<std::int64_t, 6>;

// The field numbers of profile.proto, one message a line.
enum Field : protozero::pbf_tag_type {
  // clang-format off
  kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kString = 6, kDuration = 10, kDefaultType = 14,
  kTypeName = 1, kTypeUnit = 2,
  kSampleLocations = 1, kSampleValues = 2, kSampleLabel = 3,
  kLabelKey = 1, kLabelText = 2,
  kMappingId = 1, kMappingFile = 5, kMappingHasFunctions = 7, kMappingHasFiles = 8, kMappingHasLines = 9,
  kLocationId = 1, kLocationMapping = 2, kLocationLine = 4,
  kLineFunction = 1, kLineNumber = 2,
  kFunctionId = 1, kFunctionName = 2, kFunctionFile = 4,
  // clang-format on
};

class Encoder {
 public:
  Encoder(const std::string& program, record::Nanos elapsed) {
    string("");
    // The first two are those of Go's mutex profile, and belong to the holders' stacks.
    add_type("contentions", "count");
    add_type("delay", "nanoseconds");
    add_type("waits", "count");
    add_type("waiting", "nanoseconds");
    add_type("work_waits", "count");
    add_type("work_waiting", "nanoseconds");
    profile_.add_uint64(kDefaultType, string("delay"));
    profile_.add_int64(kDuration, elapsed);

    // It tells pprof that there is nothing left to look up.
    const std::uint64_t file = string(program);
    pbf_writer mapping(profile_, kMapping);
    mapping.add_uint64(kMappingFile, file);
    mapping.add_uint64(kMappingId, kOnlyMapping);
    for (const Field has : {kMappingHasFunctions, kMappingHasFiles, kMappingHasLines}) mapping.add_bool(has, true);
  }

  void add_sample(const std::vector<const Frame*>& frames, const ContendedLock& lock, const Values& values) {
    std::vector<std::uint64_t> locations;
    locations.reserve(frames.size());
    for (const Frame* frame : frames) locations.push_back(location(*frame));
    const std::array labels = {std::pair{string("lock"), string(lock.name)},
                               std::pair{string("kind"), string(lock.kind_name())}};

    pbf_writer sample(profile_, kSample);
    sample.add_packed_uint64(kSampleLocations, locations.begin(), locations.end());
    sample.add_packed_int64(kSampleValues, values.begin(), values.end());
    for (const auto& [key, text] : labels) {
      pbf_writer label(sample, kSampleLabel);
      label.add_uint64(kLabelKey, key);
      label.add_uint64(kLabelText, text);
    }
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  static constexpr std::uint64_t kOnlyMapping = 1;

  void add_type(const char* name, const char* unit) {
    const std::uint64_t name_index = string(name);
    const std::uint64_t unit_index = string(unit);
    pbf_writer type(profile_, kSampleType);
    type.add_uint64(kTypeName, name_index);
    type.add_uint64(kTypeUnit, unit_index);
  }

  // These three write an entry on first use, so they cannot be called while a nested message is open.

  std::uint64_t string(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) profile_.add_string(kString, text);
    return entry->second;
  }

  std::uint64_t function(const Frame& frame) {
    const std::uint64_t name = string(frame.name());
    const std::uint64_t file = string(frame.source.file.empty() ? frame.module : frame.source.file);
    const auto [entry, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (!is_new) return entry->second;
    pbf_writer function(profile_, kFunction);
    function.add_uint64(kFunctionId, entry->second);
    function.add_uint64(kFunctionName, name);
    function.add_uint64(kFunctionFile, file);
    return entry->second;
  }

  std::uint64_t location(const Frame& frame) {
    const auto [entry, is_new] = locations_.try_emplace(&frame, locations_.size() + 1);
    if (!is_new) return entry->second;
    const std::uint64_t function_id = function(frame);
    pbf_writer location(profile_, kLocation);
    location.add_uint64(kLocationId, entry->second);
    location.add_uint64(kLocationMapping, kOnlyMapping);
    pbf_writer line(location, kLocationLine);
    line.add_uint64(kLineFunction, function_id);
    line.add_int64(kLineNumber, frame.source.line);
    return entry->second;
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, std::uint64_t> strings_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> functions_;
  std::map<const Frame*, std::uint64_t> locations_;
};

std::string gzipped(std::string bytes) {
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWindowWithGzipHeader, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int result = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw Failure(std::string("cannot compress the profile: ") + zError(result));
  return packed.substr(0, stream.total_out);
}

}  // namespace

std::string to_pprof(const Profile& profile, Symbols& symbols, const std::string& program) {
  const Frame unknown{{"holder_unknown", "", 0}, "", 0};
  Encoder encoder(program, profile.end - profile.start);
  for (const ContendedLock& lock : profile.locks) {
    for (const auto& [stack, tally] : lock.holders) {
      encoder.add_sample(symbols.frames(stack), lock, {static_cast<std::int64_t>(tally.count), tally.total, 0, 0});
    }
    if (lock.unblamed() != 0) encoder.add_sample({&unknown}, lock, {0, lock.unblamed(), 0, 0});
    for (const auto& [stack, tally] : lock.waiters) {
      encoder.add_sample(symbols.frames(stack), lock, {0, 0, static_cast<std::int64_t>(tally.count), tally.total});
    }
  }
  for (const ContendedLock& row : profile.work) {
    for (const auto& [stack, tally] : row.waiters) {
      encoder.add_sample(symbols.frames(stack), row, {0, 0, 0, 0, static_cast<std::int64_t>(tally.count), tally.total});
    }
  }
  return gzipped(encoder.bytes());
}

}  // namespace lock2::cli
