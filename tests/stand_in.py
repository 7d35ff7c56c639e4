"""A CmdStan that skips the C++ compile alone: make, stanc and the executable are real."""

# A file `hold` in `folder` keeps a compile waiting, and a file `fail` makes it fail.
MAKEFILE = """\
CMDSTAN_VERSION := {version}
%: %.hpp
\t@echo $@ >> {folder}/compiles
\t@echo partial > $@
\t@while [ -e {folder}/hold ]; do sleep 0.05; done
\t@if [ -e {folder}/fail ]; then echo 'model.hpp:1: error: out of memory'; exit 1; fi
\t@rm $@; cp {exe} $@
%/density: %/model
\t@cp $(dir {exe})density $@
"""


def make_cmdstan(folder, name, version, stanc, exe):
    root = folder / name
    (root / "src/cmdstan").mkdir(parents=True)
    (root / "src/cmdstan/main.o").touch()
    (root / "bin").mkdir()
    (root / "bin/stanc").symlink_to(stanc)
    (root / "makefile").write_text(MAKEFILE.format(version=version, folder=folder, exe=exe))
    return root
