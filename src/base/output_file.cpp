#include "base/output_file.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <system_error>
#include <unistd.h>
#include <utility>

#include <zlib.h>
#include <zstd.h>

#include "iommusim/base/errors.h"

namespace iommusim {
namespace {

namespace fs = std::filesystem;

// Both formats allow whole streams end to end, so each block is packed on its own.
constexpr std::size_t block_size = std::size_t{1} << 20;

/// The temporary files of the outputs that are open, for the signal handler.
std::array<std::atomic<const char*>, 8> unfinished{};

void replace_unfinished(const char* before, const char* after) {
    auto* const place = std::ranges::find_if(unfinished, [&](const auto& path) { return path == before; });
    if (place != unfinished.end()) *place = after;
}

std::string gzip(std::string& plain) {
    constexpr int gzip_wrapper = 16;
    constexpr int memory_level = 8;
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + gzip_wrapper, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_in = static_cast<uInt>(plain.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

std::string zstd(const std::string& plain) {
    std::string packed(ZSTD_compressBound(plain.size()), '\0');
    const std::size_t size =
        ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
    packed.resize(size);
    return packed;
}

}  // namespace

OutputFile::OutputFile(std::string path, const std::vector<std::string>& inputs) : path_(std::move(path)) {
    std::error_code ignored;
    for (const std::string& input : inputs) {
        if (fs::equivalent(path_, input, ignored)) {
            throw InputError({path_}, "is also an input; choose another name for the output");
        }
    }
    if (path_.empty()) throw InputError("the output's name is empty");
    if (path_ == "-") {
        descriptor_ = dup(STDOUT_FILENO);
    } else if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
        descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
        target_ = fs::exists(path_, ignored) ? fs::canonical(path_).string() : path_;
        temporary_ = target_ + ".partial-" + std::to_string(getpid());
        descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor_ < 0 && errno == EEXIST)
            throw InputError({path_}, "is named for two outputs, or " + temporary_ + " is in the way");
    }
    if (descriptor_ < 0) throw InputError({path_}, "cannot write: " + std::generic_category().message(errno));
    if (!temporary_.empty()) replace_unfinished(nullptr, temporary_.c_str());
}

OutputFile::~OutputFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (temporary_.empty()) return;
    unlink(temporary_.c_str());
    replace_unfinished(temporary_.c_str(), nullptr);
}

void OutputFile::write(std::string_view bytes) {
    if (pending_.size() >= block_size) flush();
    pending_ += bytes;
}

void OutputFile::flush() {
    if (path_.ends_with(".gz")) pending_ = gzip(pending_);
    if (path_.ends_with(".zst")) pending_ = zstd(pending_);
    for (std::string_view rest = pending_; !rest.empty();) {
        const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
        if (written < 0) fail();
        rest.remove_prefix(written);
    }
    pending_.clear();
}

void OutputFile::commit() {
    flush();
    if (temporary_.empty()) return;
    if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail();
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail();
    replace_unfinished(temporary_.c_str(), nullptr);
    temporary_.clear();
}

std::string_view OutputFile::plain_name() const {
    const std::string_view name = path_;
    return name.ends_with(".gz") || name.ends_with(".zst") ? name.substr(0, name.rfind('.')) : name;
}

void OutputFile::remove_unfinished() noexcept {
    for (const char* path : unfinished) {
        if (path != nullptr) unlink(path);
    }
}

void OutputFile::fail() const {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

}  // namespace iommusim
