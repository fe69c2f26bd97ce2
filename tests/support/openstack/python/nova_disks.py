"""A hypervisor whose one guest is this machine: an attached volume is a loop device, with the link that udev would make."""

import fcntl
import os
import stat
import struct
from pathlib import Path

from nova.virt.fake import FakeDriver

# From linux/loop.h.
LOOP_SET_CAPACITY, LOOP_CONFIGURE, LOOP_CTL_GET_FREE = 0x4C07, 0x4C0A, 0x4C82
LO_FLAGS_AUTOCLEAR = 4
LOOP_CONFIG = "I56xI240x"


def link_of(connection_info):
    return Path("/dev/disk/by-id", f"virtio-{connection_info['serial'][:20]}")


def open_loop_device(file):
    """Loop devices belong to no namespace. One that is marked so is freed when its last user ends, however that ends."""
    with open("/dev/loop-control", "rb") as control:
        node = Path(f"/dev/loop{fcntl.ioctl(control, LOOP_CTL_GET_FREE)}")
    major, minor = Path("/sys/block", node.name, "dev").read_text().split(":")
    if not node.exists():
        os.mknod(node, stat.S_IFBLK | 0o600, os.makedev(int(major), int(minor)))
    device = open(node, "r+b", buffering=0)
    with open(file, "r+b") as backing:
        fcntl.ioctl(device, LOOP_CONFIGURE, struct.pack(LOOP_CONFIG, backing.fileno(), LO_FLAGS_AUTOCLEAR))
    return device


class Driver(FakeDriver):
    capabilities = FakeDriver.capabilities | {"supports_extend_volume": True}
    devices = {}

    def attach_volume(self, context, connection_info, *_, **__):
        """Nova tells Cinder only afterwards, so the link exists before the volume is `in-use`."""
        link = link_of(connection_info)
        self.devices[link] = open_loop_device(connection_info["data"]["device_path"])
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self.devices[link].name)

    def extend_volume(self, context, connection_info, *_, **__):
        fcntl.ioctl(self.devices[link_of(connection_info)], LOOP_SET_CAPACITY)

    def detach_volume(self, context, connection_info, *_, **__):
        link = link_of(connection_info)
        link.unlink()
        with self.devices.pop(link) as device:
            os.unlink(device.name)
