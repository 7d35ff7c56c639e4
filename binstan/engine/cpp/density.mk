# CmdStan's own rule for linking a program, with another main.
%/density$(EXE) : %/model.o %/main.cpp $(SUNDIALS_TARGETS) $(MPI_TARGETS) $(TBB_TARGETS)
	$(LINK.cpp) $*/model.o $*/main.cpp $(LDLIBS) $(SUNDIALS_TARGETS) $(MPI_TARGETS) $(TBB_TARGETS) $(OUTPUT_OPTION)

# Programs find their libraries beside their own folder, wherever that is.
ifeq ($(OS),Linux)
override LDFLAGS += -Wl,-rpath,'$$ORIGIN/../lib-$(CMDSTAN_VERSION)'
else ifeq ($(OS),Darwin)
override LDFLAGS += -Wl,-rpath,@loader_path/../lib-$(CMDSTAN_VERSION) -Wl,-headerpad_max_install_names
endif
