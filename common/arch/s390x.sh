# SPDX-License-Identifier: GPL-3.0-or-later
debian_arch=s390x
linux_arch=s390
linux_image=bzImage
loader=/lib/ld64.so.1
glibc_options=CFLAGS=-O2
toolchain_packages='g++-s390x-linux-gnu qemu-system-s390x'
guest_extras=

machine='-machine s390-ccw-virtio -cpu max -device sclpconsole,chardev=console'
virtio_bus=ccw
boot_options=console=ttysclp0
