# SPDX-License-Identifier: GPL-3.0-or-later
# What others take: the patch series, the tarball and the Debian packages.

.PHONY: trees series dist distcheck debs

# Each tree.stamp shows that the patches fit that source.
trees: out/glibc/tree.stamp out/linux/tree.stamp
series: trees out/series.stamp

out/series.stamp: $(scripts)/release/make-series FORCE
	@rm -rf out/series.new && $< out/series.new $(if $(AUTHOR),"$$AUTHOR") > /dev/null
	@if [ -e $@ ] && diff -rq out/series.new out/series > /dev/null; then rm -r out/series.new; \
	else rm -rf out/series && mv out/series.new out/series && touch $@; fi

distributed := .ci .gitignore ChangeLog LICENSES Makefile.in README.md bench common configure \
  configure.ac doc elf examples include linux manual module patches scripts sysdeps testbed tests tools \
  $(addprefix debian/,apparmor changelog control copyright dl-sframe-dkms.dkms dl-sframe-dkms.prerm rules source \
    $(addprefix sframectl.,install postinst postrm prerm triggers) libsframe-jit1.install \
    $(addprefix libsframe-jit-dev.,examples install))
tarball := $(distname).tar.gz

# All have one time stamp, so that configure is not made again.
dist: $(srcdir)/configure
	tar -czf $(tarball) -C $(srcdir) --transform='s,^,$(distname)/,S' --sort=name \
	  --owner=0 --group=0 --numeric-owner --mode=go=rX,u+rw --mtime=$(srcdir)/ChangeLog \
	  --exclude=__pycache__ --exclude-backups $(distributed)

distcheck: dist
	+MAKE=$(MAKE) $(scripts)/release/check-tarball $(tarball)

# The kernel of "make debs": package, or debian for that of a virtual machine.
DEBS_KERNEL = package

debs: $(patsubst %,out/%/debs.stamp,glibc-package glibc-32-bit sframectl-package $(DEBS_KERNEL:%=linux-%))
	@rm -rf out/debs && mkdir out/debs
	@cp $(patsubst %/debs.stamp,%/*.deb,$^) out/debs
	@$(scripts)/release/make-repository $(version) out/debs

out/glibc-32-bit/debs.stamp: out/glibc-package/debs.stamp $(addprefix $(scripts)/release/,package-32-bit reversion-deb)
	@$(common)/run-step 'packaging glibc for 32-bit programs' $(@D)/build.log \
	  $(scripts)/release/package-32-bit out/glibc-package/libc6_*.deb $(@D)
	@touch $@

out/glibc-package/debs.stamp: out/glibc/tree.stamp out/series.stamp $(scripts)/release/package-glibc out/sframectl
	@$(common)/run-step "building Debian's libc6" $(@D)/build.log \
	  $(scripts)/release/package-glibc $(glibc_source) out/series/glibc out/sframectl $(@D)
	@touch $@

out/linux-%/debs.stamp: out/linux-%/differences $(scripts)/release/package-linux
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step 'building and packaging Linux' $(@D)/package.log \
	  $(scripts)/release/package-linux out/linux/src $(@D)
	@touch $@

out/sframectl-package/debs.stamp: dist
	@rm -rf $(@D) && mkdir -p $(@D) && tar -xzf $(tarball) -C $(@D)
	@env -u MAKEFLAGS -u MAKELEVEL -C $(@D)/$(distname) DEB_BUILD_OPTIONS=noautodbgsym \
	  $(common)/run-step 'packaging sframectl' ../build.log dpkg-buildpackage -b --no-sign
	@touch $@
