#include "base/byte_source.h"

#include <array>
#include <new>
#include <utility>
#include <vector>

#include <boost/locale/encoding_utf.hpp>
#include <zlib.h>
#include <zstd.h>

#include "iommusim/base/errors.h"

namespace iommusim {
namespace {

/// Feeds a decompressor, and notices when the input ends inside a compressed stream.
class Unpacker : public ByteSource {
public:
    Unpacker(std::unique_ptr<ByteSource> source, std::string packed)
        : source_(std::move(source)), packed_(std::move(packed)) {}

    bool read_more(std::string& out) final {
        while (true) {
            if (used_ < packed_.size() || inside_stream_) {
                const Step step = unpack(packed_.data() + used_, packed_.size() - used_);
                used_ += step.consumed;
                inside_stream_ = !step.stream_ended;
                out.append(block_.data(), step.produced);
                if (step.produced > 0) return true;
                if (used_ < packed_.size()) continue;
            }
            packed_.clear();
            used_ = 0;
            if (source_->read_more(packed_)) continue;
            if (inside_stream_) throw Refusal("the compressed data is cut short");
            return false;
        }
    }

protected:
    struct Step {
        std::size_t consumed;
        std::size_t produced;
        bool stream_ended;
    };

    /// Unpacks into block().
    virtual Step unpack(char* input, std::size_t size) = 0;
    std::vector<char>& block() { return block_; }

private:
    std::unique_ptr<ByteSource> source_;
    std::string packed_;
    std::size_t used_ = 0;
    bool inside_stream_ = false;
    std::vector<char> block_ = std::vector<char>(std::size_t{1} << 16);
};

class Gunzip final : public Unpacker {
public:
    Gunzip(std::unique_ptr<ByteSource> source, std::string packed)
        : Unpacker(std::move(source), std::move(packed)) {
        constexpr int gzip_wrapper = 16;
        if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
    }
    Gunzip(const Gunzip&) = delete;
    Gunzip& operator=(const Gunzip&) = delete;
    ~Gunzip() override { inflateEnd(&stream_); }

private:
    Step unpack(char* input, std::size_t size) override {
        stream_.next_in = reinterpret_cast<Bytef*>(input);
        stream_.avail_in = static_cast<uInt>(size);
        stream_.next_out = reinterpret_cast<Bytef*>(block().data());
        stream_.avail_out = static_cast<uInt>(block().size());
        const int status = inflate(&stream_, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            throw Refusal("the gzip data is damaged");
        }
        const Step step{size - stream_.avail_in, block().size() - stream_.avail_out, status == Z_STREAM_END};
        if (step.stream_ended) inflateReset(&stream_);  // Another member may follow.
        return step;
    }

    z_stream stream_{};
};

class Unzstd final : public Unpacker {
public:
    using Unpacker::Unpacker;

private:
    Step unpack(char* input, std::size_t size) override {
        ZSTD_inBuffer from{input, size, 0};
        ZSTD_outBuffer to{block().data(), block().size(), 0};
        const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
        if (ZSTD_isError(status) != 0) {
            throw Refusal(std::string("the zstd data is damaged: ") + ZSTD_getErrorName(status));
        }
        return {from.pos, to.pos, status == 0};
    }

    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class FromUtf16 final : public ByteSource {
public:
    FromUtf16(std::unique_ptr<ByteSource> source, std::string start, bool big_endian)
        : source_(std::move(source)), pending_(std::move(start)), high_byte_(big_endian ? 0 : 1) {}

    bool read_more(std::string& out) override {
        const bool more = source_->read_more(pending_);
        std::u16string units;
        for (std::size_t at = 0; at + 1 < pending_.size(); at += 2) {
            const auto high = static_cast<unsigned char>(pending_[at + high_byte_]);
            const auto low = static_cast<unsigned char>(pending_[at + 1 - high_byte_]);
            units.push_back(static_cast<char16_t>((high << 8) | low));
        }
        const bool ends_in_half_a_pair = !units.empty() && (units.back() & 0xfc00) == 0xd800;
        if (ends_in_half_a_pair) units.pop_back();
        pending_.erase(0, units.size() * 2);
        if (!more && !pending_.empty()) throw Refusal("the UTF-16 text is cut short");
        try {
            out += boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
        } catch (const boost::locale::conv::conversion_error&) {
            throw Refusal("the text is not valid UTF-16");
        }
        return more || !units.empty();
    }

private:
    std::unique_ptr<ByteSource> source_;
    std::string pending_;
    std::size_t high_byte_;
};

}  // namespace

std::unique_ptr<ByteSource> gunzip(std::unique_ptr<ByteSource> source, std::string packed) {
    return std::make_unique<Gunzip>(std::move(source), std::move(packed));
}

std::unique_ptr<ByteSource> unzstd(std::unique_ptr<ByteSource> source, std::string packed) {
    return std::make_unique<Unzstd>(std::move(source), std::move(packed));
}

std::unique_ptr<ByteSource> from_utf16(std::unique_ptr<ByteSource> source, std::string start,
                                       bool big_endian) {
    return std::make_unique<FromUtf16>(std::move(source), std::move(start), big_endian);
}

}  // namespace iommusim
