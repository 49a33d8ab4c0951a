#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_source.h"
#include "iommusim/base/errors.h"

namespace iommusim {

/// The one way in for every file. It streams, recognises gzip and zstd by content, reads UTF-8 and UTF-16,
/// and takes LF, CRLF or CR line ends. The path `-` is standard input.
///
/// Views that it returns last until the next call.
class InputFile {
public:
    static constexpr std::size_t longest_line = std::size_t{1} << 16;

    explicit InputFile(const std::string& path);

    /// The next `size` bytes, or fewer at the end of the file.
    std::string_view peek(std::size_t size);
    std::string_view read(std::size_t size);

    /// The next line without its line end.
    std::optional<std::string_view> read_line();
    /// False if the line last read stopped at the end of the file, so that it may have been cut.
    bool line_was_ended() const { return line_was_ended_; }

    const std::string& name() const { return name_; }
    std::uint64_t line_number() const { return line_number_; }
    Location location() const { return {name_, line_number_}; }
    /// The share of the file that has been read, if its size is known.
    std::optional<double> progress() const;

private:
    class RawFile;

    bool fill();

    std::string name_;
    std::unique_ptr<ByteSource> source_;
    /// The first stage of `source_`.
    const RawFile* raw_ = nullptr;
    std::string buffer_;
    std::size_t position_ = 0;
    std::uint64_t line_number_ = 0;
    bool line_was_ended_ = true;
};

}  // namespace iommusim
