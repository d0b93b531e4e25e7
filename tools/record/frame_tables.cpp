#include "tools/record/frame_tables.hpp"

#include <dlfcn.h>
#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace lock2::record {
namespace {

// DWARF's numbers for the registers.
constexpr std::uint64_t kRbp = 6;
constexpr std::uint64_t kRsp = 7;
constexpr std::uint64_t kReturnAddress = 16;

constexpr std::int64_t kWord = 8;

class Reader {
 public:
  explicit Reader(const std::uint8_t* start) : next_(start) {}

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return value;
  }

  std::uint8_t byte() { return *next_++; }

  // Seven bits to a byte, lowest first.
  std::uint64_t number(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      if ((part & 0x80) == 0) return is_signed && (part & 0x40) != 0 ? value | ~std::uint64_t{0x7f} << shift : value;
    }
    return value;
  }

  std::int64_t offset(bool is_signed = false) { return static_cast<std::int64_t>(number(is_signed)); }

  void skip(std::uint64_t bytes) { next_ += bytes; }

  // Reads the length that starts an entry.
  const std::uint8_t* end_of_entry() {
    const auto length = fixed<std::uint32_t>();
    return next_ + length;
  }

  [[nodiscard]] const std::uint8_t* position() const { return next_; }

 private:
  const std::uint8_t* next_;
};

// Runs a function's instructions up to one address, following only the end of the frame and three registers.
class Machine {
 public:
  Machine(std::uintptr_t start, std::uintptr_t target) : location_(start), target_(target) {}

  // Returns false if there is an instruction that it does not know.
  bool run(Reader code, const std::uint8_t* end) {
    while (code.position() < end && location_ <= target_) {
      if (!step(code)) return false;
    }
    return true;
  }

  void keep_as_initial() { initial_ = row_; }

  [[nodiscard]] FrameShape shape() const {
    if (row_.return_address == kUndefined) return {FrameShape::kOutermost};
    const bool usual = row_.return_address == kWord && row_.rbp >= 0 && row_.rsp == 0;
    if (!usual || (row_.base != kRsp && row_.base != kRbp)) return {FrameShape::kUnusual};
    return {row_.base == kRsp ? FrameShape::kFromRsp : FrameShape::kFromRbp, row_.size, row_.rbp};
  }

 private:
  // A register is saved at a depth from the end of the frame, or is unchanged (0), or is one of these.
  static constexpr std::int64_t kUndefined = -1;
  static constexpr std::int64_t kElsewhere = -2;

  struct Row {
    std::uint64_t base = 0;
    std::int64_t size = 0;
    std::int64_t rbp = 0;
    std::int64_t rsp = 0;
    std::int64_t return_address = 0;
    std::int64_t ignored = 0;

    std::int64_t& operator[](std::uint64_t name) {
      return name == kRbp ? rbp : name == kRsp ? rsp : name == kReturnAddress ? return_address : ignored;
    }
  };

  void save(std::uint64_t name, std::int64_t words) { row_[name] = words > 0 ? words * kWord : kElsewhere; }

  bool step(Reader& code) {
    constexpr std::uint8_t kOperandBits = 0x3f;
    const std::uint8_t instruction = code.byte();
    const std::uint8_t operand = instruction & kOperandBits;
    switch (instruction - operand) {
      case DW_CFA_advance_loc:
        location_ += operand;
        return true;
      case DW_CFA_offset:
        save(operand, code.offset());
        return true;
      case DW_CFA_restore:
        row_[operand] = initial_[operand];
        return true;
      default:
        return step_on_frame(instruction, code) || step_on_register(instruction, code);
    }
  }

  bool step_on_frame(std::uint8_t instruction, Reader& code) {
    switch (instruction) {
      case DW_CFA_nop:
        return true;
      case DW_CFA_GNU_args_size:
        code.number();
        return true;
      case DW_CFA_advance_loc1:
        location_ += code.byte();
        return true;
      case DW_CFA_advance_loc2:
        location_ += code.fixed<std::uint16_t>();
        return true;
      case DW_CFA_advance_loc4:
        location_ += code.fixed<std::uint32_t>();
        return true;
      case DW_CFA_def_cfa:
        row_.base = code.number();
        row_.size = code.offset();
        return true;
      case DW_CFA_def_cfa_register:
        row_.base = code.number();
        return true;
      case DW_CFA_def_cfa_offset:
        row_.size = code.offset();
        return true;
      case DW_CFA_remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = row_;
        return true;
      case DW_CFA_restore_state:
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
      default:
        return false;
    }
  }

  bool step_on_register(std::uint8_t instruction, Reader& code) {
    const std::uint64_t name = code.number();
    switch (instruction) {
      case DW_CFA_offset_extended:
        save(name, code.offset());
        return true;
      case DW_CFA_offset_extended_sf:
        save(name, code.offset(true));
        return true;
      case DW_CFA_restore_extended:
        row_[name] = initial_[name];
        return true;
      case DW_CFA_same_value:
        row_[name] = 0;
        return true;
      case DW_CFA_undefined:
        row_[name] = kUndefined;
        return true;
      case DW_CFA_register:
        code.number();
        row_[name] = kElsewhere;
        return true;
      case DW_CFA_expression:
        code.skip(code.number());
        row_[name] = kElsewhere;
        return true;
      default:
        return false;
    }
  }

  std::uintptr_t location_;
  std::uintptr_t target_;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  std::size_t depth_ = 0;
};

// Moves past the header of the entry that functions share, and returns whether it is as compilers write it.
bool read_common_header(Reader& reader) {
  reader.skip(sizeof(std::uint32_t));
  const bool is_first_version = reader.byte() == 1;
  const auto* features = reinterpret_cast<const char*>(reader.position());
  reader.skip(std::strlen(features) + 1);
  const bool has_usual_features = std::strcmp(features, "zR") == 0 || std::strcmp(features, "zPLR") == 0;
  if (!is_first_version || !has_usual_features) return false;
  if (reader.number() != 1 || reader.offset(true) != -kWord || reader.byte() != kReturnAddress) return false;
  reader.skip(reader.number());
  return reader.position()[-1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);  // How functions' addresses are written.
}

FrameShape read_function(const std::uint8_t* entry, std::uintptr_t start, std::uintptr_t address) {
  Reader function(entry);
  const std::uint8_t* const end = function.end_of_entry();
  const std::uint8_t* const link = function.position();
  Reader common(link - function.fixed<std::uint32_t>());
  const std::uint8_t* const common_end = common.end_of_entry();
  if (!read_common_header(common)) return {FrameShape::kUnusual};
  function.skip(sizeof(std::int32_t));
  if (address - start >= function.fixed<std::uint32_t>()) return {FrameShape::kOutermost};
  function.skip(function.number());

  Machine machine(start, address);
  if (!machine.run(common, common_end)) return {FrameShape::kUnusual};
  machine.keep_as_initial();
  return machine.run(function, end) ? machine.shape() : FrameShape{FrameShape::kUnusual};
}

// .eh_frame_hdr, as linkers write it. Its offsets are from its own start.
struct Index {
  struct Entry {
    std::int32_t start;
    std::int32_t description;
  };
  static constexpr std::array<std::uint8_t, 4> kFormat = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};

  std::array<std::uint8_t, 4> format;
  std::int32_t tables;
  std::uint32_t count;
};

}  // namespace

FrameShape frame_shape_at(std::uintptr_t address) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0 || object.dlfo_eh_frame == nullptr) {
    return {FrameShape::kOutermost};
  }
  const auto* index = static_cast<const Index*>(object.dlfo_eh_frame);
  if (index->format != Index::kFormat) return {FrameShape::kUnusual};
  const std::span entries(reinterpret_cast<const Index::Entry*>(index + 1), index->count);
  const auto* base = reinterpret_cast<const std::uint8_t*>(index);
  const auto start_of = [&](const Index::Entry& entry) { return reinterpret_cast<std::uintptr_t>(base + entry.start); };
  const auto after = std::ranges::upper_bound(entries, address, {}, start_of);
  if (after == entries.begin()) return {FrameShape::kOutermost};
  return read_function(base + after[-1].description, start_of(after[-1]), address);
}

}  // namespace lock2::record
