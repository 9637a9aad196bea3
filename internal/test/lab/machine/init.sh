#!/bin/busybox sh
# The emulated machine's first process.
/bin/busybox mkdir -p /proc /sys /dev /run /tmp /root /sbin /usr/sbin
/bin/busybox --install -s
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/root
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up
for module in virtio_ring virtio virtio_mmio virtio_blk virtio_console; do
	find /lib/modules -name "$module.ko" -exec insmod {} \; # some kernels have it built in
done
/agent -agent
poweroff -f
