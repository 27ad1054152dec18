#include "datasets/shards/shard_file.h"

// GCC 16 warns wrongly where one of HighFive's base classes reads an earlier one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <highfive/highfive.hpp>
#pragma GCC diagnostic pop

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

constexpr int kShardVersion = 1;
constexpr std::array<const char*, 5> kArrayNames{"tokens", "offsets", "stems", "tags", "parts"};

using Arrays = std::vector<HighFive::DataSet>;

std::string name_of(const std::string& language, Array array) {
  return language + "/" + kArrayNames.at(static_cast<size_t>(array));
}

// A cluster's HDF5 may not be thread-safe.
std::unique_lock<std::mutex> lock_library() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // Failures come as exceptions too.
  HighFive::register_logging_callback([](auto&&... /*message*/) {});
  return lock;
}

// Runs `call` under the lock, and names the file in any error of the library's.
template <typename Failure, typename Call>
auto guarded(const fs::path& path, std::string_view problem, const Call& call) {
  const auto lock = lock_library();
  try {
    return call();
  } catch (const HighFive::Exception& error) {
    throw Failure("{}: {} ({})", path.string(), problem, error.what());
  }
}

// Shards never change once written, and locks fail on some shared file systems.
HighFive::FileAccessProps without_locks() {
  HighFive::RawPropertyList<HighFive::PropertyType::FILE_ACCESS> access;
  access.add(H5Pset_file_locking, false, true);
  return access;
}

HighFive::DataSet open_array(const HighFive::File& file, const std::string& name) {
  constexpr hsize_t kLongestChunk = hsize_t{1} << 18;
  const auto refusal = [&](std::string_view problem) {
    return InputError("{}: {} {}", file.getName(), name, problem);
  };
  if (!file.exist(name)) throw refusal("is missing");
  HighFive::DataSetAccessProps access;
  access.add(HighFive::Caching(0, 0));  // ShardCache has one cache for all shards.
  HighFive::DataSet array = file.getDataSet(name, access);
  if (array.getDataType().getClass() != HighFive::DataTypeClass::Integer ||
      array.getDimensions().size() != 1) {
    throw refusal("must be a one-dimensional array of integers");
  }
  if (array.getElementCount() >= std::numeric_limits<int32_t>::max()) {
    throw refusal("has 2^31 values or more. Split the shard");
  }
  const auto creation = array.getCreatePropertyList();
  hsize_t chunk = 0;
  if (H5Pget_filter_by_id2(creation.getId(), H5Z_FILTER_FLETCHER32, nullptr, nullptr, nullptr, 0,
                           nullptr, nullptr) < 0 ||
      H5Pget_chunk(creation.getId(), 1, &chunk) < 0 || chunk > kLongestChunk) {
    throw refusal(
        fmt::format("needs checksums, and chunks of at most {} values. In h5py, pass "
                    "fletcher32=True, chunks=({},), maxshape=(None,)",
                    kLongestChunk, kChunkLength));
  }
  return array;
}

Arrays open_arrays(const HighFive::File& file, const std::string& language) {
  Arrays arrays{open_array(file, name_of(language, Array::tokens)),
                open_array(file, name_of(language, Array::offsets))};
  if (!file.exist(name_of(language, Array::stems))) return arrays;
  for (const Factor factor : kFactors) {
    const std::string name = name_of(language, array_of(factor));
    arrays.push_back(open_array(file, name));
    if (arrays.back().getElementCount() == arrays[0].getElementCount()) continue;
    throw InputError("{}: {} must have one id for each token", file.getName(), name);
  }
  return arrays;
}

// Users' own shards need not have the attributes.
void check_attributes(const HighFive::File& file, const std::string& vocabulary_hash) {
  if (file.hasAttribute("format_version") &&
      file.getAttribute("format_version").read<int>() > kShardVersion) {
    throw InputError("{}: was written by a later tarjuma. Upgrade this one", file.getName());
  }
  if (file.hasAttribute("vocabulary_hash") &&
      file.getAttribute("vocabulary_hash").read<std::string>() != vocabulary_hash) {
    throw InputError("{}: was tokenised with another vocabulary than the one in its data folder",
                     file.getName());
  }
}

// So that equal text gives equal files.
template <HighFive::PropertyType Type>
HighFive::RawPropertyList<Type> without_times() {
  HighFive::RawPropertyList<Type> creation;
  creation.add(H5Pset_obj_track_times, false);
  return creation;
}

template <typename Value>
HighFive::DataSet create_array(HighFive::File& file, const std::string& name) {
  auto creation = without_times<HighFive::PropertyType::DATASET_CREATE>();
  const hsize_t chunk = kChunkLength;
  creation.add(H5Pset_chunk, 1, &chunk);
  creation.add(H5Pset_fletcher32);
  return file.createDataSet<Value>(name, HighFive::DataSpace({0}, {HighFive::DataSpace::UNLIMITED}),
                                   creation);
}

void extend(HighFive::DataSet& array, std::span<const int32_t> values) {
  if (values.empty()) return;
  const size_t start = array.getElementCount();
  array.resize({start + values.size()});
  array.select({start}, {values.size()}).write_raw(values.data());
}

void extend_factors(HighFive::File& file, const std::string& language,
                    std::span<const int32_t> packed, Arrays& arrays) {
  for (const Factor factor : kFactors) {
    const auto index = static_cast<size_t>(array_of(factor));
    if (arrays.size() == index) {
      const auto create = factor == Factor::stem ? create_array<int32_t> : create_array<uint16_t>;
      arrays.push_back(create(file, name_of(language, array_of(factor))));
    }
    std::vector<int32_t> ids;
    for (const int32_t all : packed) ids.push_back(unpack_factor(factor, all));
    extend(arrays[index], ids);
  }
}

}  // namespace

Sentences Sentences::select(size_t begin, size_t end) const {
  Sentences part{slice(offsets[begin], offsets[end])};
  for (size_t i = begin; i < end; ++i) part.offsets.push_back(offsets[i + 1] - offsets[begin]);
  return part;
}

struct ShardReader::File {
  fs::path path;
  std::vector<std::string> languages;
  std::vector<Arrays> arrays;  // These keep the file open.
};

ShardReader::ShardReader(const fs::path& path, const std::string& vocabulary_hash) {
  open_file(path);
  guarded<InputError>(path, "is damaged, or is not a shard", [&] {
    const HighFive::File file(path, HighFive::File::ReadOnly, without_locks());
    check_attributes(file, vocabulary_hash);
    File opened{.path = path, .languages = file.listObjectNames()};
    std::ranges::sort(opened.languages);
    for (const std::string& language : opened.languages) {
      if (file.getObjectType(language) != HighFive::ObjectType::Group) {
        throw InputError(
            "{}: {} must be a group, named after its language, with tokens and offsets",
            path.string(), language);
      }
      opened.arrays.push_back(open_arrays(file, language));
    }
    file_ = std::make_unique<File>(std::move(opened));
  });
}

ShardReader::~ShardReader() {
  const auto lock = lock_library();
  file_.reset();
}

const std::vector<std::string>& ShardReader::languages() const { return file_->languages; }

bool ShardReader::has_factors(size_t side) const {
  return file_->arrays.at(side).size() == kArrayNames.size();
}

int64_t ShardReader::length(size_t side, Array array) const {
  const auto lock = lock_library();
  return static_cast<int64_t>(
      file_->arrays.at(side).at(static_cast<size_t>(array)).getElementCount());
}

std::vector<int32_t> ShardReader::read_chunk(size_t side, Array array, int64_t chunk) const {
  const int64_t start = chunk * kChunkLength;
  std::vector<int32_t> values(std::clamp<int64_t>(length(side, array) - start, 0, kChunkLength));
  guarded<InputError>(file_->path, "is damaged. Restore it, or prepare the data again", [&] {
    const HighFive::DataSet& source = file_->arrays[side][static_cast<size_t>(array)];
    source.select({static_cast<size_t>(start)}, {values.size()}).read_raw(values.data());
  });
  return values;
}

struct ShardWriter::File {
  fs::path path;
  HighFive::File file;
  std::vector<std::string> languages;
  std::vector<Arrays> arrays;
};

ShardWriter::ShardWriter(const fs::path& path, std::span<const std::string> languages,
                         const Vocabulary& vocabulary) {
  guarded<Error>(path, "cannot write", [&] {
    HighFive::File file(path, HighFive::File::Truncate,
                        without_times<HighFive::PropertyType::FILE_CREATE>(), without_locks());
    file.createAttribute("format_version", kShardVersion);
    file.createAttribute("vocabulary_hash", vocabulary.hash());
    std::vector<Arrays> arrays;
    for (const std::string& language : languages) {
      file.createGroup(language, without_times<HighFive::PropertyType::GROUP_CREATE>());
      const std::string tokens = name_of(language, Array::tokens);
      arrays.push_back({vocabulary.size() <= 1 << 16 ? create_array<uint16_t>(file, tokens)
                                                     : create_array<int32_t>(file, tokens),
                        create_array<int32_t>(file, name_of(language, Array::offsets))});
      extend(arrays.back()[1], std::array{0});
    }
    file_ = std::make_unique<File>(
        File{path, std::move(file), {languages.begin(), languages.end()}, std::move(arrays)});
  });
}

ShardWriter::~ShardWriter() {
  const auto lock = lock_library();
  file_.reset();
}

void ShardWriter::append(std::span<const Sentences> sides) {
  guarded<Error>(file_->path, "cannot write. Is the disk full?", [&] {
    for (size_t side = 0; side < sides.size(); ++side) {
      Arrays& arrays = file_->arrays[side];
      const auto base = static_cast<int32_t>(arrays[0].getElementCount());
      std::vector<int32_t> ends(sides[side].offsets.begin() + 1, sides[side].offsets.end());
      for (int32_t& end : ends) end += base;
      extend(arrays[0], sides[side].tokens);
      extend(arrays[1], ends);
      if (!sides[side].factors.empty())
        extend_factors(file_->file, file_->languages[side], sides[side].factors, arrays);
      tokens_ += std::ssize(sides[side].tokens);
    }
  });
}

void ShardWriter::flush() {
  guarded<Error>(file_->path, "cannot write. Is the disk full?", [&] { file_->file.flush(); });
}

}  // namespace tarjuma
