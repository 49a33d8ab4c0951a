#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: makes traffic, captures it in several ways, and sends /out to the second serial port.
export PATH=/usr/bin:/usr/sbin:/applets
ip=/usr/bin/ip # The shell would prefer its own, which has no netns.
peer=0000:00:05.0
tracing=/sys/kernel/tracing

set_up() {
    /bin/busybox mkdir -p /applets /proc /sys /dev /tmp /run /etc /out
    /bin/busybox --install -s /applets
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs dev /dev
    mount -t tracefs nodev $tracing
    echo nobody:x:65534:65534::/:/applets/sh >/etc/passwd
    chmod 777 /out

    # An identity domain keeps the peer's mappings out of the trace.
    echo identity >/sys/bus/pci/devices/$peer/iommu_group/type
    insmod /e1000e.ko
    $ip netns add peer
    $ip link set eth1 netns peer
    $ip address add 192.0.2.1/24 dev eth0
    $ip link set eth0 up
    $ip -n peer address add 192.0.2.2/24 dev eth1
    $ip -n peer link set eth1 up
    iperf3 --server --bind 192.0.2.1 >/dev/null &
    until ping -c 1 -W 1 192.0.2.2 >/dev/null 2>&1; do sleep 1; done
    $ip netns exec peer iperf3 --client 192.0.2.1 --parallel 2 --time 0 --bitrate 10M >/dev/null &
    until [ "$(cat /sys/class/net/eth0/statistics/rx_packets)" -gt 1000 ]; do sleep 1; done
}

tracing_state() {
    (cd $tracing && ls instances && grep '' tracing_on set_event trace_clock trace_options)
}

# Runs a command, and keeps its messages and status under a name.
step() {
    local name="$1"
    shift
    "$@" 2>"$name.log"
    echo $? >"$name.status"
}

signalled() {
    python3 /capture.py eth0 --out "$1" --seconds 600 --max-size 32MiB &
    local pid=$!
    until grep -qs ' map: ' $tracing/instances/*/trace; do sleep 1; done
    kill -s "$1" $pid
    wait $pid
}

# Stops the script until a buffer has overflowed.
stalled() {
    python3 /capture.py eth0 --out stalled --seconds 600 --max-size 2MiB &
    local pid=$!
    until grep -qs '^entries: [1-9]' $tracing/instances/*/per_cpu/*/stats; do sleep 0.1; done
    kill -s STOP $pid
    until grep -q '^overrun: [1-9]' $tracing/instances/*/per_cpu/*/stats; do sleep 1; done
    kill -s CONT $pid
    wait $pid
}

set -e
set_up
set +e
cd /out || exit
tracing_state >state-before.txt
cat $tracing/buffer_size_kb >main-buffer.txt
step bundle python3 /capture.py eth0 --seconds 2 --out bundle
step capped python3 /capture.py eth0 --seconds 600 --max-size 512KiB --out capped
step refused su nobody -c '/usr/bin/python3 /capture.py eth0 --out refused'
step counters su nobody -c '/usr/bin/python3 /capture.py eth0 --seconds 1 --counters-only --out counters'
step stalled stalled
step TERM signalled TERM
tracing_state >state-after.txt
cat $tracing/buffer_size_kb >>main-buffer.txt
find . -name '.iommusim*' >unfinished.txt
step KILL signalled KILL
cat $tracing/instances/*/tracing_on $tracing/instances/*/buffer_total_size_kb >killed.txt

stty -F /dev/ttyS1 raw 115200
tar -cz . >/dev/ttyS1
poweroff -f
