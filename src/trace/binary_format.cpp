#include "trace/binary_format.h"

#include <array>
#include <utility>

#include <boost/endian/conversion.hpp>
#include <fmt/core.h>
#include <zlib.h>

#include "trace/schema.h"

namespace iommusim::trace {
namespace {

constexpr std::string_view magic = "\x89iommusim\r\n";
constexpr char header_block = 'H';
constexpr char operations_block = 'O';
constexpr char last_block = 'E';
constexpr std::size_t usual_block_size = std::size_t{1} << 16;
constexpr std::size_t largest_block = std::size_t{1} << 24;

// The bits of an operation's "changed" mask; its schema's fields follow.
constexpr std::uint64_t time_changed = 1;
constexpr std::uint64_t flags_changed = 2;
constexpr unsigned first_field_bit = 2;

std::uint32_t checksum(std::string_view bytes) {
    return static_cast<std::uint32_t>(
        crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), static_cast<uInt>(bytes.size())));
}

std::string little_endian(std::uint32_t value) {
    std::array<unsigned char, 4> bytes{};
    boost::endian::store_little_u32(bytes.data(), value);
    return {bytes.begin(), bytes.end()};
}

std::uint32_t from_little_endian(std::string_view bytes) {
    return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

// Zigzag coding keeps a small step backwards small.
std::uint64_t zigzag(std::uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}
std::uint64_t unzigzag(std::uint64_t coded) {
    return (coded >> 1) ^ (0 - (coded & 1));
}

/// The last operation of each kind, which the next one of that kind is coded against.
std::vector<Operation> blank_history() {
    std::vector<Operation> history(schemas().size());
    for (std::size_t kind = 0; kind < history.size(); ++kind) history[kind].op = static_cast<Op>(kind);
    return history;
}

class BinaryWriter final : public Sink {
public:
    BinaryWriter(OutputFile& file, const Header& header) : file_(file) {
        file_.write(magic);
        put(format_version);
        put(header.from_capture ? 1 : 0);
        put(header.settings.size());
        for (const config::Assignment& setting : header.settings) {
            put_text(setting.key);
            put_text(setting.text);
        }
        end_block(header_block);
    }

    void write(const Operation& operation) override {
        const std::vector<Field>& fields = schema_of(operation.op).fields;
        Operation& last = history_[static_cast<std::size_t>(operation.op)];
        std::uint64_t changed = (operation.time != time_ ? time_changed : 0) |
                                (operation.flags != last.flags ? flags_changed : 0);
        for (std::size_t index = 0; index < fields.size(); ++index) {
            if (operation.*fields[index].member != last.*fields[index].member)
                changed |= 1U << (first_field_bit + index);
        }
        put(static_cast<std::uint64_t>(operation.op));
        put(changed);
        if ((changed & time_changed) != 0) put((operation.time - time_).count());
        if ((changed & flags_changed) != 0) put(operation.flags);
        for (const Field& field : fields) {
            if (const std::uint64_t step = operation.*field.member - last.*field.member; step != 0)
                put(zigzag(step));
        }
        last = operation;
        time_ = operation.time;
        ++count_;
        if (block_.size() >= usual_block_size) end_block(operations_block);
    }

    void finish(const std::vector<std::string>& notes) override {
        if (!block_.empty()) end_block(operations_block);
        put(count_);
        put(notes.size());
        for (const std::string& note : notes) put_text(note);
        end_block(last_block);
        file_.commit();
    }

private:
    void put(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7) block_.push_back(static_cast<char>(value | 0x80));
        block_.push_back(static_cast<char>(value));
    }

    void put_text(std::string_view text) {
        put(text.size());
        block_ += text;
    }

    void end_block(char type) {
        const std::string framed = type + little_endian(static_cast<std::uint32_t>(block_.size())) + block_;
        file_.write(framed + little_endian(checksum(framed)));
        block_.clear();
    }

    OutputFile& file_;
    std::string block_;
    std::vector<Operation> history_ = blank_history();
    Time time_{};
    std::uint64_t count_ = 0;
};

class BinaryReader final : public Source {
public:
    explicit BinaryReader(InputFile& file) : file_(file) {
        file_.read(magic.size());
        try {
            read_header();
        } catch (const Refusal& refusal) {
            throw InputError({file_.name()}, refusal.what());
        }
    }

    const Header& header() const override { return header_; }

    bool next(Operation& operation) override {
        try {
            while (rest_.empty() && !ended_) {
                const char type = read_block();
                if (type == last_block) read_ending();
                if (type != last_block && type != operations_block) damaged();
            }
            if (ended_) return false;
            operation = read_operation();
        } catch (const Refusal& refusal) {
            throw InputError(locate(count_ + 1), refusal.what());
        }
        ++count_;
        return true;
    }

    std::uint64_t position() const override { return count_; }
    Location locate(std::uint64_t position) const override {
        return {fmt::format("{}: operation {}", file_.name(), position)};
    }
    std::vector<std::string> notes() const override { return notes_; }

private:
    [[noreturn]] static void damaged() { throw Refusal("the trace is damaged"); }

    char read_block() {
        constexpr std::size_t head = 5;
        constexpr std::size_t tail = 4;
        const auto whole = [](std::string_view bytes, std::size_t size) {
            if (bytes.size() < size) throw Refusal("the trace is cut short");
            return bytes;
        };
        const std::size_t size = from_little_endian(whole(file_.peek(head), head).substr(1));
        if (size > largest_block) damaged();
        const std::string_view block = whole(file_.read(head + size + tail), head + size + tail);
        if (from_little_endian(block.substr(head + size)) != checksum(block.substr(0, head + size))) {
            throw Refusal("the trace is damaged: a block's checksum is wrong");
        }
        rest_ = block.substr(head, size);
        return block.front();
    }

    std::uint64_t take() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
            const auto byte = static_cast<unsigned char>(rest_.front());
            rest_.remove_prefix(1);
            value |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) return value;
        }
        damaged();
    }

    std::string take_text() {
        const std::uint64_t size = take();
        if (size > rest_.size()) damaged();
        return std::string(std::exchange(rest_, rest_.substr(size)).substr(0, size));
    }

    void read_header() {
        if (read_block() != header_block) damaged();
        if (const std::uint64_t version = take(); version != format_version) {
            throw Refusal(fmt::format("the trace has format version {}, and this iommusim reads version {}",
                                      version, format_version));
        }
        header_.from_capture = take() != 0;
        for (std::uint64_t left = take(); left > 0; --left) {
            std::string key = take_text();
            header_.settings.push_back({std::move(key), take_text(), {file_.name()}});
        }
        if (!rest_.empty()) damaged();
    }

    void read_ending() {
        if (take() != count_) throw Refusal("the trace is damaged: a block is missing");
        for (std::uint64_t left = take(); left > 0; --left) notes_.push_back(take_text());
        if (!file_.peek(1).empty()) throw Refusal("there is more data after the end of the trace");
        ended_ = true;
    }

    Operation read_operation() {
        const std::uint64_t kind = take();
        if (kind >= history_.size()) damaged();
        Operation& operation = history_[kind];
        const std::vector<Field>& fields = schema_of(operation.op).fields;
        const std::uint64_t changed = take();
        const std::uint64_t delay = (changed & time_changed) != 0 ? take() : 0;
        if (changed >> (first_field_bit + fields.size()) != 0 || std::cmp_greater(delay, latest_time.count()))
            damaged();
        operation.time = time_ + Time{delay};
        if ((changed & flags_changed) != 0) operation.flags = take();
        for (std::size_t index = 0; index < fields.size(); ++index) {
            if (((changed >> (first_field_bit + index)) & 1) != 0)
                operation.*fields[index].member += unzigzag(take());
        }
        validate(operation, std::exchange(time_, operation.time));
        return operation;
    }

    InputFile& file_;
    Header header_;
    std::vector<std::string> notes_;
    /// What is left of the current block.
    std::string_view rest_;
    std::vector<Operation> history_ = blank_history();
    Time time_{};
    std::uint64_t count_ = 0;
    bool ended_ = false;
};

}  // namespace

bool is_binary_trace(InputFile& file) {
    return file.peek(magic.size()) == magic;
}

std::unique_ptr<Source> read_binary_trace(InputFile& file) {
    return std::make_unique<BinaryReader>(file);
}

std::unique_ptr<Sink> write_binary_trace(OutputFile& file, const Header& header) {
    return std::make_unique<BinaryWriter>(file, header);
}

}  // namespace iommusim::trace
