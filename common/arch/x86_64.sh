# SPDX-License-Identifier: GPL-3.0-or-later
# What the scripts know about an architecture.  This one's guest runs on the toolchain root.
debian_arch=amd64
linux_arch=x86
linux_image=bzImage
loader=/lib64/ld-linux-x86-64.so.2
glibc_options=

# Debian packages, besides those in scripts/root/packages.list.
toolchain_packages=
guest_extras=

machine='-machine pc -cpu max,la57=off -serial chardev:console'
virtio_bus=pci
boot_options='console=ttyS0 reboot=t tsc=reliable no_timer_check'
