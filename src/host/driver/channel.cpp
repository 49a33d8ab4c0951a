#include "host/driver/channel.h"

namespace iommusim::host {
namespace {

const config::Duration interrupt_delay{
    "driver.interrupt_delay", "8us", {"0ns", "100ms"}, "From an idle channel's first completion to its poll"};
const config::Count rx_budget{"driver.rx_budget", "64", {"1", "65536"}, "Rx completions in one poll"};
const config::Count tx_budget{"driver.tx_budget", "128", {"1", "65536"}, "Tx completions in one poll"};

}  // namespace

Channel::Channel(const config::Config& config, Kernel& kernel, const Geometry& geometry, Stack& stack,
                 std::uint32_t index)
    : timeline_(kernel.timeline),
      core_(kernel.cpu.add_core()),
      stack_(stack),
      interrupt_delay_(config[interrupt_delay]),
      rx_budget_(config[rx_budget]),
      tx_budget_(config[tx_budget]),
      rx_(config, kernel, core_, geometry, 2 * index),
      tx_(kernel, core_, geometry, (2 * index) + 1),
      interrupt_(timeline_) {}

Task Channel::open() {
    rx_.create();
    tx_.create();
    co_await rx_.refill();
    timeline_.spawn(serve());
}

void Channel::completed(const trace::Completion& completion) {
    (completion.ring == rx_.port().id() ? rx_.port() : tx_.port()).completed(completion);
    interrupt_.wake_one(interrupt_delay_);
}

Task Channel::serve() {
    while (true) {
        if (!rx_.port().has_completions() && !tx_.port().has_completions()) co_await interrupt_.wait();
        co_await core_.run(poll());
    }
}

Task Channel::poll() {
    co_await tx_.poll(tx_budget_, stack_, *this);
    co_await rx_.poll(rx_budget_, stack_, *this);
    co_await rx_.refill();
}

}  // namespace iommusim::host
