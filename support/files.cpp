#include "support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <system_error>

#include "support/activity.h"
#include "support/error.h"

namespace tarjuma {
namespace {

fs::path hidden_sibling(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), suffix);
}

void sync_path(const fs::path& path) { Descriptor(path, O_RDONLY).sync(); }

void publish(const fs::path& draft, const fs::path& path) {
  fs::rename(draft, path);
  sync_path(fs::absolute(path).parent_path());
}

// Runs `write`, and clears away its draft if it fails: the disk may be full.
void draft_or_discard(const fs::path& draft, const std::function<void()>& write) {
  try {
    write();
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw;
  }
}

}  // namespace

std::string last_system_error() { return std::generic_category().message(errno); }

std::ifstream open_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("{}: cannot open: {}", path.string(), last_system_error());
  if (fs::is_directory(path)) throw InputError("{}: is a folder, not a file", path.string());
  return file;
}

std::string read_file(const fs::path& path) {
  std::ifstream file = open_file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, std::span<const std::string_view> parts) {
  const fs::path draft = hidden_sibling(path, "partial");
  draft_or_discard(draft, [&] {
    const Descriptor file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    for (const std::string_view part : parts) {
      file.write(part);
      beat();
    }
    file.sync();
  });
  publish(draft, path);
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, std::span(&content, 1));
}

void write_folder(const fs::path& path, const std::function<void(const fs::path&)>& fill) {
  const fs::path draft = hidden_sibling(path, "partial");
  fs::remove_all(draft);
  fs::create_directories(draft);
  draft_or_discard(draft, [&] {
    fill(draft);
    for (const auto& entry : fs::recursive_directory_iterator(draft)) sync_path(entry);
    sync_path(draft);
  });
  remove_folder(path);
  publish(draft, path);
}

void remove_folder(const fs::path& path) {
  const fs::path removed = hidden_sibling(path, "removed");
  fs::remove_all(removed);
  if (!fs::exists(fs::symlink_status(path))) return;
  fs::rename(path, removed);
  fs::remove_all(removed);
}

void write_link(const fs::path& path, const fs::path& target) {
  const fs::path draft = hidden_sibling(path, "partial");
  fs::remove(draft);
  std::error_code unsupported;
  fs::create_directory_symlink(target, draft, unsupported);
  if (unsupported) return;
  // A copy made with links followed has a real folder here.
  if (!fs::is_symlink(path)) remove_folder(path);
  publish(draft, path);
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "tarjuma-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("{}: cannot create: {}. Set TMPDIR to a writable folder", name,
                last_system_error());
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Descriptor::Descriptor(fs::path path, int flags)
    : path_(std::move(path)), number_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) throw Error("{}: cannot open: {}", path_.string(), last_system_error());
}

Descriptor::~Descriptor() { close(number_); }

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      throw Error("{}: cannot write: {}", path_.string(), last_system_error());
    }
  }
}

void Descriptor::sync() const {
  // EINVAL: this file system has nothing to sync for a folder.
  if (fsync(number_) != 0 && errno != EINVAL) {
    throw Error("{}: cannot write: {}", path_.string(), last_system_error());
  }
}

bool Descriptor::try_lock() const {
  // Any other failure means a file system without locks, which must still be usable.
  return flock(number_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool is_locked(const fs::path& path) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) return false;
  const bool is_held = flock(number, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(number);
  return is_held;
}

}  // namespace tarjuma
