#include "trainer/model/safetensors.h"

#include <bit>

#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kLongestHeader = uint64_t{16} << 20;

Json describe(const Tensor& tensor, size_t begin) {
  return {{"dtype", "F32"},
          {"shape", tensor.sizes().vec()},
          {"data_offsets", {begin, begin + tensor.nbytes()}}};
}

}  // namespace

void write_safetensors(const fs::path& path, const NamedTensors& tensors) {
  Json header{{"__metadata__", {{"format", "pt"}}}};
  std::vector<Tensor> on_host;
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    header[name] = describe(tensor, offset);
    offset += tensor.nbytes();
    on_host.push_back(tensor.cpu().contiguous());
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  std::vector<std::string_view> parts{bytes_of<uint64_t>({&length, 1}), text};
  for (const Tensor& tensor : on_host) {
    parts.emplace_back(static_cast<const char*>(tensor.data_ptr()), tensor.nbytes());
  }
  write_file(path, parts);
}

void read_safetensors(const fs::path& path, const NamedTensors& tensors) {
  std::ifstream file = open_file(path);
  const auto read = [&](void* to, size_t bytes) {
    if (!file.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) {
      throw InputError("{}: is cut short", path.string());
    }
  };
  uint64_t length = 0;
  read(&length, sizeof length);
  if (length > kLongestHeader) throw InputError("{}: is not a safetensors file", path.string());
  std::string text(length, ' ');
  read(text.data(), length);
  const Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  for (const auto& [name, tensor] : tensors) {
    const Json::json_pointer start = Json::json_pointer() / name / "data_offsets" / 0;
    if (!header.contains(start) || !header[start].is_number_unsigned() ||
        header[name] != describe(tensor, header[start])) {
      throw InputError("{}: has no float32 tensor {} of shape {}", path.string(), name,
                       Json(tensor.sizes().vec()).dump());
    }
    const Tensor on_host = tensor.cpu();
    file.seekg(static_cast<std::streamoff>(sizeof length + length + header[start].get<size_t>()));
    read(on_host.data_ptr(), on_host.nbytes());
    tensor.copy_(on_host);
  }
}

}  // namespace tarjuma
