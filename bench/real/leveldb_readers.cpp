// Four threads read a LevelDB that fits into its cache, and sum what they find. usage: leveldb_readers DIRECTORY READS
#include <leveldb/db.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr long kKeys = 200;

void require(const leveldb::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::_Exit(1);
}

long sum_of_reads(leveldb::DB& database, long reads) {
  long sum = 0;
  std::string value;
  for (long read = 0; read < reads; ++read) {
    require(database.Get({}, std::to_string(read % kKeys), &value));
    sum += std::atol(value.c_str());
  }
  return sum;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  leveldb::Options options;
  options.create_if_missing = true;
  require(leveldb::DestroyDB(arguments[1], options));
  leveldb::DB* opened = nullptr;
  require(leveldb::DB::Open(options, arguments[1], &opened));
  const std::unique_ptr<leveldb::DB> database(opened);
  for (long key = 0; key < kKeys; ++key) require(database->Put({}, std::to_string(key), std::to_string(key * key)));

  std::atomic<long> total = 0;
  std::vector<std::thread> readers(4);
  for (auto& reader : readers) reader = std::thread([&] { total += sum_of_reads(*database, std::atol(arguments[2])); });
  for (auto& reader : readers) reader.join();
  std::printf("%ld\n", total.load());
}
