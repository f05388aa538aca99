# SPDX-License-Identifier: GPL-3.0-or-later
debian_arch=arm64
linux_arch=arm64
linux_image=Image
loader=/lib/ld-linux-aarch64.so.1
glibc_options="--disable-mathvec CFLAGS='-O2 -mbranch-protection=pac-ret'"
toolchain_packages='g++-aarch64-linux-gnu qemu-system-arm'
guest_extras=libzydis-dev

# Pseudo-NMI takes a GICv3.  The architected algorithm for pointer authentication is slow to emulate.
machine='-machine virt,gic-version=3 -cpu max,sve-max-vq=2,sme=off,pauth-impdef=on -serial chardev:console'
virtio_bus=device
boot_options='console=ttyAMA0 irqchip.gicv3_pseudo_nmi=1'
