// Bulk flows of full-sized packets at line rate or a fixed rate. The loop is open: a dropped packet is not
// sent again, and no sender slows down.

#include <algorithm>
#include <deque>

#include "device/settings.h"
#include "host/driver/channel.h"
#include "host/workload/workload.h"
#include "iommusim/base/random.h"

namespace iommusim::host {
namespace {

const config::Count core_count{
    "workload.cores", "5", {"1", "1024"}, "stream: cores for each direction, each with its own rings"};
const config::Count flow_count{
    "workload.flows",
    "auto",
    {"1", "1048576"},
    "stream: flows in each direction, dealt to the cores in turn; auto is one per core"};
const config::Count burst_size{
    "workload.burst", "16", {"1", "65536"}, "stream: packets that a flow sends back to back, as TSO does"};
const config::Count ack_interval{"workload.ack_every",
                                 "16",
                                 {"0", "65536"},
                                 "stream: received packets of a flow for each ACK; 0 sends none"};
const config::Count packet_cost{
    "cpu.cycles.packet", "500", {"1", "10000000"}, "The driver's and the stack's work on one packet"};

const report::Metric recycle_share{report::Section::software, "rx_recycle_percent", "%",
                                   "Rx pages posted that were still mapped from an earlier use"};
const report::Metric tx_full_share{report::Section::software, "tx_ring_full_percent", "%",
                                   "Time in which a sender waited for room in its Tx ring"};

/// IP and TCP with timestamps.
constexpr Bytes header_bytes = 52;

class StreamWorkload final : public Workload, public Stack {
public:
    StreamWorkload(const config::Config& config, Kernel& kernel)
        : timeline_(kernel.timeline),
          load_(config),
          wire_(config),
          cores_(config[core_count]),
          flows_(config.find(flow_count).value_or(cores_)),
          burst_(config[burst_size]),
          ack_every_(config[ack_interval]),
          packet_cycles_(config[packet_cost]),
          channel_count_(load_.device_reads && load_.device_writes ? 2 * cores_ : cores_),
          geometry_(config, channel_count_),
          random_(config[config::seed], "stream flows"),
          unacknowledged_(flows_) {
        for (std::uint32_t index = 0; index < channel_count_; ++index)
            channels_.emplace_back(config, kernel, geometry_, *this, index);
    }

    Task set_up() override {
        for (Channel& channel : channels_) co_await channel.open();
        if (load_.device_writes) timeline_.spawn(remote_sender());
        for (std::uint32_t flow = 0; load_.device_reads && flow < senders(); ++flow) {
            timeline_.spawn(local_sender(channels_[channel_count_ - cores_ + flow], flow));
        }
    }

    void notify(const trace::Notice& notice) override {
        if (notice.kind != trace::Notice::Kind::completion) return;
        channels_[Channel::index_of_ring(notice.completion.ring)].completed(notice.completion);
    }

    Task received(Channel& channel, Frame frame) override {
        channel.core().charge(packet_cycles_);
        co_await channel.core().catch_up();
        timeline_.emit({.op = trace::Op::deliver, .size = frame.payload});
        // ACKs are cumulative, so one that finds the ring full is covered by the next.
        if (ack_every_ == 0 || ++unacknowledged_[frame.flow] < ack_every_ || channel.tx().room() == 0)
            co_return;
        unacknowledged_[frame.flow] = 0;
        const Frame ack{Geometry::ethernet_header + header_bytes, 0, frame.flow};
        co_await transmit(channel, ack, 1);
    }

    void sent(Channel& /*channel*/, const Frame& frame) override {
        if (frame.payload > 0)
            timeline_.emit({.op = trace::Op::deliver, .size = frame.payload, .flags = trace::flag::tx});
    }

    void begin_window() override {
        for (Channel& channel : channels_) channel.rx().counts() = {};
        blocked_senders_.restart(timeline_.now());
    }

    void report(const report::Window& /*window*/, report::Metrics& metrics) override {
        RxQueue::Counts total;
        for (Channel& channel : channels_) {
            total.posted_pages += channel.rx().counts().posted_pages;
            total.recycled_pages += channel.rx().counts().recycled_pages;
        }
        metrics.set(recycle_share, percent(total.recycled_pages, total.posted_pages));
        if (load_.device_reads)
            metrics.set(tx_full_share, percent(blocked_senders_.mean(timeline_.now()), senders()));
        load_.report(metrics);
    }

private:
    Frame data_frame(std::uint32_t flow) const {
        return {geometry_.largest_frame(), geometry_.mtu - header_bytes, flow};
    }
    std::uint32_t senders() const { return std::min(cores_, flows_); }

    /// The far end of the wire, where each burst belongs to a flow drawn at random.
    Task remote_sender() {
        const Time gap = std::max(wire_.time_for(data_frame(0).size), load_.interval(data_frame(0).payload));
        while (true) {
            const Frame frame = data_frame(static_cast<std::uint32_t>(random_.below(flows_)));
            for (std::uint32_t packet = 0; packet < burst_; ++packet) {
                co_await timeline_.until(timeline_.now() + gap);
                channels_[frame.flow % cores_].rx().arrive(frame);
            }
        }
    }

    Task local_sender(Channel& channel, std::uint32_t flow) {
        const Frame frame = data_frame(flow);
        const std::uint64_t burst = std::min<std::uint64_t>(burst_, channel.tx().room());
        for (Time due{};; due += load_.interval(burst * frame.payload, senders())) {
            co_await timeline_.until(due);
            blocked_senders_.add(timeline_.now(), 1);
            while (channel.tx().room() < burst) co_await channel.tx().more_room();
            blocked_senders_.remove(timeline_.now(), 1);
            co_await channel.core().run(transmit(channel, frame, burst));
        }
    }

    Task transmit(Channel& channel, Frame frame, std::uint64_t copies) const {
        for (; copies > 0; --copies) {
            channel.core().charge(packet_cycles_);
            co_await channel.tx().post(frame);
        }
        channel.tx().port().ring_doorbell();
    }

    Timeline& timeline_;
    Load load_;
    device::Wire wire_;
    std::uint32_t cores_;
    std::uint32_t flows_;
    std::uint32_t burst_;
    std::uint32_t ack_every_;
    std::uint32_t packet_cycles_;
    std::uint32_t channel_count_;
    Geometry geometry_;
    Random random_;
    /// Those that receive come first.
    std::deque<Channel> channels_;
    /// By flow.
    std::vector<std::uint32_t> unacknowledged_;
    Gauge blocked_senders_;
};

const Workloads::Entry<StreamWorkload> entry{"stream"};

}  // namespace
}  // namespace iommusim::host
