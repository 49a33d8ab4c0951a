#include "hardware/pcie/dma_engine.h"

#include <algorithm>

#include <fmt/core.h>

namespace iommusim::hardware {

const config::Frequency device_clock{
    "device.clock", "1GHz", {"10MHz", "100GHz"}, "Clock of the NIC and its DMA engine"};

namespace {

using report::Metric;
using report::Section;

const config::Count tags{"pcie.tags", "256", {"1", "1048576"}, "Reads that may be outstanding"};
const config::Count completion_headers{
    "pcie.credits.completion_header",
    "1024",
    {"1", "16777216"},
    "Completions that the device has room for; it reserves the room before it asks"};
const config::Count completion_data{
    "pcie.credits.completion_data", "4096", {"1", "268435456"}, "Their payload, in units of 16 bytes"};

// In the order of Activity.
const std::array<Metric, 4> activity_shares{{
    {Section::engine, "engine_sending_percent", "%",
     "Time in which the link was busy with the device's TLPs or with DLLPs"},
    {Section::engine, "engine_write_stall_percent", "%", "Time in which a write waited for posted credits"},
    {Section::engine, "engine_read_stall_percent", "%",
     "Time in which only reads waited, for tags, credits or completion room"},
    {Section::engine, "engine_idle_percent", "%", "Time with nothing to send"},
}};
const std::array<Metric, 3> read_pool_shares{{
    {Section::occupancy, "read_tags_percent", "%", "Read tags in use"},
    {Section::occupancy, "completion_header_credits_percent", "%",
     "Room for completion headers that is reserved"},
    {Section::occupancy, "completion_data_credits_percent", "%", "Room for completion data that is reserved"},
}};

}  // namespace

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, Agenda& agenda, const config::Config& config,
                     Link& link)
    : Part(name, agenda),
      link_(link),
      clock_(config[device_clock]),
      read_pool_({config[tags], config[completion_headers], config[completion_data]}),
      transmit_alarm_(agenda, Phase::transmit, [this] { transmit(); }),
      done_alarm_(agenda, Phase::transfer_done, [this] { announce_done(); }) {
    const auto [headers, data] = link.largest_completion_credits();
    if (config[completion_headers] < headers) {
        config.reject({&completion_headers, &max_read_request},
                      fmt::format("one full read needs {} header credits", headers));
    }
    if (config[completion_data] < data) {
        config.reject({&completion_data, &max_read_request},
                      fmt::format("one full read needs {} data credits", data));
    }
}

void DmaEngine::submit(const Transfer& transfer) {
    if (free_slots_.empty()) {
        free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
        slots_.emplace_back();
    }
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot] = {transfer, clock_.edge_after(now()), transfer.size};

    Stream& stream = stream_for(transfer.kind);
    if (!stream.waiting.empty()) {
        stream.waiting.push(slot);
        return;
    }
    account_until(now());
    stream.waiting.push(slot);
    prepare(stream, 0);
    schedule();
}

CreditPool<3>::Amount DmaEngine::read_resources(const Tlp& read) const {
    const auto [headers, data] = link_.completion_credits(read);
    return {1, headers, data};
}

void DmaEngine::prepare(Stream& stream, Bytes offset) {
    const std::uint32_t slot = stream.waiting.front();
    const Transfer& transfer = slots_[slot].transfer;
    const Address iova = transfer.iova + offset;
    stream.next = {iova, link_.first_tlp_size(iova, transfer.size - offset, &stream == &reads_), slot,
                   transfer.kind};
    plan(stream);
}

void DmaEngine::plan(Stream& stream) {
    stream.sendable_at =
        std::max(slots_[stream.next.transfer].ready, link_.credits_available_at(stream.next));
    if (&stream == &reads_)
        stream.sendable_at =
            std::max(stream.sendable_at, read_pool_.available_at(read_resources(stream.next)));
}

void DmaEngine::schedule() {
    const Time sendable = std::max(now(), std::min(reads_.sendable_at, writes_.sendable_at));
    const Time link_free = link_.clock().time_of(link_.upstream().free_cycle());
    transmit_alarm_.set(sendable <= link_free ? link_free : link_.clock().edge_from(sendable));
}

void DmaEngine::transmit() {
    account_until(now());
    const Cycles cycle = link_.clock().cycle_at(now());
    if (link_.upstream().next_start(cycle) > cycle) {
        schedule();
        return;
    }
    Stream& stream = reads_.sendable_at <= now() ? reads_ : writes_;
    Tlp tlp = stream.next;
    tlp.sent = now();
    if (&stream == &reads_) read_pool_.take(now(), read_resources(tlp));
    completer->receive(tlp, link_.send_up(tlp, cycle));

    const Transfer& transfer = slots_[tlp.transfer].transfer;
    if (const Bytes offset = tlp.iova + tlp.size - transfer.iova; offset < transfer.size) {
        prepare(stream, offset);
        schedule();
        return;
    }
    stream.waiting.pop();
    stream.sendable_at = never;
    if (!stream.waiting.empty()) prepare(stream, 0);
    schedule();
    if (transfer.when_sent != nullptr) transfer.when_sent->transfer_sent(transfer.cookie);
}

void DmaEngine::finished(const Tlp& tlp, Time time, bool faulted) {
    Stream& stream = stream_for(tlp.kind);
    if (&stream == &reads_) {
        time = clock_.edge_from(time);
        read_pool_.give_back(time, read_resources(tlp));
    }
    if (stream.sendable_at == never && !stream.waiting.empty()) {
        plan(stream);
        schedule();
    }

    Slot& slot = slots_[tlp.transfer];
    slot.faulted |= faulted;
    slot.unfinished -= tlp.size;
    if (slot.unfinished > 0) return;
    if (slot.transfer.when_done == nullptr) {
        free_slots_.push_back(tlp.transfer);
        return;
    }
    stream.done.push({time, tlp.transfer});
    done_alarm_.set_no_later(time);
}

void DmaEngine::announce_done() {
    for (Fifo<Done>* done : {&writes_.done, &reads_.done}) {
        while (!done->empty() && done->front().time <= now()) {
            const std::uint32_t index = done->take().slot;
            const Slot slot = slots_[index];
            free_slots_.push_back(index);
            slot.transfer.when_done->transfer_done(slot.transfer.cookie, slot.faulted);
        }
        if (!done->empty()) done_alarm_.set_no_later(done->front().time);
    }
}

void DmaEngine::account_until(Time time) {
    const auto spend = [&](Activity activity, Time until) {
        const Time end = std::clamp(until, accounted_, time);
        spent_[static_cast<std::size_t>(activity)] += end - accounted_;
        accounted_ = end;
    };
    const auto wanted_from = [&](const Stream& stream) {
        return stream.waiting.empty() ? never : link_.clock().edge_from(slots_[stream.waiting.front()].ready);
    };
    spend(Activity::sending, link_.clock().time_of(link_.upstream().free_cycle()));
    if (accounted_ == time) return;
    const Time write_wanted = wanted_from(writes_);
    spend(Activity::idle, std::min(write_wanted, wanted_from(reads_)));
    spend(Activity::read_stall, write_wanted);
    spend(Activity::write_stall, time);
}

void DmaEngine::begin_window() {
    spent_ = {};
    accounted_ = now();
    read_pool_.begin_window(now());
}

void DmaEngine::report(const report::Window& window, report::Metrics& metrics) {
    account_until(now());
    for (std::size_t activity = 0; activity < spent_.size(); ++activity) {
        metrics.set(activity_shares[activity], window.percent_of_time(spent_[activity]));
    }
    for (std::size_t kind = 0; kind < read_pool_shares.size(); ++kind) {
        metrics.set(read_pool_shares[kind], read_pool_.percent_in_use(now(), kind));
    }
}

std::string DmaEngine::backlog() {
    if (free_slots_.size() == slots_.size()) return read_pool_.balanced() ? "" : "read tags are outstanding";
    return fmt::format("{} unfinished transfers, of which {} reads and {} writes wait to be sent",
                       slots_.size() - free_slots_.size(), reads_.waiting.size(), writes_.waiting.size());
}

}  // namespace iommusim::hardware
