#include "config/keys.h"
#include "config/presets.h"
#include "tests/support/helpers.h"

namespace iommusim::test {
namespace {

using config::Config;

class RunFile : public testing::Test {
protected:
    Config load(const std::string& yaml, const Keys& overrides = {}) const {
        config::Assignments keys = config::read_run_file(write("run.yaml", yaml)).assignments;
        for (const std::string& key : overrides) keys.push_back(config::parse_override(key));
        return Config(keys);
    }
    std::string error_in(const std::string& yaml) const {
        return refusal_of([&] { load(yaml); });
    }
    std::string write(const std::string& name, const std::string& text) const {
        return scratch_.write(name, text);
    }

private:
    Scratch scratch_;
};

std::string value_of(const Config& config, const std::string& key) {
    return config.text(config::parameter_named(key, {}));
}

TEST_F(RunFile, LaterWins) {
    write("base.yaml", "iommu: {walkers: 2, look_ahead: 3}\nnic: {mtu: 1500}\n");
    const Config config = load(
        "iommu: {walkers: 9}\ninclude: base.yaml\ninvalidation: {hint: never}\nprotection: fast-and-safe\n",
        {"nic.mtu=9000"});
    EXPECT_EQ(value_of(config, "cpu.clock"), "3.3GHz");
    EXPECT_EQ(value_of(config, "iova.allocator"), "contiguous");
    EXPECT_EQ(value_of(config, "invalidation.hint"), "never");
    EXPECT_EQ(value_of(config, "iommu.look_ahead"), "3");
    EXPECT_EQ(value_of(config, "iommu.walkers"), "9");
    EXPECT_EQ(value_of(config, "nic.mtu"), "9000");
}

TEST_F(RunFile, APresetMayBeTheUsersOwnFile) {
    write("mine.yaml", "iommu: {walkers: 17}\n");
    const Config config = load("platform: mine.yaml\n");
    EXPECT_EQ(value_of(config, "iommu.walkers"), "17");
    EXPECT_EQ(value_of(Config(config.portable()), "iommu.walkers"), "17");
    EXPECT_EQ(value_of(Config(config.portable()), "platform"), "custom");
}

TEST_F(RunFile, OffIsAWordWhateverYamlMadeOfIt) {
    for (const std::string word : {"off", "\"off\"", "OFF", "false"}) {
        EXPECT_EQ(value_of(load("protection: " + word), "iommu.enabled"), "false");
    }
}

TEST_F(RunFile, KeysMayBeDottedOrInOtherCase) {
    EXPECT_EQ(value_of(load("IOMMU.iotlb:\n  Entries: 8\n"), "iommu.iotlb.entries"), "8");
    EXPECT_EQ(value_of(load("nic: {ring-size: 512}\npcie:\n"), "nic.ring_size"), "512");
}

TEST_F(RunFile, AnUnknownKeyGetsItsLineAndASuggestion) {
    EXPECT_TRUE(mentions(error_in("\niommu:\n  walker: 2\n"),
                         "run.yaml:3: unknown key 'iommu.walker'; did you mean 'iommu.walkers'?"));
    EXPECT_TRUE(
        mentions(error_in("iomu:\n  walkers: 2\n"), "run.yaml:1: unknown key 'iomu'; did you mean 'iommu'?"));
    EXPECT_TRUE(mentions(error_in("pcie: {mtu: 1500}\n"), "did you mean 'nic.mtu'?"));
    EXPECT_TRUE(mentions(error_in("iommu: {iotlb: 64}\n"), "its keys are entries"));
}

TEST_F(RunFile, ARepeatedKeyNamesBothLines) {
    EXPECT_TRUE(mentions(error_in("nic:\n  mtu: 1500\n  mtu: 9000\n"),
                         "run.yaml:3: 'nic.mtu' is repeated; it is already on line 2"));
    EXPECT_TRUE(mentions(error_in("nic: {mtu: 1500}\nNIC.MTU: 9000\n"), "run.yaml:2: 'NIC.MTU' is repeated"));
    EXPECT_TRUE(
        mentions(error_in("nic: {mtu: 1500}\nnic: {ring_size: 64}\n"), "run.yaml:2: 'nic' is repeated"));
}

TEST_F(RunFile, ABadValueSaysWhatIsAllowed) {
    EXPECT_TRUE(mentions(error_in("memory:\n  read_latency: 100Gbps\n"),
                         "run.yaml:2: memory.read_latency: '100Gbps' is not a time"));
    EXPECT_TRUE(mentions(error_in("pcie: {lanes: 3}"), "1 to 32, a power of two"));
    EXPECT_TRUE(mentions(error_in("protection: linux-stirct"), "did you mean 'linux-strict'?"));
    EXPECT_TRUE(mentions(error_in("nic:\n  mtu:\n"), "run.yaml:2: nic.mtu: the value is missing"));
    EXPECT_TRUE(mentions(error_in("nic: {mtu: [1500, 9000]}"), "takes one value"));
}

TEST_F(RunFile, DecimalSizesAreReadAsSuchWithAWarning) {
    const Config config = load("nic: {rx_buffer: 1MB}");
    EXPECT_EQ(value_of(config, "nic.rx_buffer"), "1000000");
    EXPECT_TRUE(mentions(config.warnings().at(0), "is read as 1000000 bytes"));
}

TEST_F(RunFile, BrokenYamlIsRefusedWithItsLine) {
    EXPECT_TRUE(mentions(error_in("nic:\n\tmtu: 1500\n"), "run.yaml:2: YAML does not allow tabs"));
    EXPECT_TRUE(mentions(error_in("run: {seed: 1}\nnic: {mtu: 1500"), "not valid YAML"));
    EXPECT_TRUE(mentions(error_in("nic: {mtu: 1500}\n---\nnic: {mtu: 9000}\n"), "one YAML document"));
    EXPECT_TRUE(mentions(error_in("format_version: 2\n"), "format_version 1"));
    EXPECT_TRUE(mentions(error_in("iommu: &loop {iotlb: *loop}\n"), "unknown key"));
}

TEST_F(RunFile, IncludesMustExistAndNotLoop) {
    write("other.yaml", "include: run.yaml\n");
    EXPECT_TRUE(mentions(error_in("include: other.yaml\n"), "other.yaml:1: "));
    EXPECT_TRUE(mentions(error_in("\ninclude: [absent.yaml]\n"), "run.yaml:2: there is no file"));
}

TEST_F(RunFile, EveryPresetResolvesAndIsWrittenBackUnchanged) {
    for (const std::string key : {"platform", "protection"}) {
        for (const std::string& name : config::preset_names(key)) {
            const Config original({{key, name}});
            const Config copy = load(config::write_run_file(original));
            for (const config::Parameter* parameter : config::Parameter::all()) {
                EXPECT_TRUE(copy.setting(*parameter).value == original.setting(*parameter).value)
                    << name << ": " << parameter->key();
            }
        }
    }
}

}  // namespace
}  // namespace iommusim::test
