# CmdStan's own rule for linking a program, with another main.
%/density$(EXE) : %/model.o %/main.cpp $(SUNDIALS_TARGETS) $(MPI_TARGETS) $(TBB_TARGETS)
	$(LINK.cpp) $*/model.o $*/main.cpp $(LDLIBS) $(SUNDIALS_TARGETS) $(MPI_TARGETS) $(TBB_TARGETS) $(OUTPUT_OPTION)
