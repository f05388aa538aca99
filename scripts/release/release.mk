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
  configure.ac doc elf examples include linux manual patches scripts sysdeps testbed tests tools \
  $(addprefix debian/,changelog control copyright rules source $(addprefix sframectl.,postinst postrm triggers) \
    libsframe-jit1.install libsframe-jit-dev.install)
tarball := $(distname).tar.gz

# All have one time stamp, so that configure is not made again.
dist: $(srcdir)/configure
	tar -czf $(tarball) -C $(srcdir) --transform='s,^,$(distname)/,S' --sort=name \
	  --owner=0 --group=0 --numeric-owner --mode=go=rX,u+rw --mtime=$(srcdir)/ChangeLog \
	  --exclude=__pycache__ --exclude-backups $(distributed)

distcheck: dist
	+MAKE=$(MAKE) $(scripts)/release/check-tarball $(tarball)

debs: $(patsubst %,out/%/debs.stamp,glibc-package linux-package sframectl-package)
	@rm -rf out/debs && mkdir out/debs
	@cp out/glibc-package/*.deb out/linux-package/linux-image-*.deb out/sframectl-package/*.deb out/debs

out/glibc-package/debs.stamp: out/glibc/tree.stamp out/series.stamp $(scripts)/release/package-glibc out/sframectl
	@$(common)/run-step "building Debian's libc6" $(@D)/build.log \
	  $(scripts)/release/package-glibc $(glibc_source) out/series/glibc out/sframectl $(@D)
	@touch $@

out/linux-package/debs.stamp: out/linux-package/image $(scripts)/release/package-linux
	+@MAKE=$(MAKE) CC='$(CC)' $(common)/run-step 'packaging Linux' $(@D)/package.log \
	  $(scripts)/release/package-linux out/linux/src $(@D)
	@touch $@

out/sframectl-package/debs.stamp: dist
	@rm -rf $(@D) && mkdir -p $(@D) && tar -xzf $(tarball) -C $(@D)
	@env -u MAKEFLAGS -u MAKELEVEL -C $(@D)/$(distname) DEB_BUILD_OPTIONS=noautodbgsym \
	  $(common)/run-step 'packaging sframectl' ../build.log dpkg-buildpackage -b --no-sign
	@touch $@
