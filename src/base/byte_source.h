#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

/// The stages that a file's bytes pass through on the way in. Each throws a Refusal for damaged input.
namespace iommusim {

class ByteSource {
public:
    virtual ~ByteSource() = default;
    /// Appends some more bytes to `out`, or returns false at the end.
    virtual bool read_more(std::string& out) = 0;
};

/// Unpacks `packed`, which is the start of the stream, and then the rest of `source`. These use zlib and
/// libzstd directly, which tell a stream that was cut short from one that ended.
std::unique_ptr<ByteSource> gunzip(std::unique_ptr<ByteSource> source, std::string packed);
std::unique_ptr<ByteSource> unzstd(std::unique_ptr<ByteSource> source, std::string packed);

/// Turns UTF-16 into UTF-8. `start` follows the byte order mark.
std::unique_ptr<ByteSource> from_utf16(std::unique_ptr<ByteSource> source, std::string start,
                                       bool big_endian);

}  // namespace iommusim
