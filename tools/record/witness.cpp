// lock2 compare, inside the program: the unchanged preload, which also tells the command that it is in effect.
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

LOCK2_AFTER_THE_PRELOAD void connect_at_load() { Session::get<Census>(); }

}  // namespace
}  // namespace lock2::record
